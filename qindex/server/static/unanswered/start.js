// The owner's page: the groups of unanswered questions, the most asked first.
import { count } from "../moderating/format.js";
import { Guard } from "../moderating/guard.js";
import { $ } from "../shared/dom.js";
import { language, MODERATORS_PAGES, say, startPage } from "../shared/page.js";
import { callWithToken, signIn } from "../shared/sign-in.js";
import { GroupCard } from "./group.js";
import { WORDS } from "./words.js";

const [PAGE, MOST] = [10, 200];
const cards = new Map(); // by group, of those that are not decided
const state = { limit: PAGE, listing: null, loading: null, failed: false };
const guard = new Guard(enable);
const page = { guard, moved, decided };

function enable() {
  for (const button of document.querySelectorAll(".decides")) {
    button.ariaDisabled = guard.closed ? "true" : null;
  }
}

function moved() {
  guard.close();
  enable();
}

/** A new entry or wording may be the nearest to other groups, so all are asked for again. */
function decided() {
  for (const [id, card] of cards) if (card.phase === "decided") cards.delete(id);
  moved();
  load();
}

async function load() {
  state.loading?.abort();
  Object.assign(state, { loading: new AbortController(), failed: false });
  draw();
  const { signal } = state.loading;
  const options = { query: { limit: state.limit }, signal, timeout: 60_000 };
  const listing = await callWithToken("unanswered/groups", options).catch(() => null);
  if (signal.aborted) return;
  Object.assign(state, { loading: null, failed: !listing, listing: listing ?? state.listing });
  // Cards keep their places, since the owner may be reading or writing in one.
  for (const group of listing?.groups ?? []) {
    if (!cards.has(group.id)) {
      cards.set(group.id, new GroupCard(page));
      $("groups").append(cards.get(group.id).element);
    }
    cards.get(group.id).update(group);
  }
  draw();
}

function summaryOf({ total, days }) {
  const format = { style: "unit", unit: "day", unitDisplay: "long" };
  const kept = days ? say("keptFor", { days: days.toLocaleString(language(), format) }) : "";
  return `${total ? say("total", { count: count(total) }) : say("none")} ${kept}`;
}

function draw() {
  const { listing, loading, failed, limit } = state;
  $("summary").textContent = listing ? summaryOf(listing) : loading ? say("loading") : "";
  $("published").hidden = !listing?.total;
  $("off").hidden = listing?.days !== null;
  $("trouble").hidden = !failed;
  $("more").hidden = !(listing?.total > listing?.groups.length && limit < MOST);
  $("more").ariaDisabled = loading ? "true" : null;
}

startPage({
  words: WORDS,
  links: MODERATORS_PAGES,
  render() {
    draw();
    for (const card of cards.values()) card.update();
  },
});
await signIn("write");
document.querySelector("main").hidden = false;
$("retry").addEventListener("click", load);
$("more").addEventListener("click", () => {
  if (state.loading) return;
  state.limit += PAGE;
  load();
});
load();
