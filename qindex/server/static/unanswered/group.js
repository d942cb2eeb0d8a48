// One group's card: its wordings, and the three things that the owner can make of them.
import { count, timeOf } from "../moderating/format.js";
import { element, followDirection, written } from "../shared/dom.js";
import { phrase, say } from "../shared/page.js";
import { callWithToken } from "../shared/sign-in.js";
import { Entries } from "./entries.js";
import { outcomeOf } from "./outcome.js";

export class GroupCard {
  element = element("li", { className: "card group" });
  /** "open", "saving" or "decided". */
  phase = "open";
  #group;
  #unticked = new Set();
  #heading = element("small");
  #wordings = element("ul", { className: "wordings" });
  #entries;
  #choices;
  #form = null; // of a new entry, while it is open
  #message = element("p", { role: "alert" });
  #drawn = "";
  #page;

  /** `page` has the `guard`, and hears that buttons have `moved` and that this is `decided`. */
  constructor(page) {
    this.#page = page;
    this.#entries = new Entries(({ id }) => this.#decide("wordings", { id }), page.moved);
    const write = phrase("button", "newEntry", {
      className: "write",
      onclick: () => this.#write(),
    });
    const onclick = () => this.#decide("dismissals");
    const dismiss = phrase("button", "dismiss", { className: "dismiss decides", onclick });
    const buttons = element("div", { className: "choices" }, write, dismiss);
    this.#choices = element("div", {}, this.#entries.element, buttons);
    this.element.append(this.#heading, this.#wordings, this.#choices, this.#message);
  }

  /** What the owner has typed or unticked stays. */
  update(group = this.#group) {
    this.#group = group;
    const times = say("times", { count: count(group.times) });
    const badge = element("span", { className: "badge info" }, times);
    this.#heading.replaceChildren(badge, timeOf(group.last_asked));
    this.#entries.update(group);
    const drawn = JSON.stringify(group.wordings);
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;
    this.#wordings.replaceChildren(...group.wordings.map((each) => this.#wordingOf(each)));
    this.#page.moved();
  }

  get #ticked() {
    return this.#group.wordings.filter(({ id }) => !this.#unticked.has(id));
  }

  #wordingOf({ id, question, body, times }) {
    const several = this.#group.wordings.length > 1;
    if (!several) this.#unticked.clear();
    const onchange = ({ target }) => this.#unticked[target.checked ? "delete" : "add"](id);
    const tick = element("input", { type: "checkbox", checked: !this.#unticked.has(id), onchange });
    const text = element(
      "span",
      {},
      written("span", question, { className: "question" }),
      body && written("span", body, { className: "answer plain" }),
    );
    const repeats = several && times > 1 && element("span", { className: "badge" }, count(times));
    return element("li", {}, element("label", {}, several && tick, text, repeats));
  }

  #write() {
    this.#form ??= this.#newForm();
    this.#choices.replaceWith(this.#form);
    this.#form.elements.answer.focus();
    this.#page.moved();
  }

  #newForm() {
    const value = (this.#ticked[0] ?? this.#group.wordings[0]).question;
    const question = element("input", { name: "question", required: true, value });
    const answer = element("textarea", { name: "answer", required: true, rows: 4 });
    const cancel = phrase("button", "cancel", { type: "button", onclick: () => this.#cancel() });
    const add = phrase("button", "addEntry", { className: "primary decides" });
    const onsubmit = (event) => {
      event.preventDefault();
      this.#decide("entries", { question: question.value, answer: answer.value });
    };
    for (const field of [question, answer]) followDirection(field);
    return element(
      "form",
      { onsubmit },
      element("label", {}, phrase("span", "question"), question),
      element("label", {}, phrase("span", "answer"), answer),
      element("div", { className: "choices" }, add, cancel),
    );
  }

  #cancel() {
    this.#form.replaceWith(this.#choices);
    this.#choices.querySelector(".write").focus();
    this.#page.moved();
  }

  async #decide(route, fields) {
    if (this.phase !== "open" || this.#page.guard.closed) return;
    const ticked = this.#ticked;
    if (!ticked.length) return this.#tell(phrase("span", "noneTicked", { className: "error" }));
    this.phase = "saving";
    this.#tell(phrase("span", "saving", { className: "muted" }));
    try {
      const body = { wordings: ticked.map(({ id }) => id), ...fields };
      const decided = await callWithToken(`unanswered/${route}`, { body });
      this.phase = "decided";
      this.element.className = "decided";
      this.element.replaceChildren(outcomeOf(decided, ticked, this.#page));
      this.element.firstElementChild.focus({ preventScroll: true });
      this.#page.decided();
    } catch (error) {
      this.phase = "open";
      const text = error.transient ? say("notSaved") : say("refused", { cause: error.message });
      this.#tell(element("span", { className: "error" }, text));
    }
  }

  #tell(message) {
    this.#message.replaceChildren(message);
    this.#message.scrollIntoView({ block: "nearest" });
  }
}
