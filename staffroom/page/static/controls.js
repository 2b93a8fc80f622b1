// The control for one argument of a proposal, chosen from its value, its schema and forms.json.

import { el } from "./dom.js";
import forms from "./forms.json" with { type: "json" };
import { parsed } from "./json.js";
import { inLanguage, named, say } from "./words.js";

const DAY_MS = 86_400_000;
const DATE = /^\d{4}-\d\d-\d\d$/;
const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d(?::00)?(Z|[+-]\d\d:\d\d)?$/;

const isLine = (value) => typeof value === "string" && !/[\r\n]/.test(value);
const isEntry = (value) => isLine(value) && value !== "" && value === value.trim();

export const fieldName = (name) => inLanguage(forms.labels[name]) ?? named(name);
export const choiceName = (name, choice) => inLanguage(forms.choices[name]?.[choice]) ?? choice;

/** A picker's date or time as a number, with no clock changes, and the same moved by some milliseconds. */
export const onClock = (text) => Date.parse(DATE.test(text) ? text : `${text}Z`);
export const moved = (text, by) => new Date(onClock(text) + by).toISOString().slice(0, text.length);

// Each gives its `node`, and may give a `label`, a `hint`, and `read`: how its content becomes the argument.

function day({ name, value, ours }) {
  // The tools' ends are exclusive, and people think of the last day. It goes back with no hyphens, and so anew.
  const by = ours && name === "end" ? DAY_MS : 0;
  const node = el("input", { type: "date", value: moved(value, -by), max: "9999-12-31" });
  return {
    node,
    label: by && say("lastDay"),
    read: (content) => (by ? moved(content, by).replaceAll("-", "") : content),
  };
}

// The picker shows the proposal's own clock, whatever the browser's zone. Our tools get it back with no offset,
// because another day may have another.
function time({ value = "", ours, zone }) {
  const offset = ours ? "" : (value.match(TIME)[1] ?? "");
  const node = el("input", { type: "datetime-local", value: value.slice(0, 16), max: "9999-12-31T23:59" });
  const hint = ours ? zone : offset && `UTC${offset.replace("Z", "")}`;
  return { node, hint, read: (content) => (ours || !content ? content : `${content}:00${offset}`) };
}

function choice({ name, value = "" }, choices, tool) {
  const words = (each) => (tool ? choiceName(name, each) : each);
  const option = (each) => el("option", { value: each, selected: each === value }, words(each));
  return { node: el("select", {}, [...new Set([...choices, value])].map(option)) };
}

const list = ({ value }) => ({
  node: el("textarea", { rows: 1, placeholder: say("onePerLine") }, value?.join("\n")),
  read: (content) => content.match(/\S(.*\S)?/g) ?? [],
});

/** Files are named MAIL_ID/NAME, so they can only be left out. */
function files({ value }) {
  const boxes = value.map((file) => el("input", { type: "checkbox", checked: true, value: file }));
  const ticks = boxes.map((box) => el("label", { class: "tick" }, box, box.value.replace(/^[^/]*\//, "")));
  const node = Object.defineProperty(el("fieldset", {}, ticks), "value", {
    get: () => boxes.flatMap((box) => (box.checked ? box.value : [])).join("\n"),
    set: (content) => boxes.forEach((box) => (box.checked = content.split("\n").includes(box.value))),
  });
  return { node, read: (content) => content.split("\n").filter(Boolean) };
}

const number = ({ value }) => ({
  node: el("input", { type: "number", step: "any", value }),
  read: (content) => (/^-?[1-9]\d*$/.test(content) ? parsed(content) : content ? Number(content) : undefined),
});

const json = ({ value }) => ({
  node: el("textarea", { rows: 1 }, JSON.stringify(value, null, 2)),
  read: (content) => (content.trim() ? parsed(content) : undefined),
});

/** `tool` is the tool's entry in forms.json, if it has one. */
export function controlFor(name, value, shape, tool, zone) {
  const field = { name, value, zone, ours: tool?.times?.includes(name) };
  const type = value === undefined ? shape.type : Array.isArray(value) ? "array" : typeof value;
  if (name === tool?.files) return files(field);
  if (type === "boolean") return { node: el("input", { type: "checkbox", checked: value === true }) };
  if (type === "array" && (value?.length ? value.every(isEntry) : (shape.items?.type ?? (tool && "string")) === "string"))
    return list(field);
  if (type === "number" || type === "integer") return number(field);
  if (type !== "string") return json(field);
  const choices = shape.enum?.filter(isLine) ?? (tool && forms.choices[name] && Object.keys(forms.choices[name]));
  if (choices) return choice(field, choices, tool);
  if (DATE.test(value) && onClock(value) && (field.ours || !tool)) return day(field);
  if (field.ours || (!tool && TIME.test(value))) return time(field);
  const long = forms.long.includes(name) || (value && (!isLine(value) || value.length > 100));
  return { node: long ? el("textarea", { class: "long" }, value) : el("input", { value }) };
}
