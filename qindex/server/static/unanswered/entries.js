// The entries that a group might be a wording of: the nearest, or those that the owner looks for.
import { contentsOf, labelOf } from "../moderating/entry.js";
import { element, followDirection, written } from "../shared/dom.js";
import { phrase } from "../shared/page.js";
import { callWithToken } from "../shared/sign-in.js";

const TYPING_MS = 300;

export class Entries {
  #field = element("input", { type: "search", maxLength: 200, autocomplete: "off" });
  #list = element("ul", { className: "entries" });
  #status = element("p", { role: "status", className: "muted" });
  #group = null;
  #found = null; // by the words in the field
  #search = null; // its AbortController
  #drawn = "";
  #choose;
  #moved;

  /** `choose` takes an entry. `moved` is called when the buttons may have changed places. */
  constructor(choose, moved) {
    this.#choose = choose;
    this.#moved = moved;
    followDirection(this.#field);
    this.#field.addEventListener("input", () => this.#find());
    const finder = element(
      "label",
      { className: "finder" },
      phrase("span", "findEntry"),
      this.#field,
    );
    this.element = element("div", {}, phrase("h2", "nearest"), this.#list, this.#status, finder);
  }

  update(group) {
    this.#group = group;
    const { nearest, unhelpful } = group;
    const unhelpfulIds = new Set(unhelpful.map(({ id }) => id));
    const shown = this.#found ?? [
      ...nearest.filter(({ id }) => !unhelpfulIds.has(id)),
      ...unhelpful,
    ];
    const drawn = JSON.stringify([shown, unhelpful]);
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;
    this.#list.replaceChildren(
      ...shown.map((entry) => this.#itemOf(entry, unhelpfulIds.has(entry.id))),
    );
    this.#moved();
  }

  async #find() {
    this.#search?.abort();
    this.#search = new AbortController();
    const { signal } = this.#search;
    const q = this.#field.value;
    let found = null;
    let failed = false;
    if (/[\p{L}\p{N}]/u.test(q)) {
      this.#status.replaceChildren(phrase("span", "loading"));
      await new Promise((resume) => setTimeout(resume, TYPING_MS));
      const body = { q, k: 5, html: true };
      const reply = await callWithToken("search", { body, signal }).catch(() => null);
      if (signal.aborted) return;
      found = reply?.matches ?? [];
      failed = !reply;
    }
    this.#status.replaceChildren(
      ...(failed ? [phrase("span", "unreachable", { className: "error" })] : []),
    );
    this.#found = found;
    this.update(this.#group);
  }

  #itemOf(entry, unhelpful) {
    const contents = contentsOf(entry);
    const summary = element(
      "summary",
      {},
      written("span", entry.question),
      unhelpful && phrase("span", "noHelp", { className: "badge warn" }),
    );
    const none = !entry.answer_html && phrase("span", "noAnswer");
    const details = element(
      "details",
      {},
      summary,
      ...contents,
      element("small", {}, labelOf(entry), none),
    );
    const onclick = () => this.#choose(entry);
    return element(
      "li",
      {},
      details,
      phrase("button", "addWording", { className: "good decides", onclick }),
    );
  }
}
