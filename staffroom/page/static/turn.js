// What a turn is made of: the messages that count as chat, and the steps of a run that is still going.

import { say } from "./words.js";

export const recordOf = (message) => message?.response_metadata?.staffroom;

export const textOf = (content) =>
  Array.isArray(content)
    ? content.map((part) => (typeof part === "string" ? part : (part.text ?? ""))).join("")
    : (content ?? "");

export const spoken = (messages = []) =>
  messages.filter(
    ({ type, tool_calls: calls, response_metadata: marks }) =>
      (type === "human" || (type === "ai" && !calls?.length)) && !marks?.step,
  );

/** An answer without the proposals at its end. The server counts code points, and JavaScript's strings do not. */
export const withoutProposals = (message) =>
  [...textOf(message.content)].slice(0, recordOf(message)?.waiting_from).join("");

export class LiveTurn {
  /** A run that resumes a pause goes on from the steps made before it. */
  constructor(resumes, earlier = []) {
    this.resumes = resumes;
    this.byId = new Map(earlier.map((step) => [step.step, step]));
    this.texts = new Map();
  }

  get steps() {
    return [...this.byId.values()];
  }

  /** Returns what the event changed: "text", "steps" or nothing. */
  take(kind, data) {
    if (kind === "messages" && data[0].type === "AIMessageChunk" && data[1].step) {
      this.texts.set(data[1].step, (this.texts.get(data[1].step) ?? "") + textOf(data[0].content));
      return "text";
    }
    if (kind !== "custom") return;
    const { type, ...event } = data ?? {};
    const step = this.byId.get(event.step);
    if (type === "withdraw") this.texts.delete(event.step);
    // A team passes its step on under the same id, and only the first handoff says what it waited for.
    else if (type === "handoff")
      this.byId.set(event.step, { ...event, after: (step ?? event).after, status: "working", tools: [] });
    else if (type === "tool" && step) step.tools.push(event);
    else if (type === "result" && step?.member === event.member) Object.assign(step, event);
    else return;
    return "steps";
  }
}

/** A team that made a plan of its own is shown by that plan's steps. */
export const innermost = (steps) =>
  steps.filter(({ step }) => !steps.some((other) => other.step.startsWith(`${step}/`)));

/** What a turn that ended with no answer had done: the `texts` of its finished steps, and all its `steps`. */
export function stoppedTurn({ values: { turn, reports = [] }, tasks }) {
  // A team that was at work on a plan of its own has reported nothing yet.
  const teams = tasks
    .filter(({ result, state }) => !result && state?.values?.turn)
    .map(({ state }) => stoppedTurn(state));
  const [planned, byStep] = [turn?.steps ?? [], Map.groupBy(reports, ({ step }) => step)];
  const done = planned.filter(({ id }) => byStep.get(id)?.at(-1).status === "done");
  const used = new Set(done.flatMap(({ after }) => after));
  const texts = done.flatMap(({ id, hide }) => {
    const { text, unchecked = [], doubts = [] } = byStep.get(id).at(-1);
    const mark = unchecked.length + doubts.length > 0 && say("unchecked");
    return [...byStep.get(id).flatMap(({ made = [] }) => made), ...(hide && used.has(id) ? [] : [text, mark])];
  });
  const steps = [...reports.flatMap(({ timeline }) => timeline), ...teams.flatMap((team) => team.steps)];
  const at = Number.MAX_SAFE_INTEGER;
  for (const { id, member, task, title, after } of planned)
    if (!byStep.has(id) && !steps.some(({ step }) => step === id))
      steps.push({ step: id, member, task: title ?? task, after, at, status: "stopped", tools: [] });
  return { texts: [...texts.filter(Boolean), ...teams.flatMap((team) => team.texts)], steps };
}
