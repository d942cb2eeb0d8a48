// Draws a Lookup's state: a line that sums it up, and the suggestions. Styles: results.css.
import { element, webAddress } from "../shared/dom.js";
import { entryOf } from "./entry.js";
import { summaryOf } from "./lookup.js";

export class Results {
  line = element("p");
  #retry = element("button", { type: "button", hidden: true });
  #list = element("ol", { className: "entries" });
  root = element(
    "div",
    { className: "results", tabIndex: -1 },
    element("div", { className: "summary" }, this.line, this.#retry),
    this.#list,
  );
  #options;
  #drawn = [];
  #opened = null; // the id of the entry that opened by itself

  /** `linkOf(match)` gives its URL, and `unanswered` is an Unanswered. */
  constructor({ say, retry, unanswered, linkOf = (match) => match.url }) {
    this.#options = { say, unanswered, linkOf };
    this.#retry.onclick = retry;
  }

  render(state) {
    const { say } = this.#options;
    const summary = summaryOf(state);
    const focused = this.root.querySelector(":focus");
    Object.assign(this.root.dataset, { summary, phase: state.phase });
    // Writing the same words again would have a screen reader repeat them.
    const text = summary === "empty" ? "" : say(summary);
    if (this.line.textContent !== text) this.line.textContent = text;
    this.#retry.textContent = say("retry");
    this.#retry.hidden = !["slow", "failed", "refused"].includes(summary);
    this.#list.ariaBusy = state.phase === "typing";
    this.#drawEntries(state);
    if (summary === "asked") this.#openOnce(state.offered[0].id);
    if (!this.#entry(this.#opened)) this.#opened = null;
    if (focused && !focused.checkVisibility()) {
      const entry = this.#entry(focused.closest(".entry")?.dataset.id);
      (entry?.querySelector("summary, a") ?? this.root).focus();
    }
  }

  #drawEntries({ offered, question }) {
    const { say, unanswered, linkOf } = this.#options;
    // Drawing the same entries again would lose the reader's place in them.
    const causes = [offered, unanswered.days, say("noHelp")];
    if (causes.every((cause, place) => cause === this.#drawn[place])) return;
    this.#drawn = causes;
    const entries = offered.map((match) =>
      entryOf(match, {
        say,
        href: webAddress(linkOf(match)),
        open: Boolean(this.#entry(match.id)?.querySelector("details[open]")),
        didNotHelp: unanswered.days && (() => unanswered.didNotHelp(question, match)),
      }),
    );
    this.#list.replaceChildren(...entries);
  }

  /** One that the visitor has closed stays so, however the question goes on. */
  #openOnce(id) {
    if (this.#opened !== id) this.#entry(id).querySelector("details")?.setAttribute("open", "");
    this.#opened = id;
  }

  #entry(id) {
    return [...this.#list.children].find((entry) => entry.dataset.id === id);
  }
}
