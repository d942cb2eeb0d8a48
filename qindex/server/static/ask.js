import { clipped, element, matchItem, verdictOf, whileTyping } from "./matches.js";
import { $, call, say, tokenEntered } from "./page.js";

const LEAST_EFFECT = 0.3; // in log-odds
const WORDS_SHOWN = 4;
const SETTLED_MS = 300;

function show(verdict, matches = []) {
  $("verdict").className = verdict ?? "";
  $("verdict").textContent = verdict ? say(verdict) : "";
  $("matches").replaceChildren(...matches.map((match) => matchItem(match, say)));
  $("words").replaceChildren();
}

function wordsThat(label, sign, words) {
  const strongest = words
    .filter(({ word, effect }) => sign * effect >= LEAST_EFFECT && /[\p{L}\p{N}]/u.test(word))
    .sort((one, other) => sign * (other.effect - one.effect));
  const shown = [...new Set(strongest.map(({ word }) => word))].slice(0, WORDS_SHOWN);
  const marks = shown.map((word) => element("mark", { dir: "auto" }, word));
  return marks.length ? [element("p", { className: label }, say(label), ...marks)] : [];
}

async function search(q, signal) {
  const result = await call("search", { q }, { signal });
  show(verdictOf(result), result.matches);
  const [best] = result.matches;
  if (!best || best.reviewed || best.score === 1) return;
  // An explanation costs more than a search, so it waits until the typing has stopped.
  await new Promise((settled) => setTimeout(settled, SETTLED_MS));
  const found = await call("explain", { q, match: clipped(best.question) }, { signal }).catch(() => null);
  if (!found) return;
  const words = found.questions.flatMap((question) => question.words);
  $("words").replaceChildren(...wordsThat("forIt", 1, words), ...wordsThat("againstIt", -1, words));
}

whileTyping($("question"), search, () => show(), () => show("failed"));
if ((await call("health", {})).private && !sessionStorage.token) await tokenEntered();
