// The messages of a thread, the text of a turn that is still running, and the view before the first message.

import { copyButton } from "./copy.js";
import { el } from "./dom.js";
import { markdown, readable, unlinked } from "./markdown.js";
import { innermost, recordOf, textOf, withoutProposals } from "./turn.js";
import { named, say } from "./words.js";

export function welcome(assistant, ask) {
  const lines = (assistant?.description ?? "").split("\n");
  const examples = lines.filter((line) => line.startsWith("- ")).map((line) => line.slice(2).trim());
  return el(
    "div",
    { class: "welcome" },
    el("h2", {}, say("welcome")),
    el(
      "p",
      {},
      lines
        .filter((line) => !line.startsWith("- "))
        .join("\n")
        .trim(),
    ),
    examples.length &&
      el(
        "ul",
        {},
        examples.map((text) => el("li", {}, el("button", { onclick: () => ask(text) }, text))),
      ),
  );
}

/** `show` puts the steps in the timeline, and `current` says that they are there. */
function answer({ id, text, record, current, show }, ...notes) {
  const { steps = [], seconds, model_calls: calls, tokens, failed } = record ?? {};
  const figures = seconds === undefined ? [] : [say("seconds", seconds), say("calls", calls)];
  const attributes = { class: "steps", "aria-current": current && "true", "data-key": id, onclick: () => show(id) };
  return el(
    "article",
    { class: "answer", "data-failed": failed },
    el("h2", { class: "unseen" }, say("answer")),
    markdown(text),
    notes,
    el(
      "footer",
      {},
      steps.length && el("button", attributes, say("steps", steps.length)),
      [...figures, tokens && say("tokens", tokens)].filter(Boolean).join(" · "),
      text.trim() && copyButton(readable(text)),
    ),
  );
}

function stoppedAnswer({ texts, steps }, current, show, ask) {
  const note = el(
    "p",
    { class: "stopped" },
    say(texts.length ? "stoppedEarly" : "unanswered"),
    el("button", { class: "button", "data-key": "go-on", onclick: () => ask(say("goOn")) }, say("goOn")),
  );
  return texts.length ? answer({ text: texts.join("\n\n"), record: { steps }, current, show }, note) : note;
}

/** `shown` is the message whose steps are in the timeline. */
export function messages(conversation, shown, show, ask) {
  const { messages, live, pause, stopped, whole } = conversation;
  const last = messages.at(-1);
  const said = messages.map((message) => {
    if (message.type === "human") {
      return el("article", { class: "asked" }, el("h2", { class: "unseen" }, say("you")), textOf(message.content));
    }
    const onCards = message === last && (pause || live?.resumes);
    const text = onCards ? withoutProposals(message) : textOf(message.content);
    return answer({ id: message.id, text, record: recordOf(message), current: message === shown, show });
  });
  return [
    !whole &&
      el(
        "button",
        { class: "button earlier", "data-key": "earlier", onclick: () => conversation.loadEarlier() },
        say("earlier"),
      ),
    said,
    stopped && !live && stoppedAnswer(stopped, shown === last, show, ask),
  ];
}

export function progress(live, hueOf) {
  const texts = [...live.texts].map(([id, text]) => {
    const member = live.byId.get(id)?.member;
    const caption = member && el("p", { class: "eyebrow tinted", "--hue": hueOf(member) }, named(member));
    return el("div", { class: "provisional" }, caption, unlinked(text));
  });
  const busy = innermost(live.steps)
    .filter(({ status }) => status === "working")
    .map(({ member, tools }) =>
      el(
        "li",
        { class: "tinted", "--hue": hueOf(member) },
        named(member),
        tools.length && el("code", {}, tools.at(-1).name),
      ),
    );
  return [
    texts,
    el(
      "ul",
      { class: "busy" },
      busy.length ? busy : el("li", { class: "tinted" }, say(live.resumes ? "acting" : "planning")),
    ),
  ];
}
