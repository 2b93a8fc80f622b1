// A form for a proposal's arguments.

import { controlFor, fieldName, moved, onClock } from "./controls.js";
import { el } from "./dom.js";
import forms from "./forms.json" with { type: "json" };
import { say } from "./words.js";

let made = 0;

// Anybody's tool may have an argument called "constructor".
const own = (object, name) => (Object.hasOwn(object, name) ? object[name] : undefined);

class Field {
  #fault = el("p", { class: "fault", role: "alert" });

  constructor(name, { node, label, hint, read }, required, edits) {
    Object.assign(this, { name, node, required, edits, read: read ?? ((content) => content) });
    this.property = node.type === "checkbox" ? "checked" : "value";
    this.untouched = this.content;
    if (this.edited) Object.assign(node, { [this.property]: edits[name], indeterminate: false });
    node.id = `field-${++made}`;
    this.#fault.id = `${node.id}-fault`;
    node.setAttribute("aria-describedby", `${node.id}-hint ${this.#fault.id}`);
    node.addEventListener("input", () => this.note());
    const words = label || fieldName(name);
    this.row = el(
      "div",
      { class: "field" },
      node.type === "checkbox"
        ? el("label", { class: "tick" }, node, words)
        : [el("label", { for: node.id }, words), node],
      hint && el("small", { id: `${node.id}-hint` }, hint),
    );
  }

  get content() {
    return this.node.indeterminate ? null : this.node[this.property];
  }

  get edited() {
    return Object.hasOwn(this.edits, this.name);
  }

  note() {
    if (this.content === this.untouched) delete this.edits[this.name];
    else this.edits[this.name] = this.content;
    this.#fault.remove();
    this.node.ariaInvalid = null;
  }

  /** What is wrong with the content by itself, if anything. */
  mistake() {
    if (!this.node.validity.valid) return say(this.node.type === "number" ? "notNumber" : "unfinishedTime");
    if (!this.edited) return;
    if (this.required && !String(this.content).trim()) return say("empty");
    try {
      this.read(this.content);
    } catch {
      return say("notJson");
    }
  }

  blame(message, focus = true) {
    this.#fault.textContent = message;
    this.row.append(this.#fault);
    this.node.ariaInvalid = "true";
    this.row.closest("details")?.setAttribute("open", "");
    if (!focus) return;
    this.node.focus({ preventScroll: true });
    this.#fault.scrollIntoView({ block: "center" });
  }
}

function showAsUnchanged(node) {
  if (node.type === "checkbox") node.indeterminate = true;
  else node.placeholder ||= say("unchanged");
}

/** The end moves with the start, so that the length is kept. */
function keepLength(start, end) {
  let length = onClock(end.content) - onClock(start.content);
  end.node.addEventListener("input", () => (length = onClock(end.content) - onClock(start.content)));
  start.node.addEventListener("input", () => {
    if (!start.content || !start.node.validity.valid || !(length >= 0)) return;
    end.node.value = moved(start.content, length);
    end.note();
  });
}

/**
 * `edits` holds what was typed in each changed field, and is kept up to date.
 * `read()` gives the arguments, with every other field exactly as it came, or null after pointing out a mistake.
 */
export function argumentsForm({ name: toolName, args }, schema, edits, zone) {
  const [tool, properties] = [schema?.["x-wrapped"] ? undefined : own(forms.tools, toolName), schema?.properties ?? {}];
  const fields = [...new Set([...Object.keys(args), ...Object.keys(properties)])]
    .filter((name) => !tool?.hidden.includes(name) && (name !== tool?.files || args[name]?.length))
    .map((name) => {
      const property = own(properties, name) ?? {};
      const value = own(args, name) ?? property.default ?? undefined;
      const control = controlFor(name, value, property.anyOf?.[0] ?? property, tool, args.zone || zone);
      if (schema?.["x-wrapped"]) control.label = name;
      if (tool?.partial && value === undefined) showAsUnchanged(control.node);
      const needed = tool && value && ["title", "start", "end"].includes(name);
      return new Field(name, control, needed || schema?.required?.includes(name), edits);
    });
  const [start, end] = ["start", "end"].map((name) =>
    fields.find((field) => field.name === name && tool && field.node.type.startsWith("date")),
  );
  if (start && end) keepLength(start, end);

  function endsEarly() {
    if (!start?.content || !end.content || !(start.edited || end.edited)) return false;
    return end.content < start.content || (end.content === start.content && end.node.type !== "date");
  }

  function read() {
    for (const field of fields) {
      const mistake = field.mistake() ?? (field === end && endsEarly() && say("endsEarly"));
      if (mistake) return field.blame(mistake) ?? null;
    }
    // The calendar moves an end that comes back letter for letter, so one that is meant to stay is written anew.
    const changes = fields
      .filter((field) => field.edited || (field === end && start?.edited && end.content))
      .map((field) => [field.name, field.read(field.content)]);
    return { ...args, ...Object.fromEntries(changes) };
  }

  const given = fields.filter(({ name }) => Object.hasOwn(args, name));
  const others = fields.filter((field) => !given.includes(field));
  const rows = (some) => some.map(({ row }) => row);
  const open = others.some(({ edited }) => edited);
  const more = others.length && el("details", { open }, el("summary", {}, say("moreFields")), rows(others));
  return { node: el("div", { class: "fields" }, rows(given), more), fields, whole: tool?.whole, read };
}
