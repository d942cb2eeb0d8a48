// The ask page.
import { $, followDirection } from "./shared/dom.js";
import { language, MODERATORS_PAGES, say, startPage } from "./shared/page.js";
import { callWithToken, isModerator, signIn } from "./shared/sign-in.js";
import { Lookup } from "./visitor/lookup.js";
import { questionOf } from "./visitor/question.js";
import { Results } from "./visitor/results.js";
import { Scores } from "./visitor/scores.js";
import { keptNotice, Unanswered } from "./visitor/unanswered.js";
import { WORDS } from "./visitor/words.js";

startPage({ words: WORDS, links: MODERATORS_PAGES, render });
const nav = document.querySelector("nav");
nav.hidden = true;

const field = $("question");
const lookup = new Lookup(search, render);
const unanswered = new Unanswered(callWithToken, render);
const results = new Results({ say, unanswered, retry: () => lookup.retry() });
const scores = new Scores();
results.line.role = "status";
document.querySelector("main").append(results.root, scores.root);

function search(question, signal) {
  return callWithToken("search", { body: { ...question, html: true }, signal });
}

function render() {
  results.render(lookup.state);
  scores.render(lookup.state);
  $("kept").textContent = keptNotice(unanswered.days, say, language());
  if (lookup.state.phase !== "found") return;
  unanswered.learn();
  if (lookup.state.finished) unanswered.finished(lookup.state);
}

const read = () => lookup.type(questionOf(field.value));
followDirection(field);
field.addEventListener("input", read);
field.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  lookup.finish();
});
$("search").addEventListener("click", () => lookup.finish());
addEventListener("pageshow", read); // going back, the browser fills the field in
addEventListener("pagehide", () => unanswered.leaving(lookup.state));

render();
read();
if ((await unanswered.learn())?.private) await signIn("read");
nav.hidden = !(await isModerator());
