// The settings screen: the model, the accounts, and what is remembered.

import { get, post, steps, tell, transfer } from "./api.js";
import { byId, el, fill, icon } from "./dom.js";
import { FORMS, valuesOf } from "./settings-forms.js";
import { say } from "./settings-words.js";
import { language } from "./words.js";

const SLIDERS = "M2 4.5h6M11 4.5h3M2 11.5h3M8 11.5h6M9.5 3v3M6.5 10v3";
const MEMORY = ["staffroom", "memory"];
const MOST_FACTS = 200;
const ADDABLE = ["addMail", "google", "microsoft", "addCalendar", "addSubscription"];

const path = (rest = "") => `page/settings${rest}?language=${language.slice(0, 2)}`;

const [news, content] = [el("div", { class: "news", role: "status" }), el("div")];
const dialog = el("dialog", { id: "settings", "aria-label": say("settings"), onclose: () => dialog.open || leaveForm() });
let state;
let facts = [];
/** The form that is open, as { place, node, stop }. `place` is the id of its row, or "new". */
let opened;

const button = (word, key, onclick, about) =>
  el(
    "button",
    { class: "button", type: "button", "data-key": `${word}/${key}`, "aria-label": about && `${say(word)}: ${about}`, onclick },
    say(word),
  );
const hint = (text) => text && el("p", { class: "hint" }, text);
const formAt = (place) => opened?.place === place && opened.node;

function announce(lines, failed = false) {
  news.classList.toggle("fault", failed);
  fill(
    news,
    lines.map((line) => el("p", {}, line)),
  );
  if (lines.length) news.scrollIntoView({ block: "nearest" });
}

function leaveForm() {
  opened?.stop.abort();
  opened?.node.remove();
  opened = undefined;
}

async function signIn(values, progress, signal) {
  for await (const step of steps(path("/sign-in"), values, signal)) {
    if (step.detail) throw new Error(step.detail);
    if (!step.url) return step;
    const link = { class: "button primary", href: step.url, target: "_blank", rel: "noopener noreferrer" };
    fill(progress, hint(say("signingIn")), el("a", link, say("goSignIn", say(values.kind))));
    progress.lastChild.focus();
  }
  throw new Error(say("cutOff"));
}

/** Another tab, or the command, may have removed the account whose row is at `place`. */
async function toldOfRemoval(place) {
  const isListed = ({ accounts }) => accounts.some(({ id }) => id === place);
  if (!isListed(state)) return false;
  state = await get(path()).catch(() => state);
  if (isListed(state)) return false;
  leaveForm();
  draw(place);
  announce([say("removedElsewhere")]);
  return true;
}

/** `send` takes the values, a place for word of progress and a signal, and returns the new state. */
function form(place, fields, verb, send) {
  leaveForm();
  const [progress, fault] = [el("div", { role: "status" }), el("p", { class: "fault", role: "alert" })];
  const [submit, stop] = [el("button", { class: "button primary" }, say(verb)), new AbortController()];
  async function onsubmit(event) {
    event.preventDefault();
    if (submit.ariaDisabled) return;
    [submit.ariaDisabled, fault.textContent] = ["true", ""];
    fill(progress, ["connect", "signIn"].includes(verb) && hint(say("trying")));
    try {
      state = await send(valuesOf(node), progress, stop.signal);
      if (opened?.node === node) leaveForm();
      draw(place);
      announce(state.said);
    } catch ({ message, status }) {
      if (stop.signal.aborted || (status === 422 && (await toldOfRemoval(place)))) return;
      [submit.ariaDisabled, fault.textContent] = [null, message];
      fill(progress);
      submit.focus();
    }
  }
  const back = button("back", place, () => (leaveForm(), draw(place)));
  const node = el("form", { onsubmit }, fields, progress, fault, el("footer", {}, submit, back));
  // A browser cannot point to an empty field that is folded away.
  node.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
  opened = { place, node, stop };
  announce([]);
  draw();
  node.querySelector("input:not([type=hidden]), button").focus();
}

function edit(kind, place, account) {
  const { route, fields } = FORMS[kind];
  const title = place === "new" && el("h3", {}, say(kind));
  if (route === "sign-in") return form(place, [title, fields(state, account)], "signIn", signIn);
  const to = path(route === "saved" ? `/saved/${account.id}` : `/${route}`);
  const send = async (values, progress, signal) => (await transfer("POST", to, values, signal)).json();
  form(place, [title, fields(state, account)], route === "saved" ? "save" : "connect", send);
}

const remove = (id) =>
  form(id, hint(say("removeHelp")), "reallyRemove", async () => (await transfer("DELETE", path(`/saved/${id}`))).json());

function modelRow({ name, saved, note }) {
  return el(
    "li",
    { "data-place": "model" },
    name ? el("h3", {}, name) : el("p", {}, say("noModel")),
    hint(saved && (note ? say("savedUnused", saved.name) : saved.server)),
    hint(note),
    formAt("model") ||
      el(
        "footer",
        {},
        button(name ? "change" : "connect", "model", () => edit("model", "model"), say("model")),
        saved && button("remove", "model", () => remove("model"), say("model")),
      ),
  );
}

function accountRow(account) {
  const { id, name, kind, address, aliases, mail, calendar, note } = account;
  const again = kind === "standard" ? mail && "addMail" : kind;
  const parts = [kind !== "standard" && say(kind), mail && say("hasMail"), calendar && say("hasCalendar")];
  return el(
    "li",
    { "data-place": id },
    el("h3", {}, name),
    hint([address !== name && address, ...aliases, ...parts].filter(Boolean).join(" · ")),
    note && el("p", { class: "note" }, note),
    id &&
      (formAt(id) ||
        el(
          "footer",
          {},
          button("change", id, () => edit("change", id, account), name),
          again && button("again", id, () => edit(again, id, account), name),
          button("remove", id, () => remove(id), name),
        )),
  );
}

async function forget(key) {
  try {
    await tell("DELETE", "store/items", { namespace: MEMORY, key });
    await readFacts();
    draw("memory");
    announce([say("forgotten", key)]);
  } catch ({ message }) {
    announce([message], true);
  }
}

const factRow = ({ key, value }) =>
  el(
    "li",
    { class: "fact" },
    el("div", {}, el("h3", {}, key.replaceAll("_", " ")), el("p", {}, String(value.value ?? ""))),
    button("forget", key, () => forget(key), key),
  );

/** The news and the keyboard's focus go to the row at `place`, or to the top if that has gone. */
function draw(place) {
  const adders = ADDABLE.map((kind) => button(kind, "new", () => edit(kind, "new")));
  const heading = (word) => el("h2", { class: "eyebrow" }, say(word));
  fill(
    content,
    heading("model"),
    el("ul", {}, modelRow(state.model)),
    heading("accounts"),
    el(
      "ul",
      {},
      state.accounts.map(accountRow),
      el(
        "li",
        { "data-place": "new" },
        formAt("new") || [!state.accounts.length && el("p", {}, say("noAccounts")), el("footer", {}, adders)],
      ),
    ),
    heading("memory"),
    el("ul", { "data-place": "memory" }, facts.map(factRow)),
    !facts.length && hint(say("noMemory")),
  );
  const row = place && content.querySelector(`[data-place="${place}"]`);
  if (row?.matches("li")) row.prepend(news);
  else (row || content).before(news);
  if (place) (row?.querySelector("button") ?? dialog.querySelector("button")).focus();
}

async function readFacts() {
  const { items } = await post("store/items/search", { namespace_prefix: MEMORY, limit: MOST_FACTS });
  facts = items.sort((one, other) => one.key.localeCompare(other.key));
}

async function open() {
  announce([]);
  if (!dialog.open) dialog.showModal();
  try {
    [state] = await Promise.all([get(path()), readFacts()]);
    if (state.model.name) draw();
    else edit("model", "model");
  } catch ({ message }) {
    announce([message], true);
  }
}

const opener = { id: "open-settings", "aria-haspopup": "dialog", "aria-label": say("settings"), title: say("settings") };
const close = button("close", "", () => dialog.close());
fill(dialog, el("header", {}, el("h2", {}, say("settings")), close), news, content);
byId("masthead").append(el("button", { ...opener, onclick: open }, icon(SLIDERS)));
document.body.append(dialog);
// A project may declare its own models, so a user who closes the screen is not shown it at each reload.
dialog.addEventListener("close", () => sessionStorage.setItem("settings-seen", "yes"));
// The rest of the page tells of a server that cannot be reached.
get(path()).then(
  ({ model }) => model.name || sessionStorage.getItem("settings-seen") || open(),
  () => {},
);
