// One thread as the server has it, and the run that is going on in it. Nothing here draws.

import { events, get, post, tell, usersZone } from "./api.js";
import { keep, kept } from "./kept.js";
import { LiveTurn, recordOf, spoken, stoppedTurn } from "./turn.js";
import { say } from "./words.js";

const HISTORY_PAGE = 10;
const REJOIN_MS = 500;

const freshId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
const isActive = ({ status }) => status === "pending" || status === "running";

export class Conversation {
  messages = [];
  /** Whether `messages` goes back to the thread's first. */
  whole = true;
  pause = null;
  zone;
  live = null;
  /** What the last turn had done, if it ended with no answer. */
  stopped = null;
  trouble = "";
  #closed = new AbortController();
  #queue = Promise.resolve();
  /** The runs as they were when the thread was last read. */
  #runs;
  /** The id of the run whose events are coming in. */
  #watched;
  #lastWatched;
  #historyBefore;

  /** `changed` is told what did: "text", "steps" or "thread". `returned` is given a message that never arrived. */
  constructor(id, assistant, changed, returned) {
    Object.assign(this, { id, assistant, returned, loaded: !id });
    this.changed = (what = "thread") => this.#closed.signal.aborted || changed(what);
  }

  get #path() {
    return `threads/${this.id}`;
  }

  close() {
    this.#closed.abort();
  }

  /** Catches up with whatever has happened to the thread, here or anywhere else. */
  refresh() {
    return this.#inOrder(() => this.#catchUp());
  }

  /** `shown` is the pause on the screen. Like `decide`, it resolves to whether the server may have got it. */
  ask(text, shown) {
    return this.#start({ input: { messages: [{ type: "human", content: text, id: freshId() }] } }, shown);
  }

  /** The pause is named, so that a decision cannot land on a later proposal. */
  decide(decisions, shown) {
    return this.#start({ command: { resume: { [shown.id]: { decisions } } } }, shown);
  }

  stop() {
    return this.#inOrder(async () => {
      const runs = await get(`${this.#path}/runs?limit=5`);
      for (const { run_id: id } of runs.filter(isActive))
        await tell("POST", `${this.#path}/runs/${id}/cancel`).catch((error) => {
          if (error.status !== 404 && error.status !== 409) throw error; // Those mean that it has just ended.
        });
    });
  }

  /** Each turn's first checkpoint holds the messages as they were before it. */
  loadEarlier() {
    return this.#inOrder(async () => {
      for (const shown = this.messages.length; !this.whole && this.messages.length === shown;) {
        const query = { limit: HISTORY_PAGE, metadata: { source: "input" }, before: this.#historyBefore };
        const states = await post(`${this.#path}/history`, query);
        for (const { values, checkpoint } of states) {
          this.#prepend(spoken(values.messages), !values.summary);
          this.#historyBefore = { configurable: { checkpoint_id: checkpoint.checkpoint_id } };
        }
        this.whole ||= states.length < HISTORY_PAGE;
      }
      this.changed();
    });
  }

  #prepend(older, whole) {
    const overlap = older.findIndex(({ id }) => id === this.messages[0]?.id);
    if (overlap < 0) return;
    this.messages = [...older.slice(0, overlap), ...this.messages];
    this.whole ||= whole;
  }

  /** One piece of work at a time, so that an old reading never replaces a newer one. */
  #inOrder(work) {
    return (this.#queue = this.#queue.then(work).catch((error) => {
      if (error.status === 404)
        Object.assign(this, { loaded: false, messages: [], pause: null, live: null, stopped: null });
      this.#tell(error.status === 404 ? say("gone") : error.message);
      this.#runs = undefined;
    }));
  }

  #tell(trouble) {
    if (trouble === this.trouble) return;
    this.trouble = trouble;
    this.changed();
  }

  #start(given, shown) {
    const [message] = given.input?.messages ?? [];
    return this.#inOrder(async () => {
      this.#tell("");
      // A typed yes approves whatever waits, so nothing is sent past a proposal that has not been on this screen.
      this.#runs = undefined;
      await this.#catchUp();
      if (this.live || (this.pause !== shown && (this.pause || !message))) return this.#tell(say("overtaken"));
      const metadata = message && { title: [...message.content].slice(0, 120).join(""), assistant_id: this.assistant };
      this.id ??= (await post("threads", { metadata })).thread_id;
      this.#goLive(given);
      this.#runs = undefined;
      keep("sent", this.id, message ?? { pause: shown.id });
      try {
        const run = await post(`${this.#path}/runs`, {
          ...given,
          assistant_id: this.assistant,
          stream_mode: ["messages-tuple", "custom"],
          stream_subgraphs: true,
          stream_resumable: true,
          multitask_strategy: "reject",
        });
        if (!message) keep("sent", this.id);
        this.#watch(run);
        return true;
      } catch (error) {
        this.#tell(error.status === 409 ? say("overtaken") : error.message);
        if (!error.offline) keep("sent", this.id);
        this.refresh();
        // The request may have arrived though its answer did not. The next reading of the thread will tell.
        return Boolean(error.offline);
      }
    });
  }

  #goLive({ command, input } = {}) {
    const asked = spoken(input?.messages).filter(({ id }) => id && !this.messages.some((other) => other.id === id));
    this.messages.push(...asked);
    this.live = new LiveTurn(Boolean(command), command ? recordOf(this.messages.at(-1))?.steps : []);
    this.changed();
  }

  async #catchUp() {
    if (!this.id) return this.#reached();
    const runs = await get(`${this.#path}/runs?limit=5`);
    const run = runs.findLast(isActive);
    if (run && run.run_id === this.#watched) return this.#reached();
    const standing = JSON.stringify(runs.map((each) => [each.run_id, each.status, each.updated_at]));
    if (!run && standing === this.#runs) return;
    await this.#read(Boolean(run));
    this.#reached();
    [this.#runs, this.#watched, this.live] = [standing, undefined, null];
    if (run) {
      this.#goLive(run.kwargs);
      this.#watch(run);
    } else this.#checkDelivery();
    this.changed();
  }

  #reached() {
    if (this.trouble === say("offline")) this.#tell("");
  }

  #checkDelivery() {
    const sent = kept("sent", this.id);
    if (!sent || this.#closed.signal.aborted) return;
    keep("sent", this.id);
    if (sent.content && !this.messages.some(({ id }) => id === sent.id)) this.returned(sent.content);
    else if (sent.pause && sent.pause === this.pause?.id && !this.pause.value.error) this.#tell(say("undelivered"));
  }

  async #watch({ run_id: id }) {
    const { live } = this;
    const wait = id === this.#lastWatched ? REJOIN_MS : 0;
    this.#watched = this.#lastWatched = id;
    try {
      for await (const [kind, data] of events(`${this.#path}/runs/${id}/stream`, this.#closed.signal)) {
        if (kind === "error" && data.error !== "UserInterrupt") this.#tell(data.message || data.error || say("failed"));
        const what = live.take(kind, data);
        if (what) this.changed(what);
      }
    } catch {
      // However the stream ends, the thread is read next, and that says what is wrong.
    }
    if (this.#watched !== id) return;
    this.#watched = undefined;
    setTimeout(() => this.refresh(), wait);
  }

  async #read(running) {
    if (!this.loaded) this.assistant = (await get(this.#path)).metadata.assistant_id ?? this.assistant;
    const { values, interrupts, tasks } = await get(`${this.#path}/state`);
    const pause = interrupts?.[0] ?? tasks.flatMap((task) => task.interrupts ?? [])[0] ?? null;
    const messages = spoken(values?.messages);
    const cutShort = !running && !pause && messages.at(-1)?.type === "human";
    this.stopped = cutShort ? stoppedTurn(await get(`${this.#path}/state?subgraphs=true`)) : null;
    if (JSON.stringify(pause) !== JSON.stringify(this.pause)) {
      if (pause) this.zone = await usersZone();
      this.pause = pause;
    }
    const [shown, whole] = [this.messages, this.whole];
    this.messages = messages;
    this.whole = !values?.summary;
    this.#prepend(shown, whole);
    this.loaded = true;
  }
}
