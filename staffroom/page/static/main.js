// Joins the open conversation to the page's parts.

import { get, post } from "./api.js";
import { approval, unusedChanges } from "./approval.js";
import { messages, progress, welcome } from "./chat.js";
import { composeIn, giveBack, send } from "./composer.js";
import { Conversation } from "./conversation.js";
import { byId, el, fill } from "./dom.js";
import "./files.js";
import { hueOf, organisation, organisationOf } from "./organisation.js";
import { showThreads } from "./threads.js";
import { focusStep, timeline } from "./timeline.js";
import { recordOf } from "./turn.js";
import { labelPage, named, say } from "./words.js";

const FIRST_GRAPH = "supervisor";
/** It takes no requests. The picker only names it, on the threads that the server has made with it. */
const BACKGROUND_GRAPH = "inbox_watch";
const NEAR_END = 120;
const REFRESH_MS = 2000;

const [box, picker, scroller] = ["message", "assistant", "scroller"].map(byId);
const organisations = new Map();
const due = new Set();
let assistants = [];
let conversation;
/** The ids of the answer and the step that the user picked, if they did. */
let picked = {};
let drawnPause;
let drawnLast;
let cards;
/** What went wrong outside the open thread. */
let fault;

const assistant = () => assistants.find(({ assistant_id: id }) => id === conversation.assistant);
const hue = (member) => hueOf(organisations.get(conversation.assistant), member);

function shownAnswer() {
  const { messages, live } = conversation;
  return messages.find(({ id }) => id === picked.answer) ?? (live ? undefined : messages.at(-1));
}

function showView(view) {
  document.body.dataset.view = view;
  for (const button of byId("views").children) button.ariaPressed = button.dataset.view === view;
}

function showTrouble(error) {
  fault = error;
  const text = fault?.message || conversation?.trouble || "";
  if (byId("trouble").textContent !== text) byId("trouble").textContent = text;
}

function pick(choice) {
  picked = choice;
  drawWork();
}

function drawWork() {
  const answer = shownAnswer();
  const turn = answer?.type === "human" ? conversation.stopped : answer ? recordOf(answer) : conversation.live;
  const steps = turn?.steps ?? [];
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
  function show(id) {
    pick({ answer: id });
    drawMessages();
    showView("work");
    focusStep();
  }
  const empty = conversation.loaded && !conversation.messages.length;
  fill(byId("messages"), empty ? welcome(assistant(), ask) : messages(conversation, shownAnswer(), show, ask));
}

/** Returns whether there are new cards. */
function drawApproval() {
  const { id, live, loaded } = conversation;
  const pause = live ? null : conversation.pause;
  box.placeholder = say(pause ? "placeholderPaused" : "placeholder");
  if (!live) fill(byId("unused"), loaded && unusedChanges(id, pause));
  if (pause === drawnPause) return false;
  drawnPause = pause;
  cards = pause && approval(conversation, decide);
  fill(byId("approval"), cards?.node);
  return Boolean(cards);
}

function drawControls() {
  const { id, live, loaded, pause } = conversation;
  const focused = document.activeElement;
  byId("stop").hidden = !live;
  byId("send").disabled = !loaded || Boolean(live);
  if (focused.hidden || focused.disabled) box.focus();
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
  try {
    organisations.set(id, organisationOf(name, await get(`assistants/${id}/graph?xray=true`)));
    changed("steps");
  } catch (error) {
    if (error.offline) organisations.delete(id);
    throw error;
  }
}

/** Keeps the end in view, but shows a new answer from its start unless receipts end it, and new cards from the first. */
function follow(newCards) {
  const last = conversation.messages.at(-1);
  const endsInNews = conversation.live || conversation.pause || recordOf(last)?.receipts;
  const isNew = last.id !== drawnLast && last.type === "ai" && !endsInNews;
  drawnLast = last.id;
  if (isNew || newCards) byId("messages").lastChild.scrollIntoView();
  else scroller.scrollTop = scroller.scrollHeight;
  if (newCards) cards.node.querySelector("header, pre").scrollIntoView({ block: "nearest" });
}

function draw() {
  const fromEnd = scroller.scrollHeight - scroller.scrollTop;
  const following = fromEnd - scroller.clientHeight < NEAR_END;
  const [thread, steps] = [due.has("thread"), due.has("steps")];
  due.clear();
  let newCards = false;
  if (thread) {
    const first = byId("messages").querySelector("article")?.textContent;
    drawMessages();
    newCards = drawApproval();
    drawControls();
    showTrouble(fault?.offline && conversation.id ? null : fault);
    showThreads(conversation.id, showTrouble).catch(showTrouble);
    loadOrganisation().catch(showTrouble);
    // Earlier messages go in above, and must not move what is being read.
    if (first !== byId("messages").querySelector("article")?.textContent)
      scroller.scrollTop = scroller.scrollHeight - fromEnd;
  }
  if (thread || steps) drawWork();
  fill(byId("live"), conversation.live && progress(conversation.live, hue));
  if (following && conversation.messages.length) follow(newCards);
  if (newCards) cards.showFault(document.activeElement !== box || !box.value);
}

/** Tokens come far faster than frames, so drawing waits for the next one. */
function changed(what) {
  if (what === "thread" && conversation.id && !location.hash) history.replaceState(null, "", `#${conversation.id}`);
  if (!due.size) requestAnimationFrame(draw);
  due.add(what);
}

function ask(offered) {
  picked = {};
  scroller.scrollTop = scroller.scrollHeight;
  showTrouble(null);
  send(cards, offered).catch(showTrouble);
}

function decide(decisions, pause) {
  picked = {};
  scroller.focus({ preventScroll: true });
  return conversation.decide(decisions, pause);
}

function openThread() {
  const id = location.hash.match(/^#([\da-f-]{36})$/i)?.[1];
  if (!id) history.replaceState(null, "", location.pathname);
  conversation?.close();
  const chosen = picker.querySelector(":checked:not([hidden])")?.value;
  conversation = new Conversation(id, chosen ?? assistants[0]?.assistant_id, changed, giveBack);
  [picked, fault] = [{}, null];
  composeIn(conversation);
  changed("thread");
  conversation.refresh();
}

function listen() {
  addEventListener("hashchange", openThread);
  addEventListener("visibilitychange", () => document.hidden || conversation.refresh());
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
    ask();
  };
  picker.onchange = () => {
    conversation.assistant = picker.value;
    changed("thread");
  };
}

async function begin() {
  const rank = ({ graph_id: id }) => Number(id !== FIRST_GRAPH) + Number(id === BACKGROUND_GRAPH);
  assistants = await post("assistants/search", { limit: 200 });
  assistants.sort((one, other) => rank(one) - rank(other) || one.name.localeCompare(other.name));
  fill(
    picker,
    assistants.map(({ assistant_id: value, graph_id: graph, name }) =>
      el("option", { value, hidden: graph === BACKGROUND_GRAPH, disabled: graph === BACKGROUND_GRAPH }, named(name)),
    ),
  );
  openThread();
  listen();
}

/** It asks, and holds no stream open: a browser allows all its tabs together six connections to a server. */
async function keepUp() {
  try {
    if (!conversation) await begin();
    else if (!document.hidden)
      await Promise.all([conversation.refresh(), showThreads(conversation.id, showTrouble), loadOrganisation()]);
    if (fault?.offline) showTrouble(null);
  } catch (error) {
    showTrouble(error);
  }
  setTimeout(keepUp, REFRESH_MS);
}

labelPage();
keepUp();
