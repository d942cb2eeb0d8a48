// Telling the server of questions that found no answer, if its owner has it keep them.
import { looksWhole } from "./question.js";

export class Unanswered {
  /** For how long the server keeps them: null if it does not, or has not said yet. */
  days = null;
  #call;
  #changed;
  #health = null;
  #sent = new Set();

  /** `call` is as in api.js, and `changed` is called once `days` is known. */
  constructor(call, changed) {
    this.#call = call;
    this.#changed = changed;
  }

  /** Gives the server's `/health`, which is asked for again only after a failure, or nothing. */
  learn() {
    this.#health ??= this.#call("health").then(
      (health) => {
        this.days = health.keeps_unanswered_days;
        this.#changed();
        return health;
      },
      () => {
        this.#health = null;
      },
    );
    return this.#health;
  }

  /** Takes a Lookup's state. There may be no time to wait for a result: the server searches too. */
  finished({ phase, question, result }) {
    const key = JSON.stringify(question);
    if (!this.days || phase === "empty" || result?.duplicate || this.#sent.has(key)) return;
    this.#sent.add(key);
    this.#send(question).catch(() => this.#sent.delete(key));
  }

  /** What is left in a field may well be half a question. */
  leaving(state) {
    if (state.finished || looksWhole(state.question)) this.finished(state);
  }

  async didNotHelp(question, match) {
    await this.#send({ ...question, unhelpful_id: match.id });
    this.#sent.add(JSON.stringify(question));
  }

  #send(body) {
    return this.#call("unanswered", { body, keepalive: true });
  }
}

/** The line that tells a visitor so. */
export function keptNotice(days, say, language) {
  const format = new Intl.NumberFormat(language, {
    style: "unit",
    unit: "day",
    unitDisplay: "long",
  });
  return days ? say("kept", { days: format.format(days) }) : "";
}
