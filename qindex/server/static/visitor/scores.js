// For the site's owner, behind a click: every match's scores, and the words that moved the first.
import { element, written } from "../shared/dom.js";
import { directionOf } from "../shared/language.js";
import { phrase, say } from "../shared/page.js";
import { callWithToken } from "../shared/sign-in.js";

const LEAST_EFFECT = 0.3; // in log-odds

export class Scores {
  #inside = element("div");
  root = element("details", { id: "scores" }, phrase("summary", "scores"), this.#inside);
  #state;
  #weighing = new AbortController();

  constructor() {
    this.root.addEventListener("toggle", () => this.render(this.#state));
  }

  render(state) {
    this.#state = state;
    this.#weighing.abort();
    const matches = state.result?.matches ?? [];
    this.root.hidden = !matches.length;
    this.#inside.replaceChildren();
    // An explanation costs far more than a search, so none is asked for until it is looked at.
    if (this.root.hidden || !this.root.open) return;
    const words = element("div", { id: "words" }, element("p", {}, say("weighing")));
    this.#inside.append(tableOf(matches), words);
    this.#weigh(state.question.q, matches[0], words);
  }

  async #weigh(q, { question, matched, wordings }, words) {
    this.#weighing = new AbortController();
    const { signal } = this.#weighing;
    const body = { q, match: wordings.includes(matched) ? matched : question };
    try {
      const { questions } = await callWithToken("explain", { body, signal });
      words.replaceChildren(element("p", {}, say("weights")), ...questions.map(weighed));
    } catch (error) {
      const cause = error.body && written("bdi", error.message);
      words.replaceChildren(element("p", {}, say("notWeighed"), " ", cause));
    }
  }
}

function tableOf(matches) {
  const heads = ["entry", "score", "relevance"].map((name) => element("th", {}, say(name)));
  return element("table", {}, element("tr", {}, ...heads), ...matches.map(rowOf));
}

function rowOf(match) {
  const notes = [
    !match.offered && say("notOffered"),
    match.reviewed && say("reviewed"),
    match.copies.length && say("copies", { count: match.copies.length }),
  ];
  const badges = notes.map((note) => note && element("span", { className: "badge" }, note));
  return element(
    "tr",
    {},
    element("td", {}, written("bdi", match.question), ...badges),
    element("td", {}, element("bdi", {}, `${Math.round(100 * match.score)}%`)),
    element("td", {}, element("bdi", {}, match.relevance.toFixed(2))),
  );
}

function weighed({ question, words }) {
  const spoken = words.filter(({ word }) => /[\p{L}\p{N}]/u.test(word));
  const marks = spoken.map(({ word, effect }) => {
    if (Math.abs(effect) < LEAST_EFFECT) return element("span", {}, word);
    const weight = `${effect > 0 ? "+" : "−"}${Math.abs(effect).toFixed(1)}`;
    const figure = element("small", { dir: "ltr" }, weight);
    return element("mark", { className: effect > 0 ? "good" : "bad" }, word, " ", figure);
  });
  const spaced = marks.flatMap((mark) => [mark, " "]);
  return element("p", { className: "weighed", dir: directionOf(question) }, ...spaced);
}
