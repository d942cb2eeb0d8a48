// The review page: who is judging, which of its three views is open, and what has gone wrong.
import { count } from "../moderating/format.js";
import { $ } from "../shared/dom.js";
import { MODERATORS_PAGES, say, startPage } from "../shared/page.js";
import { signIn } from "../shared/sign-in.js";
import { recall, remember } from "../shared/storage.js";
import { startConflicts } from "./conflicts.js";
import { Hand } from "./hand.js";
import { History } from "./history.js";
import { startJudging } from "./judging.js";
import { Outbox } from "./outbox.js";
import { undoOf } from "./requests.js";
import { WORDS } from "./words.js";

const VIEWS = ["doubtful", "groups", "verdicts"];
const linked = new URLSearchParams(location.search).get("kind");
const state = {
  view: VIEWS.includes(linked) ? linked : VIEWS[0],
  naming: !recall("moderator"),
  refusal: null, // the server's cause, if it would not take the last change
};

const moderator = () => recall("moderator");
const outbox = new Outbox({ changed: draw, settled });
const hand = new Hand(outbox, draw);
const verdicts = new History(outbox, moderator, draw);
const drawHand = startJudging(hand, moderator);
const showConflict = startConflicts(outbox);

function settled(request, reply, error) {
  const standing = (reply ?? error.body)?.verdict;
  state.refusal = error && !standing ? error.message : null;
  if (error && standing && !outbox.has(undoOf(request))) showConflict(request, standing);
  verdicts.settle(request, standing);
  hand.deal();
}

function open(view) {
  const url = new URL(location.href);
  url.searchParams.set("kind", view);
  history.replaceState(null, "", url);
  state.view = view;
  hand.open(view === "verdicts" ? null : view);
  if (view === "verdicts") verdicts.load();
}

/** Its tone and its text, if there is any. */
function trouble() {
  if (outbox.trouble === "failed") return ["bad", say("unsaved", { count: count(outbox.size) })];
  if (outbox.trouble === "slow") return ["warn", say("slow")];
  if (state.refusal) return ["bad", say("refused", { cause: state.refusal })];
  return (state.view === "verdicts" ? verdicts : hand).failed ? ["bad", say("unreachable")] : [];
}

function draw() {
  const [tone, text = ""] = trouble();
  const listing = state.view === "verdicts";
  $("naming").hidden = !state.naming;
  $("desk").hidden = state.naming;
  $("verdicts").hidden = !listing;
  for (const id of ["judging", "keys"]) $(id).hidden = listing;
  for (const view of VIEWS) $(`show-${view}`).ariaPressed = String(view === state.view);
  Object.assign($("moderator"), { textContent: moderator(), title: say("changeName") });
  Object.assign($("trouble"), { hidden: !tone, className: `notice ${tone}` });
  const message = $("trouble").firstElementChild;
  if (message.textContent !== text) message.textContent = text; // or it is read out again
  $("retry").hidden = tone !== "bad";
  drawHand();
}

function retry() {
  state.refusal = null;
  outbox.send();
  hand.deal();
  if (state.view === "verdicts" && verdicts.failed) verdicts.load();
  draw();
}

function askName() {
  state.naming = true;
  $("name").value = moderator() ?? "";
  draw();
  $("name").focus();
}

startPage({
  words: WORDS,
  links: MODERATORS_PAGES,
  render() {
    draw();
    verdicts.draw();
  },
});
await signIn("write");
document.querySelector("main").hidden = false;

for (const view of VIEWS) $(`show-${view}`).addEventListener("click", () => open(view));
$("retry").addEventListener("click", retry);
$("moderator").addEventListener("click", askName);
$("naming").addEventListener("submit", (event) => {
  event.preventDefault();
  remember("moderator", $("name").value.trim());
  state.naming = false;
  draw();
  $("pair").focus();
});
addEventListener("beforeunload", (event) => outbox.size && event.preventDefault());
addEventListener("pagehide", () => hand.release());
// Back restores a page as it was left, with pairs that may have been judged since.
addEventListener("pageshow", (event) => event.persisted && open(state.view));
document.addEventListener("visibilitychange", () => document.hidden || hand.deal());

outbox.send();
open(state.view);
if (state.naming) askName();
