// The messages of a thread, the text of a turn that is still running, and the view before the first message.

import { el } from "./dom.js";
import { markdown } from "./markdown.js";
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

function account(message, shown, show) {
  const { steps, seconds, model_calls: calls, tokens } = recordOf(message);
  const attributes = {
    "aria-current": message === shown && "true",
    "data-key": message.id,
    onclick: () => show(message),
  };
  return el(
    "footer",
    {},
    steps.length && el("button", attributes, say("steps", steps.length)),
    [say("seconds", seconds), say("calls", calls), tokens && say("tokens", tokens)].filter(Boolean).join(" · "),
  );
}

/** `shown` is the answer whose steps are in the timeline. */
export function messages(conversation, shown, show) {
  const { messages, live, loaded, pause, whole } = conversation;
  const last = messages.at(-1);
  const said = messages.map((message) => {
    if (message.type === "human") {
      return el("article", { class: "asked" }, el("h2", { class: "unseen" }, say("you")), textOf(message.content));
    }
    const onCards = message === last && (pause || live?.resumes || !loaded);
    return el(
      "article",
      { class: "answer", "data-failed": recordOf(message)?.failed },
      el("h2", { class: "unseen" }, say("answer")),
      markdown(onCards ? withoutProposals(message) : textOf(message.content)),
      recordOf(message) && account(message, shown, show),
    );
  });
  return [
    !whole &&
      el(
        "button",
        { class: "button earlier", "data-key": "earlier", onclick: () => conversation.loadEarlier() },
        say("earlier"),
      ),
    said,
    last?.type === "human" && !live && !pause && el("p", { class: "hint" }, say("unanswered")),
  ];
}

export function progress(live, hueOf) {
  const texts = [...live.texts].map(([id, text]) => {
    const member = live.byId.get(id)?.member;
    const caption = member && el("p", { class: "eyebrow tinted", "--hue": hueOf(member) }, named(member));
    return el("div", { class: "provisional" }, caption, markdown(text));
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
