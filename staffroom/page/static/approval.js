// The cards of a pause. What the user has chosen and typed is kept for the tab, so it survives a reload.

import { card } from "./card.js";
import { fieldName } from "./controls.js";
import { copyButton } from "./copy.js";
import { el } from "./dom.js";
import { keep, kept } from "./kept.js";
import { say } from "./words.js";

const TALLIES = { approve: "toApprove", edit: "toEdit", reject: "toReject" };

const isChanged = ({ type, edits, message }) => type === "reject" || Object.keys(edits).length > 0 || Boolean(message);

// By what is proposed, not by pause: a refused edit comes back as a new pause, and must not be lost.
const keysOf = (pause) =>
  (pause?.value?.action_requests ?? []).map(({ name, args }, place) => JSON.stringify([place, name, args]));

/** Notes that this tab has answered the cards. */
export const handOver = (thread) => keep("cards", thread, { ...kept("cards", thread), answered: true });

/** Says so if cards that were changed here have been answered somewhere else, and keeps what was typed on them. */
export function unusedChanges(thread, pause) {
  const { drafts = {}, answered } = kept("cards", thread) ?? {};
  const waiting = keysOf(pause);
  const gone = Object.keys(drafts).filter((key) => !waiting.includes(key));
  const unused = [...(kept("unused", thread) ?? []), ...(answered ? [] : gone.map((key) => drafts[key]))].filter(
    isChanged,
  );
  for (const key of gone) delete drafts[key];
  keep("cards", thread, { drafts });
  keep("unused", thread, unused);
  if (!unused.length) return null;

  const typed = unused
    .flatMap(({ edits, message }) => [...Object.entries(edits), ["", message]])
    .filter(([, text]) => text && typeof text === "string")
    .map(([name, text]) => [
      name && el("p", { class: "hint" }, fieldName(name)),
      el("div", { class: "block letter" }, el("pre", {}, text), copyButton(text)),
    ]);
  function dismiss() {
    keep("unused", thread);
    node.remove();
  }
  const node = el(
    "div",
    {},
    el("p", { class: "caution", role: "alert" }, say("unused")),
    el("div", { class: "prose" }, typed),
    el("button", { class: "button", onclick: dismiss }, say("dismiss")),
  );
  return node;
}

/** A reason comes with no field, so it goes to the edited one that it quotes or labels, or to the only one. */
function faultyField(error, cards) {
  const edited = cards.flatMap((each) => each.edited());
  const said = error.replaceAll("\\", "");
  const quoted = ({ content }) => `${content}`.split(/[\n,;，；、]/).filter((entry) => said.includes(entry.trim()));
  const label = ({ name, content }) => (content === "" && said.includes(`“${fieldName(name)}”`) ? [name] : []);
  const longest = (field) => Math.max(0, ...[...quoted(field), ...label(field)].map((entry) => entry.trim().length));
  const [best] = edited.toSorted((one, other) => longest(other) - longest(one));
  return best && (edited.length === 1 || longest(best) > 1) ? best : null;
}

/** `decide` is given the decisions and the pause. `showFault(focus)` is for once the node is on the page. */
export function approval({ id: thread, pause, zone }, decide) {
  const { action_requests: requests, review_configs: reviews, error } = pause.value ?? {};
  if (!requests) {
    const node = el("div", { class: "hint" }, say("unknownPause"), el("pre", {}, JSON.stringify(pause.value, null, 2)));
    return { node, pause, changed: () => false, showFault() {} };
  }

  const drafts = kept("cards", thread)?.drafts ?? {};
  const cards = keysOf(pause).map((key, place) => {
    const review = reviews.find(({ action_name: name }) => name === requests[place].name);
    drafts[key] ??= { type: review.allowed_decisions[0], edits: {}, message: "" };
    return card(requests[place], review, drafts[key], place, zone);
  });

  const tally = el("small", { id: "tally" });
  function note() {
    keep("cards", thread, { drafts });
    tally.textContent = Object.entries(TALLIES)
      .map(([type, key]) => [key, cards.filter(({ draft }) => draft.type === type).length])
      .filter(([, count]) => count)
      .map((entry) => say(...entry))
      .join(" · ");
  }
  note();

  let deciding = false;
  function confirm() {
    // From the last card to the first, so that the focus ends on the first mistake.
    const decisions = cards
      .toReversed()
      .map(({ decision }) => decision())
      .reverse();
    if (deciding || !node.isConnected || !decisions.every(Boolean)) return false;
    deciding = true;
    decide(decisions, pause).then((taken) => {
      if (taken) handOver(thread);
      deciding = false;
    });
    return true;
  }

  function showFault(focus) {
    const field = error && faultyField(error, cards);
    if (field) return field.blame(error, focus);
    if (!error) return;
    const fault = el("p", { class: "fault", role: "alert", tabindex: -1 }, error);
    node.lastChild.before(fault);
    if (!focus) return;
    fault.focus();
    node.lastChild.scrollIntoView({ block: "nearest" });
  }

  // The second click of two may land on the Confirm of a pause that has only just come.
  let aimed = false;
  const onclick = ({ detail }) => (aimed ||= detail < 2) && confirm();
  // Not a <form>: Enter in a field must never send a mail.
  const node = el(
    "section",
    { class: "approval", "aria-labelledby": "approval-title", oninput: note },
    el("header", {}, el("h2", { id: "approval-title" }, say("waiting")), el("small", {}, say("nothingYet"))),
    cards.map((each) => each.node),
    el(
      "footer",
      {},
      tally,
      el("button", { class: "button primary", "aria-describedby": "tally", onclick }, say("confirm")),
    ),
  );
  const changed = () => cards.some(({ draft }) => isChanged(draft));
  return { node, pause, changed, tally: () => tally.textContent, confirm, showFault };
}
