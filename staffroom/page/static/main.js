// Joins the open conversation to the page's parts.

import { get, post } from "./api.js";
import { approval, forgetDecisions } from "./approval.js";
import { messages, progress, welcome } from "./chat.js";
import { Conversation } from "./conversation.js";
import { byId, el, fill } from "./dom.js";
import { hueOf, organisation, organisationOf } from "./organisation.js";
import { showThreads } from "./threads.js";
import { focusStep, timeline } from "./timeline.js";
import { recordOf } from "./turn.js";
import { labelPage, named, say } from "./words.js";

const FIRST_GRAPH = "supervisor";
const NEAR_END = 120;

const [box, picker, scroller] = ["message", "assistant", "scroller"].map(byId);
const organisations = new Map();
const due = new Set();
let assistants = [];
let conversation;
/** The ids of the answer and the step that the user picked, if they did. */
let picked = {};
let drawnPause;

const assistant = () => assistants.find(({ assistant_id: id }) => id === conversation.assistant);
const hue = (member) => hueOf(organisations.get(conversation.assistant), member);
const draftKey = () => `message:${conversation.id ?? ""}`;

function shownAnswer() {
  const { messages, live } = conversation;
  return messages.find(({ id }) => id === picked.answer) ?? (live ? undefined : messages.at(-1));
}

function showView(view) {
  document.body.dataset.view = view;
  for (const button of byId("views").children) button.ariaPressed = button.dataset.view === view;
}

function showTrouble({ message }) {
  const retry = el("button", { class: "button", onclick: () => location.reload() }, say("retry"));
  fill(byId("trouble"), message && [el("p", {}, message), retry]);
}

function pick(choice) {
  picked = choice;
  drawWork();
}

function drawWork() {
  const answer = shownAnswer();
  const steps = (answer ? recordOf(answer) : conversation.live)?.steps ?? [];
  const running = Boolean(conversation.live) && !answer;
  const chosen = steps.find(({ step }) => step === picked.step);
  const root = organisations.get(conversation.assistant);
  fill(byId("organisation"), root && organisation(root, steps, running, chosen));
  fill(
    byId("timeline"),
    timeline(steps, running, chosen, hue, ({ step }) => pick({ ...picked, step })),
  );
}

function drawMessages() {
  function show({ id }) {
    pick({ answer: id });
    drawMessages();
    showView("work");
    focusStep();
  }
  const empty = conversation.loaded && !conversation.messages.length;
  fill(byId("messages"), empty ? welcome(assistant(), ask) : messages(conversation, shownAnswer(), show));
}

function drawApproval() {
  const { id, live, loaded } = conversation;
  const pause = live ? null : conversation.pause;
  if (loaded && !live && !pause) forgetDecisions(id);
  box.placeholder = say(pause ? "placeholderPaused" : "placeholder");
  if (pause === drawnPause) return;
  drawnPause = pause;
  fill(byId("approval"), pause && approval(id, pause, decide));
}

function drawControls() {
  const { id, live, loaded, pause } = conversation;
  const focused = document.activeElement;
  byId("send").hidden = Boolean(live);
  byId("stop").hidden = !live;
  if (focused.hidden) box.focus();
  byId("send").disabled = !loaded;
  picker.value = conversation.assistant;
  picker.disabled = Boolean(id || live);
  const answer = byId("messages").querySelector(".answer:last-child .prose")?.innerText ?? "";
  const news = live ? say("working") : pause ? say("waiting") : answer;
  if (byId("announcer").textContent !== news) byId("announcer").textContent = news;
}

async function loadOrganisation() {
  const { assistant_id: id, graph_id: name } = assistant() ?? {};
  if (!id || organisations.has(id)) return;
  organisations.set(id, null);
  organisations.set(id, organisationOf(name, await get(`assistants/${id}/graph?xray=true`)));
  changed("steps");
}

function draw() {
  const fromEnd = scroller.scrollHeight - scroller.scrollTop;
  const following = fromEnd - scroller.clientHeight < NEAR_END;
  const [thread, steps] = [due.has("thread"), due.has("steps")];
  due.clear();
  if (thread) {
    const first = byId("messages").querySelector("article")?.textContent;
    drawMessages();
    drawApproval();
    drawControls();
    showTrouble({ message: conversation.trouble });
    showThreads(conversation.id, showTrouble);
    loadOrganisation().catch(showTrouble);
    // Earlier messages go in above, and must not move what is being read.
    if (first !== byId("messages").querySelector("article")?.textContent)
      scroller.scrollTop = scroller.scrollHeight - fromEnd;
  }
  if (thread || steps) drawWork();
  fill(byId("live"), conversation.live && progress(conversation.live, hue));
  if (following && conversation.messages.length) scroller.scrollTop = scroller.scrollHeight;
}

/** Tokens come far faster than frames, so drawing waits for the next one. */
function changed(what) {
  if (what === "thread" && conversation.id && !location.hash) history.replaceState(null, "", `#${conversation.id}`);
  if (!due.size) requestAnimationFrame(draw);
  due.add(what);
}

function write(text) {
  box.value = text;
  sessionStorage.setItem(draftKey(), text);
}

async function ask(text) {
  const asked = conversation;
  if (!text.trim() || asked.live || !asked.loaded) return;
  picked = {};
  write("");
  scroller.scrollTop = scroller.scrollHeight;
  if (!(await asked.ask(text)) && asked === conversation && !box.value) write(text);
}

function decide(decisions) {
  if (conversation.live) return;
  picked = {};
  conversation.decide(decisions);
  scroller.focus({ preventScroll: true });
}

function openThread() {
  const id = location.hash.match(/^#([\da-f-]{36})$/i)?.[1];
  if (!id) history.replaceState(null, "", location.pathname);
  conversation?.close();
  conversation = new Conversation(id, picker.value || assistants[0]?.assistant_id, changed);
  picked = {};
  box.value = sessionStorage.getItem(draftKey()) ?? "";
  changed("thread");
  if (id) conversation.open();
}

function listen() {
  addEventListener("hashchange", openThread);
  byId("skip").onclick = () => {
    showView("chat");
    box.focus();
  };
  byId("views").onclick = ({ target }) => target.dataset.view && showView(target.dataset.view);
  byId("threads").onclick = ({ target }) => {
    if (target.closest("a")) showView("chat");
    if (target.closest("#new")) setTimeout(() => box.focus());
  };
  byId("stop").onclick = () => conversation.stop();
  byId("composer").onsubmit = (event) => {
    event.preventDefault();
    ask(box.value);
  };
  picker.onchange = () => {
    conversation.assistant = picker.value;
    changed("thread");
  };
  box.oninput = () => write(box.value);
  box.onkeydown = (event) => {
    // Safari ends a composition before its Enter arrives, and marks that Enter only with the code 229.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    ask(box.value);
  };
}

labelPage();
try {
  const rank = ({ graph_id: id }) => Number(id !== FIRST_GRAPH);
  assistants = await post("assistants/search", { limit: 200 });
  assistants.sort((one, other) => rank(one) - rank(other) || one.name.localeCompare(other.name));
  fill(
    picker,
    assistants.map(({ assistant_id: value, name }) => el("option", { value }, named(name))),
  );
  openThread();
  listen();
} catch (error) {
  showTrouble(error);
}
