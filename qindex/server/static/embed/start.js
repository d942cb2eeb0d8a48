// From the attributes of the script's tag to a running embed.
import { call } from "../shared/api.js";
import { languageFor, translate } from "../shared/language.js";
import { WORDS } from "../visitor/words.js";
import { loadSheets } from "./panel.js";
import { Suggestions } from "./suggestions.js";

const started = new Set();

export async function start(attributes) {
  const { field = "[data-qindex]", body, link, where, lang, k = 3, least = 0 } = attributes;
  // A site that swaps its pages in place runs the tag again, and the first run still listens.
  if (started.has(field)) return;
  started.add(field);
  const sheets = await loadSheets();
  // A malformed selector throws here, once, and not at each of the site's events.
  if (body) document.querySelector(body);
  if (!document.querySelector(field) && document.readyState !== "loading") {
    console.warn(`qindex: no field matches ${field} yet. Check data-field.`);
  }
  const language = languageFor(lang || document.documentElement.lang);

  async function search(question, signal) {
    const asked = { ...question, k: Number(k), where: where || undefined, html: true };
    const result = await call("search", { body: asked, signal });
    for (const match of result.matches) match.offered &&= match.score >= Number(least);
    return result;
  }

  new Suggestions({
    sheets,
    language,
    search,
    selectors: { title: field, body },
    say: (name, values) => translate(WORDS, language, name, values),
    linkOf: (match) => link?.replaceAll("{id}", encodeURIComponent(match.id)) || match.url,
  }).listen();
}
