// A form for a proposal's arguments, made from their values and the tool's schema.

import { el } from "./dom.js";
import { fieldName, say } from "./words.js";

const isLine = (value) => typeof value === "string" && !/[\r\n]/.test(value);

// An edited time goes back without its offset, so in the user's zone: another day may have another offset.
function isLocalTime(value) {
  const time = /^\d{4}-\d\d-\d\dT\d\d:\d\d:00[+-]\d\d:\d\d$/.test(value) && value.slice(0, 16);
  return time && Date.parse(time) === Date.parse(value);
}

// For each kind of value: its control, and how the control's content is read back if not as it is.
const KINDS = {
  flag: { control: (value) => el("input", { type: "checkbox", checked: value === true }) },
  choice: {
    control: (value, { enum: choices }) =>
      el(
        "select",
        {},
        [...new Set([value ?? "", ...choices])].map((choice) => el("option", { value: choice }, choice)),
      ),
    read: (content) => content || undefined,
  },
  line: { control: (value) => el("input", { value }) },
  time: { control: (value) => el("input", { type: "datetime-local", value: value.slice(0, 16), required: true }) },
  text: { control: (value) => el("textarea", { class: "long" }, value) },
  list: {
    control: (value) => el("textarea", { rows: 1 }, value?.join("\n")),
    read: (content) =>
      content
        .split("\n")
        .map((line) => line.trim())
        .filter(Boolean),
  },
  json: {
    control: (value) => el("textarea", { rows: 1 }, JSON.stringify(value, null, 2)),
    read: (content) => (content.trim() ? JSON.parse(content) : undefined),
  },
};

function kindOf(name, value, shape) {
  const type = value === undefined ? shape.type : Array.isArray(value) ? "array" : typeof value;
  if (type === "boolean") return "flag";
  if (type === "array")
    return (value?.length ? value.every(isLine) : (shape.items?.type ?? "string") === "string") ? "list" : "json";
  if (type !== "string") return "json";
  if (shape.enum) return "choice";
  if (isLocalTime(value)) return "time";
  return ["body", "notes"].includes(name) || (value && (!isLine(value) || value.length > 100)) ? "text" : "line";
}

/**
 * `edits` holds what was typed in each changed field, and is kept up to date.
 * `read()` gives the arguments, with every other field exactly as it came, or null after pointing out a mistake.
 */
export function argumentsForm(args, schema, edits) {
  const properties = schema?.properties ?? {};
  const fields = [...new Set([...Object.keys(args), ...Object.keys(properties)])].map((name) => {
    const property = properties[name] ?? {};
    const shape = property.anyOf?.[0] ?? property;
    const value = args[name] ?? property.default ?? undefined;
    const kind = kindOf(name, value, shape);
    const control = KINDS[kind].control(value, shape);
    const content = kind === "flag" ? "checked" : "value";
    const untouched = control[content];
    if (Object.hasOwn(edits, name)) control[content] = edits[name];
    if (kind === "list") control.placeholder = control.title = say("onePerLine");
    control.addEventListener("input", () => {
      control.setCustomValidity("");
      if (control[content] === untouched) delete edits[name];
      else edits[name] = control[content];
    });
    return { name, kind, control, row: el("label", { class: "field" }, el("span", {}, fieldName(name)), control) };
  });

  function read() {
    const edited = { ...args };
    for (const { name, kind, control } of fields.filter(({ name }) => Object.hasOwn(edits, name))) {
      try {
        edited[name] = KINDS[kind].read ? KINDS[kind].read(edits[name]) : edits[name];
      } catch {
        control.setCustomValidity(say("notJson"));
      }
      if (!control.validity.valid) {
        control.closest("details")?.setAttribute("open", "");
        control.reportValidity();
        return null;
      }
    }
    return edited;
  }

  const given = fields.filter(({ name }) => Object.hasOwn(args, name));
  const others = fields.filter((field) => !given.includes(field));
  const open = others.some(({ name }) => Object.hasOwn(edits, name));
  const more =
    others.length &&
    el(
      "details",
      { open },
      el("summary", {}, say("moreFields")),
      others.map(({ row }) => row),
    );
  return {
    node: el(
      "div",
      { class: "fields" },
      given.map(({ row }) => row),
      more,
    ),
    read,
  };
}
