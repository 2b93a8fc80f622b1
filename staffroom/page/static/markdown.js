// A small Markdown, made straight into nodes. It has no HTML but <br> and no images, and what it does not know stays text.

import { copyButton } from "./copy.js";
import { el } from "./dom.js";
import { formula } from "./formula.js";
import tex from "./tex.json" with { type: "json" };

// Both limits keep a stranger's text from freezing the page.
const MAX_DEPTH = 8;
const SPAN = String.raw`(?:\\.|[^\\]){1,1000}?`;

const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', "#39": "'", nbsp: "\u00a0" };

const INLINE = new RegExp(
  [
    `(?<formula>${tex.formula})`,
    String.raw`\\(?<escaped>[!-/:-@[-\x60{-~])`,
    String.raw`(?<!\x60)(?<ticks>\x60{1,8})(?!\x60)(?<code>.{1,1000}?)(?<!\x60)\k<ticks>(?!\x60)`,
    String.raw`(?<image>!?)\[(?<label>(?:\\.|[^\\[\]]){0,1000})\]\((?<target>(?:[^\s()]|\([^\s()]*\)){1,4000})(?: "[^"]*")?\)`,
    String.raw`<(?<address>(?:https?://|mailto:)[^\s<>]+)>`,
    String.raw`\*\*(?=\S)(?<strong>${SPAN})(?<=\S)\*\*(?!\*)`,
    String.raw`(?<!\w)__(?=\S)(?<b>${SPAN})(?<=\S)__(?!\w)`,
    String.raw`(?<br><[bB][rR] ?/?>\n?)`,
    String.raw`(?<![\w)])(?<mark>[*_])(?![\s*_])(?<em>${SPAN})(?<![\s*_])\k<mark>(?![\w*])`,
    `&(?<entity>${Object.keys(ENTITIES).join("|")});`,
    String.raw`~~(?=\S)(?<del>${SPAN})~~`,
  ].join("|"),
  "gs",
);
const FENCE = /^ {0,3}(`{3,}(?=[^`]*$)|~{3,})/;
const HEADING = /^ {0,3}(#{1,6}) +(.*)/;
const RULE = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( *)(?:[-*+]|(\d{1,9})[.)]) +/;

function link(target, children) {
  if (!/^(https?:\/\/|mailto:)/i.test(target) || !URL.canParse(target)) return null;
  const { href } = new URL(target);
  return el("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, children);
}

function inline(text, depth = 0) {
  if (depth > MAX_DEPTH) return text;
  const nodes = [];
  let from = 0;
  for (const { 0: whole, index, groups: found } of text.matchAll(INLINE)) {
    const tag = ["strong", "b", "em", "del"].find((name) => found[name]);
    let node = found.escaped ?? ENTITIES[found.entity];
    if (tag) node = el(tag, {}, inline(found[tag], depth + 1));
    else if (found.br) node = el("br");
    else if (found.formula) node = formula(found.formula);
    else if (found.code) node = el("code", {}, found.code);
    else if (found.address) node = link(found.address, found.address);
    else if (found.target && !found.image) node = link(found.target, inline(found.label || found.target, depth + 1));
    nodes.push(text.slice(from, index), node ?? whole);
    from = index + whole.length;
  }
  return [...nodes, text.slice(from)];
}

/** The index of the first line from `at` on that fails the test. */
function until(lines, at, test) {
  while (at < lines.length && test(lines[at], at)) at += 1;
  return at;
}

const cells = (line) =>
  (
    line
      .trim()
      .replace(/^\|/, "")
      .match(/(?:\\.|[^\\|])*\||(?:\\.?|[^\\|])+$/g) ?? []
  ).map((cell) => cell.replace(/(?<!\\)\|$/, "").trim());

/** In ems, roughly. Chinese may wrap after any character, so a column needs telling how narrow is too narrow. */
const widthOf = (text) => 0.7 * text.length + 0.35 * (text.match(/[\u2e80-\uffef]/g)?.length ?? 0);

function startsTable(lines, at) {
  const rule = lines[at].includes("|") && lines[at + 1]?.includes("|") ? cells(lines[at + 1]) : [];
  return rule.length > 0 && rule.every((cell) => /^:?-+:?$/.test(cell));
}

// Each reader takes the lines and a place, and returns its node and the place after it.

function fence(lines, at) {
  const marks = lines[at].match(FENCE)[1];
  const closing = new RegExp(`^ {0,3}${marks}+ *$`);
  const end = until(lines, at + 1, (line) => !closing.test(line));
  const text = lines.slice(at + 1, end).join("\n");
  // The server puts a mail's body and an event's notes in a block marked `text`.
  const isLetter = lines[at].trim() === `${marks}text`;
  return [el("div", { class: isLetter ? "block letter" : "block" }, el("pre", {}, text), copyButton(text)), end + 1];
}

/** Its lines may begin as a list's do, so it is read before they are. */
function display(lines, at) {
  const end = until(lines, at + 1, (line) => line.trim() && !/^ *(\$\$|\\\]) *$/.test(line));
  return [
    el(
      "p",
      {},
      inline(
        lines
          .slice(at, end + 1)
          .join("\n")
          .trim(),
      ),
    ),
    end + 1,
  ];
}

function heading(lines, at) {
  const [, marks, text] = lines[at].match(HEADING);
  return [el(`h${Math.min(marks.length + 2, 6)}`, {}, inline(text)), at + 1];
}

function quote(lines, at, depth) {
  const end = until(lines, at, (line) => QUOTE.test(line));
  const inner = lines.slice(at, end).map((line) => line.replace(QUOTE, ""));
  return [el("blockquote", {}, blocks(inner, depth + 1)), end];
}

function list(lines, at, depth) {
  const [, indent, start] = lines[at].match(ITEM);
  const items = [];
  for (let item; (item = lines[at]?.match(ITEM)) && !item[2] === !start;) {
    const end = until(lines, at + 1, (line) => !line.trim() || line.search(/\S/) > indent.length + 1);
    const rest = lines.slice(at + 1, end).map((line) => line.slice(Math.min(line.search(/\S|$/), item[0].length)));
    items.push(el("li", {}, blocks([lines[at].slice(item[0].length), ...rest], depth + 1)));
    at = end;
  }
  return [el(start ? "ol" : "ul", { start }, items), at];
}

function table(lines, at) {
  const end = until(lines, at + 2, (line) => line.includes("|"));
  const sides = cells(lines[at + 1]).map((rule) => rule.endsWith(":") && (rule.startsWith(":") ? "centre" : "right"));
  const row = (tag, line) =>
    el(
      "tr",
      {},
      cells(line).map((cell, place) => el(tag, { class: sides[place], "--length": widthOf(cell) }, inline(cell))),
    );
  const body = lines.slice(at + 2, end).map((line) => row("td", line));
  return [
    el("div", { class: "table" }, el("table", {}, el("thead", {}, row("th", lines[at])), el("tbody", {}, body))),
    end,
  ];
}

function paragraph(lines, at, depth) {
  const end = until(lines, at + 1, (line, place) => line.trim() && readerFor(lines, place, depth) === paragraph);
  return [el("p", {}, inline(lines.slice(at, end).join("\n").trim())), end];
}

function readerFor(lines, at, depth) {
  const line = lines[at];
  if (depth > MAX_DEPTH) return paragraph;
  if (FENCE.test(line)) return fence;
  if (/^ *(\$\$|\\\[) *$/.test(line)) return display;
  if (HEADING.test(line)) return heading;
  if (RULE.test(line)) return () => [el("hr"), at + 1];
  if (QUOTE.test(line)) return quote;
  if (ITEM.test(line)) return list;
  return startsTable(lines, at) ? table : paragraph;
}

/** Sets a list of lines such as "To: Ana" as labels and their values. */
export function asFacts(list) {
  if (list.matches(".facts")) return;
  list.classList.add("facts");
  for (const line of list.querySelectorAll(":scope > li > p:only-child")) {
    const label = line.firstChild?.data?.match(/^[^:：]{1,16}(: |：)/)?.[0];
    if (!label) continue;
    line.firstChild.deleteData(0, label.length);
    line.replaceWith(el("span", {}, label.replace(/[:：] ?$/, "")), " ", el("p", {}, [...line.childNodes]));
  }
}

function blocks(lines, depth) {
  const nodes = [];
  for (let at = 0; (at = until(lines, at, (line) => !line.trim())) < lines.length;) {
    const [node, next] = readerFor(lines, at, depth)(lines, at, depth);
    if (node.matches(".letter") && nodes.at(-1)?.matches("ul")) asFacts(nodes.at(-1));
    nodes.push(node);
    at = next;
  }
  return nodes;
}

export const markdown = (text) => el("div", { class: "prose" }, blocks(text.split(/\r\n?|\n/), 0));

/** For text whose links nothing has checked. */
export function unlinked(text) {
  const prose = markdown(text);
  for (const link of prose.querySelectorAll("a")) link.replaceWith(...link.childNodes);
  return prose;
}

const MARKED = /^(`{3,})(\w*)\n(.*?)\n\1$|`[^`\n]+`|\\([\\`*[\]<~|_&$]|(?<=\]\\)\()/gms;

/** For pasting elsewhere: the Markdown without its escapes, and a mail's body without its fence. */
export const readable = (text) =>
  text.replace(MARKED, (whole, _, kind, body, escaped) => escaped ?? (kind === "text" ? body : whole));
