// Keeps the second half of a double tap from landing on whatever the first one brought into view.
const DOUBLE_TAP_MS = 500;

export class Guard {
  #timer = null;
  #opened;

  /** `opened` is called each time that it opens again. */
  constructor(opened = () => {}) {
    this.#opened = opened;
  }

  get closed() {
    return this.#timer !== null;
  }

  close() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#timer = null;
      this.#opened();
    }, DOUBLE_TAP_MS);
  }
}
