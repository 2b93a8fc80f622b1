// The list of threads, newest first, and the search in them.

import { post, tell } from "./api.js";
import { byId, el, fill, icon } from "./dom.js";
import { forget } from "./kept.js";
import { spoken, textOf } from "./turn.js";
import { language, say } from "./words.js";

const PAGE = 40;
const SEARCH_PAGE = 200;
const BIN = "M3 4.5h10M6.5 4.5V3h3v1.5M4.5 4.5l.5 8.5h6l.5-8.5";
const PENCIL = "M3 13l.7-3L11 2.7 13.3 5 6 12.3zM9.5 4.2l2.3 2.3";

const [list, search] = ["thread-list", "search"].map(byId);
let limit = PAGE;
let newest;
let drawn;
/** Each thread's id and words. The server cannot search in text, so they are fetched once for each search. */
let texts;

const folded = (text) => text.normalize("NFKC").toLowerCase();
const find = (query) => post("threads/search", { sort_by: "updated_at", sort_order: "desc", ...query });

async function allTexts() {
  const found = [];
  for (let page; !page || page.length === SEARCH_PAGE;) {
    page = await find({ limit: SEARCH_PAGE, offset: found.length, select: ["thread_id", "metadata", "values"] });
    for (const { thread_id: id, metadata, values } of page) {
      const said = spoken(values?.messages).map(({ content }) => textOf(content));
      found.push([id, folded([metadata?.title, values?.summary, ...said].join("\n"))]);
    }
  }
  return found;
}

function listed(ids) {
  const select = ["thread_id", "metadata", "status", "interrupts", "updated_at"];
  // Threads begun in Studio or a terminal have no title.
  const extract = { first: "values.messages[0].content", last: "values.messages[-1].type" };
  const threads = find({ ids, limit, select, extract });
  return threads.then((found) => found.filter(({ thread_id: id }) => !ids || ids.includes(id)));
}

async function wanted(current) {
  const words = folded(search.value).match(/\S+/g);
  if (words) {
    const all = await (texts ??= allTexts()).catch((error) => {
      texts = undefined;
      throw error;
    });
    const ids = all.filter(([, text]) => words.every((word) => text.includes(word))).map(([id]) => id);
    return ids.length ? listed(ids.slice(0, limit)) : [];
  }
  texts = undefined;
  const threads = await listed();
  return !current || threads.some(({ thread_id: id }) => id === current)
    ? threads
    : [...threads, ...(await listed([current]))];
}

/** The server calls a stopped run's thread interrupted too, or idle if a step had finished beside the stopped one. */
function stateOf({ status, interrupts, extracted }) {
  if (status === "busy") return "working";
  if (interrupts ? Object.keys(interrupts).length : status === "interrupted") return "waiting";
  return (status === "interrupted" || extracted?.last === "human") && "stopped";
}

function dayOf({ updated_at: time }) {
  const day = new Date(time);
  if (day.toDateString() === new Date().toDateString()) return say("today");
  return day.toLocaleDateString(language, { dateStyle: "medium" });
}

export async function showThreads(current, failed) {
  const again = () => showThreads(current, failed).catch(failed);
  search.oninput = again;

  async function remove(id, title) {
    if (!confirm(say("reallyRemove", title))) return;
    await tell("DELETE", `threads/${id}`);
    forget(id);
    byId("new").focus();
    if (id === current) location.hash = "";
    else await again();
  }

  function rename(item, id, before) {
    const input = el("input", { value: before, maxlength: 120, "aria-label": say("threadName"), "data-key": id });
    async function finish(title) {
      if (title && title !== before) await tell("PATCH", `threads/${id}`, { metadata: { title } });
      input.onblur = null;
      input.readOnly = true;
      drawn = texts = undefined;
      await again();
    }
    input.onblur = () => finish(input.value.trim()).catch(failed);
    input.onkeydown = ({ key, isComposing }) => {
      if (key === "Escape" && !isComposing) input.value = before;
      if ((key === "Enter" || key === "Escape") && !isComposing) input.onblur?.();
    };
    fill(item, input);
    input.select();
    input.focus();
  }

  function row(thread) {
    const { thread_id: id, metadata, extracted } = thread;
    const title = metadata?.title || textOf(extracted?.first).slice(0, 120) || say("untitled");
    const state = stateOf(thread);
    const action = (name, path, onclick) =>
      el(
        "button",
        { class: "quiet", "aria-label": say(name, title), "data-key": `${name}-${id}`, onclick },
        icon(path),
      );
    const item = el(
      "li",
      {},
      el(
        "a",
        { href: `#${id}`, title, "aria-current": id === current && "page", "data-key": id },
        el("span", {}, title),
        state && el("i", { "data-status": state, role: "img", "aria-label": say(state), title: say(state) }),
      ),
      action("rename", PENCIL, () => rename(item, id, title)),
      action("remove", BIN, () => remove(id, title).catch(failed)),
    );
    return item;
  }

  function more() {
    limit += PAGE;
    again();
  }

  const asked = (newest = wanted(current));
  const threads = await asked;
  const picture = JSON.stringify([threads, current, limit, search.value, new Date().toDateString()]);
  if (asked !== newest || picture === drawn || list.querySelector("input:read-write")) return;
  drawn = picture;
  fill(
    list,
    [...Map.groupBy(threads, dayOf)].map(([day, group]) => [
      el("h2", { class: "eyebrow" }, day),
      el("ul", {}, group.map(row)),
    ]),
    !threads.length && el("p", { class: "hint" }, say(search.value.trim() ? "noMatch" : "noThreads")),
    threads.length >= limit && el("button", { class: "button", "data-key": "more", onclick: more }, say("moreThreads")),
  );
}
