// Searching while someone types. The state is always that of the text as it now stands.
import { continues, hasWords, isSame, looksWhole, questionOf } from "./question.js";

const PAUSE_MS = 200;
const PROMPT_MS = 500;
const SLOW_MS = 3000;
const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 30_000;

/**
 * `state.phase` is one of:
 *   empty    there is nothing to search for
 *   typing   a reply is expected at once; `offered` may be that of a few letters ago
 *   waiting  it has not come
 *   slow     it is overdue
 *   failed   it will be asked for again
 *   refused  asking again would not help
 *   found    `result` is the server's for this question, and `offered` the matches to show
 * `state.finished` is whether the visitor has said that the question is complete.
 */
export class Lookup {
  state = { phase: "empty", question: questionOf(""), finished: false, result: null, offered: [] };
  #search;
  #changed;
  #attempt = new AbortController();

  /** `search(question, signal)` gives a promise of a result, and `changed` is told each state. */
  constructor(search, changed) {
    this.#search = search;
    this.#changed = changed;
    addEventListener("online", () => this.state.phase === "failed" && this.retry());
  }

  type(question) {
    if (isSame(question, this.state.question)) return;
    this.#startOver();
    const phase = hasWords(question) ? "typing" : "empty";
    // Or the suggestions would blink at each letter.
    const keep = phase === "typing" && continues(question, this.state.question);
    const offered = keep ? this.state.offered : [];
    this.#set({ phase, question, finished: false, result: null, offered });
    if (phase === "typing") this.#after(PAUSE_MS, () => this.#ask());
  }

  finish() {
    this.#set({ finished: true });
    if (["failed", "refused"].includes(this.state.phase)) this.retry();
    else if (this.state.phase === "typing") this.#ask(); // there is no pause left to wait for
  }

  retry() {
    this.#set({ phase: "waiting" });
    this.#ask();
  }

  async #ask(failures = 0) {
    const signal = this.#startOver();
    // After a failure, its message stands until there is a reply.
    if (!failures) {
      this.#after(PROMPT_MS, () => this.#set({ phase: "waiting", offered: [] }));
      this.#after(SLOW_MS, () => this.#set({ phase: "slow" }));
    }
    const { result, error } = await this.#search(this.state.question, signal).then(
      (result) => ({ result }),
      (error) => ({ error }),
    );
    if (signal.aborted) return;
    this.#startOver();
    if (result) {
      const offered = result.matches.filter((match) => match.offered);
      this.#set({ phase: "found", result, offered });
      return;
    }
    console.warn(`qindex: ${error.message}`);
    this.#set({ phase: error.transient ? "failed" : "refused", offered: [] });
    const delay = Math.min(FIRST_RETRY_MS * 2 ** failures, LONGEST_RETRY_MS);
    if (error.transient) this.#after(delay, () => this.#ask(failures + 1));
  }

  /** Drops the request and the timers that are under way. */
  #startOver() {
    this.#attempt.abort();
    this.#attempt = new AbortController();
    return this.#attempt.signal;
  }

  #after(delay, action) {
    const timer = setTimeout(action, delay);
    this.#attempt.signal.addEventListener("abort", () => clearTimeout(timer));
  }

  #set(changes) {
    this.state = { ...this.state, ...changes };
    this.#changed(this.state);
  }
}

/** The name of the phrase that sums a state up. Half a question gets no verdict. */
export function summaryOf({ phase, question, finished, result, offered }) {
  if (phase === "typing") return offered.length ? "similar" : "waiting";
  if (phase !== "found") return phase;
  if (!finished && !looksWhole(question)) return offered.length ? "similar" : "nothingYet";
  if (!offered.length) return "new";
  if (offered[0].doubtful) return "perhaps";
  return result.duplicate ? "asked" : "related";
}
