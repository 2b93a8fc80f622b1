// The cards of a pause. What the user has chosen and typed is kept for the tab, so it survives a reload.

import { el } from "./dom.js";
import { argumentsForm } from "./fields.js";
import { markdown } from "./markdown.js";
import { named, say } from "./words.js";

const TALLIES = { approve: "toApprove", edit: "toEdit", reject: "toReject" };

const storageKey = (thread) => `decisions:${thread}`;
export const forgetDecisions = (thread) => sessionStorage.removeItem(storageKey(thread));

/** Sets "To: Ana" as a label and its value, and marks a caution. */
function described({ name, description }) {
  const prose = markdown(description ?? `**${named(name)}**`);
  for (const line of prose.querySelectorAll(":scope > ul > li > p:only-child")) {
    const label = line.firstChild?.data?.match(/^[^:：]{1,16}(: |：)/)?.[0];
    if (!label) continue;
    line.firstChild.deleteData(0, label.length);
    line.replaceWith(el("span", {}, label.replace(/[:：] ?$/, "")), " ", el("p", {}, [...line.childNodes]));
  }
  for (const part of prose.children)
    part.classList.toggle("caution", part.matches("p") && part.textContent.startsWith("⚠"));
  return prose;
}

function card(request, review, draft, place) {
  const form = argumentsForm(request.args, review.args_schema, draft.edits);
  const feedback = el("textarea", { rows: 2, oninput: () => (draft.message = feedback.value) }, draft.message);
  const choice = (type) => {
    const oninput = () => (node.dataset.choice = draft.type = type);
    return el(
      "label",
      {},
      el("input", { type: "radio", name: `decision-${place}`, checked: type === draft.type, oninput }),
      say(type),
    );
  };
  const node = el(
    "article",
    { class: "proposal", "data-choice": draft.type },
    described(request),
    el(
      "div",
      { class: "choices", role: "radiogroup", "aria-label": say("decision", place + 1) },
      review.allowed_decisions.filter((type) => type in TALLIES).map(choice),
    ),
    form.node,
    el("label", { class: "feedback" }, say("feedback"), feedback),
  );

  function decision() {
    if (draft.type === "reject") return { type: "reject", message: draft.message.trim() || undefined };
    if (draft.type === "approve") return { type: "approve" };
    const args = form.read();
    return args && { type: "edit", edited_action: { name: request.name, args } };
  }
  return { node, draft, decision };
}

export function approval(thread, pause, decide) {
  const { action_requests: requests, review_configs: reviews, error } = pause.value ?? {};
  if (!requests)
    return el("div", { class: "hint" }, say("unknownPause"), el("pre", {}, JSON.stringify(pause.value, null, 2)));

  // Kept by what is proposed, not by pause: a refused edit comes back as a new pause, and must not be lost.
  const kept = JSON.parse(sessionStorage.getItem(storageKey(thread))) ?? {};
  const drafts = {};
  const cards = requests.map((request, place) => {
    const review = reviews.find(({ action_name: name }) => name === request.name);
    const key = JSON.stringify([place, request.name, request.args]);
    drafts[key] = kept[key] ?? { type: review.allowed_decisions[0], edits: {}, message: "" };
    return card(request, review, drafts[key], place);
  });

  const tally = el("small", { id: "tally" });
  function keep() {
    sessionStorage.setItem(storageKey(thread), JSON.stringify(drafts));
    const counts = Object.entries(TALLIES).map(([type, key]) => [
      key,
      cards.filter(({ draft }) => draft.type === type).length,
    ]);
    tally.textContent = counts
      .filter(([, count]) => count)
      .map((entry) => say(...entry))
      .join(" · ");
  }
  keep();

  function confirm() {
    const decisions = cards.map(({ decision }) => decision());
    if (decisions.every(Boolean)) decide(decisions);
  }

  // Not a <form>: Enter in a field must never send a mail.
  return el(
    "section",
    { class: "approval", "aria-labelledby": "approval-title", oninput: keep },
    el("header", {}, el("h2", { id: "approval-title" }, say("waiting")), el("small", {}, say("nothingYet"))),
    error && el("p", { class: "caution", role: "alert" }, error),
    cards.map(({ node }) => node),
    el(
      "footer",
      {},
      tally,
      el("button", { class: "button primary", "aria-describedby": "tally", onclick: confirm }, say("confirm")),
    ),
  );
}
