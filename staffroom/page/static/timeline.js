// A turn's steps in order, with those that ran together side by side, and the details of one.

import { el, icon } from "./dom.js";
import { markdown } from "./markdown.js";
import { toolCall } from "./calls.js";
import { innermost } from "./turn.js";
import { named, say } from "./words.js";

const ARROWS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };

const endOf = (step) => step.at + (step.seconds ?? Infinity);
const outcome = ({ status, seconds }) =>
  [status !== "done" && say(status), seconds !== undefined && say("seconds", seconds)].filter(Boolean).join(" · ");

export const focusStep = () => document.querySelector("[role=tab][aria-selected=true]")?.focus();

function inWaves(steps) {
  const waves = [];
  for (const step of steps) {
    if (waves.at(-1)?.some((other) => step.at < endOf(other))) waves.at(-1).push(step);
    else waves.push([step]);
  }
  return waves;
}

function details(step, steps, hue) {
  const waitedFor = steps.filter((other) => step.after?.some((id) => `${other.step}/`.startsWith(`${id}/`)));
  const parts = {
    task: el("p", {}, step.task),
    after: waitedFor.length && el("p", {}, waitedFor.map(({ member }) => named(member)).join(", ")),
    tools: step.tools.length && el("ol", { class: "calls" }, step.tools.map(toolCall)),
    result: step.text && markdown(step.text),
  };
  return el(
    "div",
    {
      id: "step",
      class: "tinted",
      role: "tabpanel",
      "aria-labelledby": "step-name",
      tabindex: 0,
      "data-key": "step",
      "--hue": hue,
    },
    el("header", {}, el("h3", { id: "step-name" }, named(step.member)), el("small", {}, outcome(step))),
    el(
      "dl",
      {},
      Object.entries(parts).map(([key, part]) => part && [el("dt", {}, say(key)), el("dd", {}, part)]),
    ),
  );
}

/** With no `chosen` step it shows the first, or the newest while the turn runs. */
export function timeline(all, running, chosen, hueOf, choose) {
  const title = el("h2", { class: "eyebrow" }, say("timeline"));
  const steps = innermost(all).toSorted((one, other) => one.at - other.at);
  if (!steps.length) return [title, el("p", { class: "hint" }, say("noSteps"))];
  const place = steps.includes(chosen) ? steps.indexOf(chosen) : running ? steps.length - 1 : 0;
  const move = (by) => steps[place + by] && choose(steps[place + by]);

  function card(step, start, length) {
    const current = step === steps[place];
    const known = Number.isFinite(length) && length > 0;
    const attributes = {
      class: "card tinted",
      role: "tab",
      "aria-selected": String(current),
      "aria-controls": "step",
      tabindex: current ? 0 : -1,
      "data-key": current && "current",
      "data-state": step.status,
      "--hue": hueOf(step.member),
      "--from": known ? (step.at - start) / length : 0,
      "--share": known ? step.seconds / length : 1,
      onclick: () => {
        choose(step);
        focusStep();
      },
    };
    return el(
      "button",
      attributes,
      el("b", {}, named(step.member)),
      el("small", {}, outcome(step)),
      el("span", { class: "bar" }),
    );
  }

  function wave(together) {
    const start = together[0].at;
    const length = Math.max(...together.map(endOf)) - start;
    const note = together.length > 1 && el("small", { "aria-hidden": "true" }, say("together", together.length));
    return el(
      "div",
      { class: "wave" },
      note,
      together.map((step) => card(step, start, length)),
    );
  }

  function onkeydown(event) {
    const by = { ...ARROWS, Home: -place, End: steps.length - 1 - place }[event.key];
    if (by === undefined) return;
    event.preventDefault();
    move(by);
  }

  const stepper = (key, by, path) =>
    el(
      "button",
      {
        class: "quiet",
        "aria-label": say(key),
        "aria-disabled": String(!steps[place + by]),
        "data-key": key,
        onclick: () => move(by),
      },
      icon(path),
    );

  return [
    el(
      "header",
      {},
      title,
      stepper("previous", -1, "M10 3.5 5.5 8l4.5 4.5"),
      el("small", {}, say("position", place + 1, steps.length)),
      stepper("next", 1, "M6 3.5 10.5 8 6 12.5"),
    ),
    el("div", { class: "waves", role: "tablist", "aria-label": say("timeline"), onkeydown }, inWaves(steps).map(wave)),
    details(steps[place], steps, hueOf(steps[place].member)),
  ];
}
