// The one place for all that waits, and for the reminders and routines that are set.

import { get, post } from "./api.js";
import { byId, el, fill, icon } from "./dom.js";
import { mailRules, RULE_WORDS } from "./mail-rules.js";
import { markdown } from "./markdown.js";
import { inLanguage, language } from "./words.js";

const REFRESH_MS = 5000;
const BELL = "M4 11V7a4 4 0 0 1 8 0v4l1 1.5H3zM6.8 14.5h2.4";
const WORDS = {
  ...RULE_WORDS,
  waiting: ["Waiting for you", "等你处理"],
  nothing: ["Nothing waits for you.", "没有等你处理的事项。"],
  later: ["Set for later", "已安排"],
  nothingSet: ["Ask in the chat: “Remind me on Friday at three to call Li.”", "可以在对话中说：“周五三点提醒我给小李打电话。”"],
  approval: ["Needs your approval", "需要你批准"],
  reminder: ["Reminder", "提醒"],
  brief: ["Brief", "简报"],
  mail: ["Mail", "邮件"],
  draft: ["Draft", "草稿"],
  notice: ["Notice", "通知"],
  late: ["late", "已延误"],
  review: ["Review", "去查看"],
  open: ["Open the thread", "打开会话"],
  dismiss: ["Dismiss", "知道了"],
  dismissAll: ["Dismiss all", "全部清除"],
  snooze: ["In an hour", "一小时后再提醒"],
  done: ["Done", "完成"],
  change: ["Change", "修改"],
  pause: ["Pause", "暂停"],
  resume: ["Resume", "恢复"],
  cancel: ["Cancel it", "取消"],
  undo: ["Undo", "撤销"],
  save: ["Save", "保存"],
  back: ["Back", "返回"],
  close: ["Close", "关闭"],
  text: ["Words", "内容"],
  at: ["Next time", "下次时间"],
  every: ["Repeats", "重复"],
  never: ["Never", "不重复"],
  hour: ["Every hour", "每小时"],
  day: ["Every day", "每天"],
  "working day": ["Every working day", "每个工作日"],
  week: ["Every week", "每周"],
  month: ["Every month", "每月"],
  year: ["Every year", "每年"],
};
const REPEATS = ["never", "hour", "day", "working day", "week", "month", "year"];

const say = (key) => inLanguage(WORDS[key]) ?? key;
const path = (rest = "") => `later${rest}?language=${language.slice(0, 2)}`;

const count = el("span");
const bell = el("button", { id: "bell", "aria-haspopup": "dialog", onclick: open }, icon(BELL), count);
const [fault, content] = [el("p", { class: "fault", role: "alert" }), el("div")];
const dialog = el("dialog", { id: "later", "aria-label": say("waiting") });
let known = { approvals: [], waiting: [], entries: [] };
/** The id of the entry or rule whose form is open, and the one that was last ended here. */
let editing, ended;
/** Counts changes, so that a listing that was asked for before one is not shown after it. */
let changes = 0;

const button = (word, key, onclick) =>
  el("button", { class: "button", type: "button", "data-key": `${word}/${key}`, onclick }, say(word));
const link = (word, thread) => el("a", { class: "button", href: `#${thread}`, onclick: toThread }, say(word));
const row = (kind, ...children) => el("li", { "data-kind": kind }, children);

function toThread() {
  dialog.close();
  document.querySelector("#views [data-view=chat]").click();
}

async function send(rest, body, afterwards) {
  changes++;
  try {
    known = await post(path(rest), body);
    [editing, ended, fault.textContent] = [undefined, afterwards, ""];
    draw();
  } catch (error) {
    fault.textContent = error.message;
  }
  changes++;
}

const change = (entry, body, afterwards) => send(`/entries/${entry.id}`, body, afterwards);
const dismiss = (items, snooze = false) => send("/dismiss", { ids: items.map(({ id }) => id), snooze });

function gist(proposal) {
  const lines = [...markdown(proposal.slice(0, 1000)).querySelectorAll("p, li, pre")];
  return el("p", { class: "gist" }, [...new Set(lines.map((line) => line.textContent))].join(" · "));
}

function approval({ thread, title, proposals }) {
  return row(
    "approval",
    el("p", { class: "eyebrow" }, say("approval")),
    title && el("h3", {}, title),
    proposals.map(gist),
    el("footer", {}, link("review", thread)),
  );
}

function item(one) {
  const todo = known.entries.find(({ id, kind }) => id === one.source && kind === "todo");
  return row(
    one.kind,
    el("p", { class: "eyebrow" }, [say(one.kind), one.when, one.late && say("late")].filter(Boolean).join(" · ")),
    el("h3", {}, one.title),
    one.body && markdown(one.body),
    one.push_fault && el("p", { class: "fault" }, one.push_fault),
    el(
      "footer",
      {},
      todo && button("done", one.id, () => change(todo, { action: "done" }, todo)),
      button("dismiss", one.id, () => dismiss([one])),
      one.kind === "reminder" && button("snooze", one.id, () => dismiss([one], true)),
      one.thread && link("open", one.thread),
    ),
  );
}

function edit(id) {
  [editing, fault.textContent] = [id, ""];
  draw();
  content.querySelector("textarea")?.focus();
}

function form(entry) {
  const before = { text: entry.text, at: entry.at, every: entry.every || "never" };
  const option = (value) => el("option", { value, selected: value === before.every }, say(value));
  const fields = {
    text: el("textarea", { rows: 3, maxlength: 2000, required: Boolean(entry.text) }, entry.text),
    at: el("input", { type: "datetime-local", value: entry.at, required: Boolean(entry.at), max: "8999-12-31T23:59" }),
  };
  if (["reminder", "routine"].includes(entry.kind))
    fields.every = el("select", {}, [...new Set([...REPEATS, before.every])].map(option));
  function onsubmit(event) {
    event.preventDefault();
    const edits = Object.entries(fields).filter(([name, { value }]) => value !== before[name]);
    if (edits.length) change(entry, Object.fromEntries(edits.map(([name, { value }]) => [name, value])));
    else edit();
  }
  const save = el("button", { class: "button primary" }, say("save"));
  const labelled = Object.entries(fields).map(([name, node]) => el("label", {}, say(name), node));
  return el("form", { onsubmit }, labelled, el("footer", {}, save, button("back", entry.id, () => edit())));
}

function entry(one) {
  if (one.id === editing) return row(one.kind, form(one));
  const act = (action, undoable) => button(action, one.id, () => change(one, { action }, undoable && one));
  return row(
    one.kind,
    el("h3", {}, one.title),
    el("p", { class: "hint" }, one.about),
    el(
      "footer",
      {},
      one.kind === "todo" && act("done", true),
      one.kind !== "watch" && button("change", one.id, () => edit(one.id)),
      one.state === "paused" ? act("resume") : one.kind !== "todo" && act("pause"),
      act("cancel", true),
    ),
  );
}

function draw() {
  const { approvals, waiting, entries } = known;
  // A routine's answer and its proposals are one thing to attend to.
  const number = approvals.length + waiting.filter((one) => !approvals.some((a) => a.thread === one.thread)).length;
  count.textContent = number || "";
  bell.ariaLabel = bell.title = `${say("waiting")}${number ? ` (${number})` : ""}`;
  if (!dialog.open) return;
  const list = (rows, empty) => (rows.length ? el("ul", {}, rows) : el("p", { class: "hint" }, say(empty)));
  const undo = ended?.id && button("undo", ended.id, () => change(ended, { action: "resume" }));
  fill(
    content,
    list([...approvals.map(approval), ...waiting.map(item)], "nothing"),
    waiting.length > 1 && button("dismissAll", "", () => dismiss(waiting.slice(0, 1000))),
    el("h2", {}, say("later")),
    undo && el("p", { class: "ended" }, el("s", {}, ended.title), undo),
    list(entries.map(entry), "nothingSet"),
    mailRules(known, { editing, ended, say, button, row, edit, send }),
  );
}

async function refresh() {
  const asked = changes;
  const found = await get(path());
  if (asked !== changes || JSON.stringify(found) === JSON.stringify(known)) return;
  // Drawing again would empty a form that is being filled in.
  if (dialog.open && editing) return;
  known = found;
  draw();
}

function open() {
  [editing, ended, fault.textContent] = [undefined, undefined, ""];
  dialog.showModal();
  draw();
  refresh().catch((error) => (fault.textContent = error.message));
}

async function keepUp() {
  // The rest of the page tells of a server that cannot be reached.
  if (!document.hidden) await refresh().catch(() => {});
  setTimeout(keepUp, REFRESH_MS);
}

const heading = el("h2", {}, say("waiting"));
fill(dialog, el("header", {}, heading, button("close", "", () => dialog.close()), fault), content);
byId("masthead").append(bell);
document.body.append(dialog);
draw();
keepUp();
