// Drawing a hand: its pair, the counts and the four buttons.
import { contentsOf, labelOf, questionOf } from "../moderating/entry.js";
import { count, percent } from "../moderating/format.js";
import { Guard } from "../moderating/guard.js";
import { $, element } from "../shared/dom.js";
import { language, say } from "../shared/page.js";

// By the key's place, so that it is the same on an Arabic keyboard.
const KEYS = { KeyS: "same", KeyD: "different", KeyK: "skip", KeyU: "undo" };

/** Gives the function that draws it. `moderator` gives the name for a verdict. */
export function startJudging(hand, moderator) {
  const guard = new Guard(draw);
  const drawn = {}; // what each part shows, which keeps its scrolling and focus until that changes
  const actions = {
    same: () => hand.judge(true, moderator()),
    different: () => hand.judge(false, moderator()),
    skip: () => hand.skip(),
    undo: () => hand.undo(),
  };
  const allows = (name) =>
    !guard.closed && (name === "undo" ? hand.canUndo : hand.pairs.length > 0);

  function perform(name) {
    // Off the button, or Space would press it again, on the next pair.
    $("pair").focus({ preventScroll: true });
    if (!allows(name)) return;
    guard.close();
    actions[name]();
  }

  function fill(id, key, children) {
    const shown = `${language()} ${key}`;
    if (drawn[id] === shown) return false;
    drawn[id] = shown;
    $(id).replaceChildren(...children());
    return true;
  }

  function draw() {
    const [pair] = hand.pairs;
    const pause = pair ? null : pauseOf(hand);
    if (fill("pair", pair?.id, () => (pair ? cardsOf(pair, hand.kind) : [])) && pair) guard.close();
    fill("pause", pause, () => (pause ? messageOf(pause, hand) : []));
    $("counts").replaceChildren(...(hand.progress ? countsOf(hand.progress) : []));
    for (const name in actions) $(name).ariaDisabled = allows(name) ? null : "true";
  }

  for (const name in actions) $(name).addEventListener("click", () => perform(name));
  addEventListener("keydown", (event) => {
    const plain = !(event.repeat || event.ctrlKey || event.metaKey || event.altKey);
    const elsewhere = $("conflict").open || $("sign-in") || event.target.matches("input");
    if (plain && !elsewhere && $("keys").offsetParent && KEYS[event.code])
      perform(KEYS[event.code]);
  });
  return draw;
}

function cardsOf({ first, second, score }, kind) {
  const keep = kind === "groups" && element("span", { className: "badge info" }, say("toKeep"));
  const said = element("span", {}, say("score", { score: percent(score) }));
  return [cardOf(first, keep), cardOf(second, said)];
}

function cardOf(entry, note) {
  return element(
    "article",
    { className: "card", tabIndex: 0 }, // it may scroll
    element("small", {}, labelOf(entry), note),
    questionOf(entry),
    ...contentsOf(entry),
  );
}

function countsOf({ judged, skipped, left, scanned, wants_scan: wantsScan }) {
  const figures = {
    judged: count(judged),
    skipped: count(skipped),
    left: count(left) + (scanned < 1 || wantsScan ? "+" : ""),
    ...(scanned < 1 && { scanned: percent(scanned) }),
  };
  return Object.entries(figures).map(([name, figure]) =>
    element("span", {}, `${say(name)} `, element("b", { id: name, dir: "ltr" }, figure)),
  );
}

/** The name of the phrase that says why there is no pair. */
function pauseOf({ current, failed, progress }) {
  if (failed || (progress && !current)) return "waiting";
  if (!progress || progress.wants_scan) return "looking";
  if (progress.left) return "withOthers";
  return progress.skipped ? "onlySkipped" : "done";
}

function messageOf(pause, hand) {
  const busy = ["waiting", "looking"].includes(pause);
  const onclick = () => hand.unskipAll();
  return [
    busy && element("span", { className: "spinner" }),
    element("p", { className: pause }, say(pause)),
    pause === "onlySkipped" && element("button", { id: "unskip", onclick }, say("unskip")),
  ].filter(Boolean);
}
