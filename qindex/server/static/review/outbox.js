// Changes on their way to the server, in order. Each is safe to send twice, so none is given up.
import { callWithToken } from "../shared/sign-in.js";
import { recall, remember } from "../shared/storage.js";

const SLOW_MS = 2000;
const RETRY_MS = 3000;

export class Outbox {
  /** null, "slow" or "failed", while a change waits. */
  trouble = null;
  #waiting = JSON.parse(recall("outbox") ?? "[]"); // what a reload cut short
  #sending = false;
  #retry;
  #changed;
  #settled;

  /** `settled(request, reply, error)` hears of each that the server has taken, or refused. */
  constructor({ changed, settled }) {
    this.#changed = changed;
    this.#settled = settled;
  }

  get size() {
    return this.#waiting.length;
  }

  has({ path }) {
    return this.#waiting.some((request) => request.path === path);
  }

  /** A request is `{ method, path, query, body }`. */
  add(request) {
    this.#keep([...this.#waiting, request]);
    this.send();
  }

  async send() {
    if (this.#sending || !this.size) return;
    clearTimeout(this.#retry);
    this.#sending = true;
    const [request] = this.#waiting;
    const slow = setTimeout(() => this.#report(this.trouble ?? "slow"), SLOW_MS);
    const [reply, error] = await callWithToken(request.path, request).then(
      (reply) => [reply, null],
      (error) => [null, error],
    );
    clearTimeout(slow);
    this.#sending = false;
    if (error?.transient) {
      this.#retry = setTimeout(() => this.send(), RETRY_MS);
      this.#report("failed");
      return;
    }
    this.#keep(this.#waiting.slice(1));
    this.#settled(request, reply, error);
    this.#report(null);
    this.send();
  }

  #keep(waiting) {
    this.#waiting = waiting;
    remember("outbox", JSON.stringify(waiting));
  }

  #report(trouble) {
    this.trouble = trouble;
    this.#changed();
  }
}
