// The list of threads, newest first.

import { post, tell } from "./api.js";
import { forgetDecisions } from "./approval.js";
import { byId, el, fill, icon } from "./dom.js";
import { textOf } from "./turn.js";
import { language, say } from "./words.js";

const PAGE = 40;
const STATUSES = { interrupted: "waiting", busy: "working" };

let limit = PAGE;
let newest;

function dayOf({ updated_at: time }) {
  const day = new Date(time);
  if (day.toDateString() === new Date().toDateString()) return say("today");
  return day.toLocaleDateString(language, { dateStyle: "medium" });
}

export async function showThreads(current, failed) {
  const again = () => showThreads(current, failed);

  async function remove(id, title) {
    if (!confirm(say("reallyRemove", title))) return;
    await tell("DELETE", `threads/${id}`);
    forgetDecisions(id);
    byId("new").focus();
    if (id === current) location.hash = "";
    else await again();
  }

  function row({ thread_id: id, metadata, extracted, status }) {
    const title = metadata?.title || textOf(extracted?.first).slice(0, 120) || say("untitled");
    const note = status in STATUSES && say(STATUSES[status]);
    return el(
      "li",
      {},
      el(
        "a",
        { href: `#${id}`, title, "aria-current": id === current && "page", "data-key": id },
        el("span", {}, title),
        note && el("i", { "data-status": status, role: "img", "aria-label": note, title: note }),
      ),
      el(
        "button",
        {
          class: "quiet",
          "aria-label": say("remove", title),
          "data-key": `remove-${id}`,
          onclick: () => remove(id, title).catch(failed),
        },
        icon("M3 4.5h10M6.5 4.5V3h3v1.5M4.5 4.5l.5 8.5h6l.5-8.5"),
      ),
    );
  }

  function more() {
    limit += PAGE;
    again();
  }

  const search = (newest = post("threads/search", {
    limit,
    sort_by: "updated_at",
    sort_order: "desc",
    select: ["thread_id", "metadata", "status", "updated_at"],
    // Threads begun in Studio or a terminal have no title.
    extract: { first: "values.messages[0].content" },
  }).catch(failed));
  const threads = await search;
  if (!threads || search !== newest) return;
  fill(
    byId("thread-list"),
    [...Map.groupBy(threads, dayOf)].map(([day, group]) => [
      el("h2", { class: "eyebrow" }, day),
      el("ul", {}, group.map(row)),
    ]),
    !threads.length && el("p", { class: "hint" }, say("noThreads")),
    threads.length === limit &&
      el("button", { class: "button", "data-key": "more", onclick: more }, say("moreThreads")),
  );
}
