// The pairs that the server has dealt to this tab, and what the moderator has done with them.
import { callWithToken } from "../shared/sign-in.js";
import { change, newId, skip, undoOf, unskipAll } from "./requests.js";

const RENEW_MS = 20_000; // well within the time for which the server holds a hand
const RETRY_MS = 3000;

export class Hand {
  /** "doubtful" or "groups", or null while no pair is wanted. */
  kind = null;
  /** The first is on the screen. */
  pairs = [];
  /** The server's counts, and whether they take in all that was done here. */
  progress = null;
  current = false;
  failed = false;
  #past = []; // { pair, request }
  #path = `review/hands/${newId()}`;
  #version = 0; // a deal that was asked for at an earlier one is out of date
  #dealing = false;
  #scanning = false;
  #timer;
  #outbox;
  #changed;

  constructor(outbox, changed) {
    this.#outbox = outbox;
    this.#changed = changed;
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  open(kind) {
    if (this.kind && !kind) this.release();
    Object.assign(this, { kind, pairs: [], progress: null, failed: false });
    this.#past = [];
    this.#act();
    this.deal();
  }

  judge(duplicate, moderator) {
    const [{ first, second }] = this.pairs;
    this.#play(change({ question1: first.asked, question2: second.asked }, duplicate, moderator));
  }

  skip() {
    this.#play(skip(this.pairs[0]));
  }

  undo() {
    const { pair, request } = this.#past.pop();
    this.pairs = [pair, ...this.pairs.filter(({ id }) => id !== pair.id)].slice(0, 3);
    this.#act(undoOf(request));
  }

  unskipAll() {
    this.#act(unskipAll(this.kind));
  }

  /** So that others need not wait for the pairs. If this is lost, they come free by themselves. */
  release() {
    callWithToken(this.#path, { method: "DELETE", keepalive: true }).catch(() => {});
  }

  /** Fills the hand, and renews its hold. It waits for the outbox, or a judged pair would return. */
  async deal() {
    if (!this.kind || this.#dealing || this.#outbox.size) return;
    const version = this.#version;
    const body = { kind: this.kind, pairs: this.pairs.map(({ id }) => id) };
    this.#dealing = true;
    const dealt = await callWithToken(this.#path, { method: "PUT", body }).catch(() => null);
    this.#dealing = false;
    if (version !== this.#version) return this.deal();
    if (dealt) this.#take(dealt);
    this.#settle(!dealt);
    if (dealt?.progress.wants_scan) this.#scan();
  }

  #take({ pairs, progress }) {
    // The pair on the screen never changes under the moderator's finger.
    const shown = this.pairs.slice(0, 1);
    this.pairs = [...shown, ...pairs.filter(({ id }) => id !== shown[0]?.id)];
    Object.assign(this, { progress, current: true });
  }

  async #scan() {
    if (this.#scanning || document.hidden) return;
    this.#scanning = true;
    const options = { method: "POST", query: { kind: this.kind }, timeout: 60_000 };
    const scanned = await callWithToken("review/scan", options).catch(() => null);
    this.#scanning = false;
    if (scanned) this.deal();
    else this.#settle(true);
  }

  #settle(failed) {
    this.failed = failed;
    clearTimeout(this.#timer);
    // A tab that nobody looks at lets its pairs go to others.
    this.#timer = setTimeout(() => document.hidden || this.deal(), failed ? RETRY_MS : RENEW_MS);
    this.#changed();
  }

  #play(request) {
    this.#past.push({ pair: this.pairs.shift(), request });
    this.#act(request);
  }

  #act(request) {
    this.#version += 1;
    this.current = false;
    if (request) this.#outbox.add(request);
    this.#changed();
  }
}
