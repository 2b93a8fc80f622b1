// One thread as the server has it, and the run that is going on in it. Nothing here draws.

import { events, get, post, tell } from "./api.js";
import { LiveTurn, recordOf, spoken } from "./turn.js";
import { say } from "./words.js";

const HISTORY_PAGE = 10;
const REJOIN_MS = 1000;

const freshId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export class Conversation {
  messages = [];
  /** Whether `messages` goes back to the thread's first. */
  whole = true;
  pause = null;
  live = null;
  trouble = "";
  #closed = new AbortController();
  #run = null;
  #historyBefore;

  /** `changed` is told what did: "text", "steps" or "thread". */
  constructor(id, assistant, changed) {
    this.id = id;
    this.assistant = assistant;
    this.loaded = !id;
    this.changed = (what = "thread") => this.#closed.signal.aborted || changed(what);
  }

  get #path() {
    return `threads/${this.id}`;
  }

  close() {
    this.#closed.abort();
  }

  open() {
    return this.#attempt(async () => {
      const { metadata } = await get(this.#path);
      this.assistant = metadata.assistant_id ?? this.assistant;
      await this.#follow(await this.#activeRun());
    });
  }

  /** Resolves to whether the message reached the thread. */
  async ask(text) {
    const message = { type: "human", content: text, id: freshId() };
    this.messages.push(message);
    await this.#start({ input: { messages: [message] } }, [...text].slice(0, 120).join(""));
    this.messages = this.messages.filter((other) => other !== message);
    this.changed();
    return this.messages.some(({ id }) => id === message.id);
  }

  /** The pause is named, so that a card left open in another tab cannot approve a later proposal. */
  decide(decisions) {
    return this.#start({ command: { resume: { [this.pause.id]: { decisions } } } });
  }

  async stop() {
    try {
      await tell("POST", `${this.#path}/runs/${(await this.#run).run_id}/cancel`);
    } catch (error) {
      if (error.status !== 404 && error.status !== 409) this.#failed(error); // Those mean that it has just ended.
    }
  }

  /** Each turn's first checkpoint holds the messages as they were before it. */
  async loadEarlier() {
    try {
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
    } catch (error) {
      this.#failed(error);
    }
  }

  #prepend(older, whole) {
    const overlap = older.findIndex(({ id }) => id === this.messages[0]?.id);
    if (overlap < 0) return;
    this.messages = [...older.slice(0, overlap), ...this.messages];
    this.whole ||= whole;
  }

  #start(given, title) {
    return this.#attempt(async () => {
      this.#run = this.#create(given, title);
      this.#goLive(given);
      const run = await this.#run;
      // Should the connection now break, the old cards must not come back to say that nothing was done.
      [this.pause, this.loaded] = [null, false];
      await this.#watch(run);
      await this.#follow(await this.#activeRun());
    });
  }

  async #create(given, title) {
    this.id ??= (await post("threads", { metadata: { title, assistant_id: this.assistant } })).thread_id;
    const run = await post(`${this.#path}/runs`, {
      ...given,
      assistant_id: this.assistant,
      stream_mode: ["messages-tuple", "custom"],
      stream_subgraphs: true,
      stream_resumable: true,
      multitask_strategy: "reject",
    });
    this.changed();
    return run;
  }

  #goLive({ command, input } = {}) {
    const asked = spoken(input?.messages).filter(({ id }) => id && !this.messages.some((other) => other.id === id));
    this.messages.push(...asked);
    this.live = new LiveTurn(Boolean(command), command ? recordOf(this.messages.at(-1))?.steps : []);
    this.changed();
  }

  /** Reads the thread, and again after each run that is found going on in it. */
  async #follow(run) {
    await this.#read();
    while (run && !this.#closed.signal.aborted) {
      const joined = (this.#run = run);
      this.#goLive(run.kwargs);
      await this.#watch(run);
      run = await this.#activeRun();
      if (run?.run_id === joined.run_id) await new Promise((resolve) => setTimeout(resolve, REJOIN_MS));
      await this.#read();
    }
  }

  async #activeRun() {
    const runs = await get(`${this.#path}/runs?limit=5`);
    return runs.findLast(({ status }) => status === "pending" || status === "running");
  }

  async #watch(run) {
    for await (const [kind, data] of events(`${this.#path}/runs/${run.run_id}/stream`, this.#closed.signal)) {
      if (kind === "error" && data.error !== "UserInterrupt")
        this.trouble = data.message || data.error || say("failed");
      const what = this.live.take(kind, data);
      if (what) this.changed(what);
    }
  }

  async #read() {
    const { values, interrupts, tasks } = await get(`${this.#path}/state`);
    const [shown, whole] = [this.messages, this.whole];
    this.messages = spoken(values?.messages);
    this.whole = !values?.summary;
    this.#prepend(shown, whole);
    this.pause = interrupts?.[0] ?? tasks.flatMap((task) => task.interrupts ?? [])[0] ?? null;
    this.loaded = true;
  }

  async #attempt(work) {
    this.trouble = "";
    try {
      await work();
    } catch (error) {
      this.trouble = error.status === 404 && !this.loaded ? say("gone") : error.message;
    }
    this.live = null;
    this.changed();
  }

  #failed(error) {
    this.trouble = error.message;
    this.changed();
  }
}
