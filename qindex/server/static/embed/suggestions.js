// The embed's state: which fields it follows, and whether its panel shows. It only listens to the
// site's events, and cancels none but the two keys that enter and close an open panel.
import { call } from "../shared/api.js";
import { Lookup } from "../visitor/lookup.js";
import { questionOf } from "../visitor/question.js";
import { Results } from "../visitor/results.js";
import { keptNotice, Unanswered } from "../visitor/unanswered.js";
import { fieldsAt, formOf, questionIn, sparesArrow } from "./fields.js";
import { Panel } from "./panel.js";
import { placeFor } from "./placement.js";

// No event tells that a script has filled, moved or removed a field.
const WATCH_MS = 250;

export class Suggestions {
  #fields = null; // those last used
  #dismissed = false;
  #watch;
  #options;
  #lookup;
  #unanswered;
  #results;
  #panel;

  constructor(options) {
    const { search, say, linkOf } = options;
    const render = () => this.#render();
    const leave = () => this.#fields.field.focus();
    const dismiss = () => {
      leave();
      this.#dismiss();
    };
    this.#options = options;
    this.#lookup = new Lookup(search, render);
    this.#unanswered = new Unanswered(call, render);
    const retry = () => this.#lookup.retry();
    this.#results = new Results({ say, linkOf, retry, unanswered: this.#unanswered });
    this.#panel = new Panel({ ...options, content: this.#results.root, leave, dismiss });
  }

  listen() {
    // On the window, so that fields added later count, and before the site can stop an event.
    const on = (type, listener) => addEventListener(type, listener, true);
    on("focusin", ({ target }) => this.#follow(target));
    on("input", ({ target }) => this.#follow(target, true));
    on("keydown", (event) => this.#onKey(event));
    on("submit", ({ target }) => this.#onSubmit(target));
    on("pagehide", () => this.#unanswered.leaving(this.#lookup.state));
    // These two come before what they tell of.
    for (const type of ["focusout", "reset"]) on(type, () => setTimeout(() => this.#sync()));
    on("scroll", () => this.#place());
    for (const type of ["scroll", "resize"]) {
      visualViewport.addEventListener(type, () => this.#place());
    }
    this.#follow(document.activeElement);
  }

  #follow(target, typed = false) {
    const fields = fieldsAt(target, this.#options.selectors);
    if (fields) {
      const isOther = fields.title !== this.#fields?.title;
      // A visitor who has closed the panel may write the body in peace.
      if (isOther || (typed && fields.field === fields.title)) this.#dismissed = false;
      if (isOther) this.#unanswered.learn();
      this.#fields = fields;
      if (!typed || !this.#panel.host.isConnected) this.#panel.attachTo(fields.field);
    }
    this.#sync();
  }

  #sync() {
    if (!this.#fields) return;
    this.#lookup.type(this.#fields.title.isConnected ? questionIn(this.#fields) : questionOf(""));
    if (this.#lookup.state.phase === "empty") this.#dismissed = false;
    this.#place();
  }

  #render() {
    const { say, language } = this.#options;
    this.#results.render(this.#lookup.state);
    this.#panel.notice.textContent = keptNotice(this.#unanswered.days, say, language);
    if (this.#lookup.state.phase === "found") this.#unanswered.learn();
    this.#place();
  }

  #place() {
    if (!this.#fields) return;
    const { field } = this.#fields;
    const wanted = !this.#dismissed && this.#hasFocus() && this.#hasNews();
    const { direction } = getComputedStyle(field.parentElement ?? field);
    this.#panel.show(wanted && placeFor(field, formOf(this.#fields), direction));
    this.#announce();
    clearTimeout(this.#watch);
    if (wanted) this.#watch = setTimeout(() => this.#sync(), WATCH_MS);
  }

  #hasFocus() {
    const { title, body } = this.#fields;
    const parts = [title, body, formOf(this.#fields), this.#panel.host];
    return parts.some((part) => part?.contains(document.activeElement));
  }

  #hasNews() {
    const { phase, offered } = this.#lookup.state;
    if (phase === "empty") return false;
    if (this.#unanswered.days) return true; // the visitor must be told before sending the form
    if (phase === "typing") return this.#panel.isOpen;
    return phase !== "found" || offered.length > 0;
  }

  #announce() {
    const { phase, offered } = this.#lookup.state;
    if (!this.#panel.isOpen) return this.#panel.announce("");
    if (phase === "typing" || phase === "waiting") return;
    const keys = sparesArrow(this.#fields.field) ? "readByArrow" : "readByAltArrow";
    const hint = offered.length && this.#options.say(keys, { count: offered.length });
    const parts = [this.#results.line.textContent, hint || this.#panel.notice.textContent];
    this.#panel.announce(parts.join(" "));
  }

  #dismiss() {
    this.#dismissed = true;
    this.#place();
  }

  #onKey(event) {
    const field = this.#fields?.field;
    if (!field?.contains(event.target) || event.isComposing) return;
    if (event.key === "Escape" && this.#panel.isOpen) {
      this.#dismiss();
    } else if (event.key === "ArrowDown" && (event.altKey || sparesArrow(field))) {
      this.#dismissed = false;
      this.#place();
      if (!this.#panel.isOpen) return;
      this.#panel.focus();
    } else {
      return;
    }
    event.preventDefault();
    event.stopPropagation();
  }

  #onSubmit(form) {
    if (!this.#fields || form !== formOf(this.#fields)) return;
    this.#sync();
    this.#dismiss();
    this.#unanswered.finished(this.#lookup.state);
  }
}
