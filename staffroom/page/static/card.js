// One proposal: what it would do, the user's choice, and the form or feedback that goes with that.

import { choiceName } from "./controls.js";
import { el, fill } from "./dom.js";
import { argumentsForm } from "./fields.js";
import { asFacts, markdown } from "./markdown.js";
import { named, say } from "./words.js";

const CHOICES = ["approve", "edit", "reject"];

function described({ name, description }) {
  const prose = markdown(description || `**${named(name)}**`);
  prose.querySelectorAll(":scope > ul").forEach(asFacts);
  for (const part of prose.children)
    part.classList.toggle("caution", part.matches("p") && part.textContent.startsWith("⚠"));
  prose.firstChild?.after(el("p", { class: "eyebrow" }, say("asProposed")));
  return prose;
}

/** A heading such as "Accept: Review" follows the edit of either half. */
function retitled(heading, { response, title }) {
  const [, verb, colon, subject] = heading.match(/^(.+?)(: |：)(.*)$/s) ?? [];
  return verb ? (response ? choiceName("response", response) : verb) + colon + (title ?? subject) : heading;
}

/** `draft` holds the choice as `type`, the form's `edits` and the feedback as `message`, and is kept up to date. */
export function card(request, review, draft, place, zone) {
  const form = argumentsForm(request, review.args_schema, draft.edits, zone);
  const prose = described(request);
  const heading = prose.querySelector(":scope > p:first-child > strong:only-child");
  const proposed = heading?.textContent;
  const feedback = el("textarea", { rows: 2, oninput: () => (draft.message = feedback.value) }, draft.message);
  const choice = (type) => {
    const attributes = { type: "radio", name: `decision-${place}`, checked: type === draft.type };
    return el("label", {}, el("input", { ...attributes, oninput: () => (draft.type = type) }), say(type));
  };
  const unused = el("p", { class: "caution", role: "status" }, say("editsUnused"));
  const node = el(
    "article",
    { class: "proposal", "data-whole-form": form.whole, oninput: show },
    prose,
    el(
      "div",
      { class: "choices", role: "radiogroup", "aria-label": say("decision", place + 1) },
      review.allowed_decisions.filter((type) => CHOICES.includes(type)).map(choice),
    ),
    form.node,
    el("label", { class: "feedback" }, say("feedback"), feedback),
  );

  const edited = () => (draft.type === "edit" ? form.fields.filter((field) => field.edited) : []);

  function show() {
    node.dataset.choice = draft.type;
    node.toggleAttribute("data-edited", edited().length > 0);
    if (draft.type === "approve" && form.fields.some((field) => field.edited)) node.append(unused);
    else unused.remove();
    if (heading) fill(heading, edited().length ? retitled(proposed, draft.edits) : proposed);
  }
  show();

  function decision() {
    if (draft.type === "reject") return { type: "reject", message: draft.message.trim() || undefined };
    if (draft.type === "approve") return { type: "approve" };
    const args = form.read();
    return args && { type: "edit", edited_action: { name: request.name, args } };
  }
  return { node, draft, edited, decision };
}
