// The frame of every page: its language, and the bar at its top.
import { element } from "./dom.js";
import { directionFor, languageFor, translate } from "./language.js";

const FRAME_WORDS = {
  otherLanguage: { ar: "English", en: "العربية" },
  askPage: { ar: "اسأل", en: "Ask" },
  reviewPage: { ar: "المراجعة", en: "Review" },
  unansweredPage: { ar: "أسئلة بلا جواب", en: "Unanswered" },
  retry: { ar: "أعد المحاولة", en: "Try again" },
};

export const MODERATORS_PAGES = {
  "./": "askPage",
  review: "reviewPage",
  unanswered: "unansweredPage",
};

const words = { ...FRAME_WORDS };
let current = languageFor(new URLSearchParams(location.search).get("lang"));

export const language = () => current;

export const say = (name, values) => translate(words, current, name, values);

export const addWords = (more) => Object.assign(words, more);

/** An element whose phrase follows the language, as does any in the HTML with `data-say`. */
export function phrase(tag, name, properties = {}) {
  return sayIn(element(tag, properties), name);
}

export function sayIn(part, name) {
  part.dataset.say = name;
  part.textContent = say(name);
  return part;
}

/**
 * `words` is the page's dictionary, and `links` its bar, as `{ path: phrase's name }`.
 * A change of language loads nothing, so the page keeps its state, and `render` is called.
 */
export function startPage({ words: own, links = {}, render = () => {} }) {
  addWords(own);
  const pages = Object.entries(links).map(([href, name]) => phrase("a", name, { href }));
  for (const link of pages) if (link.pathname === location.pathname) link.ariaCurrent = "page";
  const other = phrase("button", "otherLanguage", { id: "language", className: "quiet" });
  document.body.prepend(element("header", {}, pages.length && element("nav", {}, ...pages), other));

  function speak() {
    Object.assign(document.documentElement, { lang: current, dir: directionFor(current) });
    for (const part of document.querySelectorAll("[data-say]")) sayIn(part, part.dataset.say);
    for (const link of pages) link.search = `lang=${current}`;
    other.lang = current === "ar" ? "en" : "ar";
  }

  other.addEventListener("click", () => {
    current = other.lang;
    const url = new URL(location.href);
    url.searchParams.set("lang", current);
    history.replaceState(history.state, "", url);
    speak();
    render();
  });
  speak();
}
