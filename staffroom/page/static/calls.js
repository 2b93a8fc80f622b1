// A tool call in the timeline. Its result is the start of what the model read, which is often JSON.

import { el } from "./dom.js";
import { unlinked } from "./markdown.js";
import { named, say } from "./words.js";

/** The server keeps this many characters of a result. In a thread of format 1, it cut anywhere and left no mark. */
const KEPT = 400;

const isRecord = (value) => typeof value === "object" && value !== null;

function shown(value) {
  if (typeof value === "boolean") return say(value ? "yes" : "no");
  if (!isRecord(value)) return String(value ?? "").replace(/^(\d{4}-\d\d-\d\d)T(\d\d:\d\d)(:00)?/, "$1 $2 ");
  if (Array.isArray(value)) return value.some(isRecord) ? value.map(shown) : value.map(shown).join("\n") || say("none");
  const row = ([key, part]) => {
    const wide = [part].flat().some(isRecord);
    return [el("dt", { class: wide && "wide" }, named(key)), el("dd", {}, shown(part))];
  };
  return el("dl", {}, Object.entries(value).map(row));
}

/** The values that are whole in JSON that may be cut short, or nothing if it is not JSON. */
function wholeValues(text) {
  let [closers, whole] = ["", ""];
  for (const { 0: token, index } of text.matchAll(/"(?:\\.|[^"\\])*"?|[[\]{},]/g)) {
    if (token === "{" || token === "[") closers = (token === "{" ? "}" : "]") + closers;
    else if (token === "}" || token === "]") whole = text.slice(0, index + 1) + (closers = closers.slice(1));
    else if (token === ",") whole = text.slice(0, index) + closers;
  }
  try {
    return closers || whole === text ? JSON.parse(whole) : undefined;
  } catch {
    return undefined;
  }
}

function outcome(result) {
  const cut = result.endsWith("…") || [...result].length >= KEPT;
  const values = /^[[{]/.test(result) && wholeValues(result);
  if (values) return el("div", { class: "outcome" }, shown(values), cut && "…");
  const text = cut && !result.endsWith("…") ? result.replace(/\s*[!-~]{0,80}$/, "…") : result;
  return el("div", { class: "outcome" }, unlinked(text));
}

export function toolCall({ name, args, seconds, result }) {
  return el(
    "li",
    {},
    el("p", {}, el("code", {}, name), seconds !== undefined && el("small", {}, say("seconds", seconds))),
    shown(args ?? {}),
    result && outcome(result),
  );
}
