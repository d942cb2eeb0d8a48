import { element } from "./matches.js";
import { $, call, say } from "./page.js";

const kind = new URLSearchParams(location.search).get("kind") === "groups" ? "groups" : "doubtful";
const waiting = [];
const past = []; // { pair, judged }
const met = new Set(); // a pair may come again from its other question
let next = 0;
let busy = false;

const questionsOf = ({ first, second }) => ({ question1: first.question, question2: second.question });

function card(row, note) {
  return element(
    "li",
    {},
    element("p", { className: "question", dir: "auto" }, row.question),
    row.answer && element("p", { className: "answer", dir: "auto" }, row.answer),
    element("small", {}, element("bdi", {}, `#${row.id}`), note && ` · ${note}`),
  );
}

function show() {
  const [pair] = waiting;
  const cards = pair ? [card(pair.first, kind === "groups" && say("keep")), card(pair.second)] : [];
  const judged = `${say("judged")} ${past.filter((step) => step.judged).length}`;
  const state = pair ? `${say("score")} \u2066${Math.round(100 * pair.second.score)}%\u2069 ·` : say("done");
  $("pair").replaceChildren(...cards);
  $("status").textContent = `${state} ${judged}`;
  for (const name of ["same", "different", "skip"]) $(name).disabled = !pair;
  $("undo").disabled = !past.length;
}

async function refill() {
  while (!waiting.length && next !== null) {
    $("pair").replaceChildren();
    $("status").textContent = say("looking");
    const page = await call("review/pairs", { kind, start: next });
    next = page.next;
    for (const pair of page.pairs) {
      const key = JSON.stringify([pair.first.id, pair.second.id].sort());
      if (!met.has(key)) waiting.push(pair);
      met.add(key);
    }
  }
}

async function judge(duplicate) {
  const body = JSON.stringify({ ...questionsOf(waiting[0]), duplicate });
  await call("verdicts", {}, { method: "POST", body });
  past.push({ pair: waiting.shift(), judged: true });
}

async function undo() {
  const { pair, judged } = past.at(-1);
  if (judged) await call("verdicts", questionsOf(pair), { method: "DELETE" });
  waiting.unshift(past.pop().pair);
}

// One at a time, so that a quick second key cannot judge a pair that was never shown.
async function perform(action) {
  if (busy) return;
  busy = true;
  try {
    await action();
    await refill();
    show();
    $("retry").hidden = true;
  } catch {
    show();
    $("status").textContent = say("failed");
    $("retry").hidden = waiting.length > 0;
  }
  busy = false;
}

const ACTIONS = {
  same: () => judge(true),
  different: () => judge(false),
  skip: () => past.push({ pair: waiting.shift(), judged: false }),
  undo,
  retry: () => {},
};
for (const [name, action] of Object.entries(ACTIONS)) $(name).onclick = () => perform(action);

// By the key's place, so that it is the same on an Arabic keyboard.
const KEYS = { KeyS: "same", KeyD: "different", KeyK: "skip", KeyU: "undo" };
addEventListener("keydown", (event) => {
  const plain = !(event.repeat || event.ctrlKey || event.metaKey || event.altKey);
  if (plain && event.code in KEYS && event.target !== $("token")) $(KEYS[event.code]).click();
});

for (const name of ["doubtful", "groups"]) {
  $(name).search = `lang=${document.documentElement.lang}&kind=${name}`;
}
$(kind).ariaCurrent = "page";
perform(() => {});
