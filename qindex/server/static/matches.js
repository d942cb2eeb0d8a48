// Searching while someone types, and showing the matches. The ask page and the embed share it.
const PAUSE_MS = 120;
const LONGEST = 2000;

// Users' text only ever enters a page through here, as a text node.
export function element(tag, attributes, ...children) {
  const made = Object.assign(document.createElement(tag), attributes);
  made.append(...children.filter(Boolean));
  return made;
}

export const clipped = (text) => [...text.trim()].slice(0, LONGEST).join("");

// Calls `search(text, signal)` after each pause. The next keystroke aborts the signal, and an
// aborted fetch gives no reply, so a slow one cannot replace a newer one.
export function whileTyping(field, search, clear, failed) {
  let timer, latest;
  function changed() {
    clearTimeout(timer);
    latest?.abort();
    const { signal } = (latest = new AbortController());
    const text = clipped(field.value ?? field.textContent);
    if (!/[\p{L}\p{N}]/u.test(text.replaceAll("ـ", ""))) return clear();
    const run = () => search(text, signal).catch((error) => signal.aborted || failed(error));
    timer = setTimeout(run, PAUSE_MS);
  }
  field.addEventListener("input", changed);
  changed();
}

export function verdictOf({ duplicate, matches }) {
  if (matches[0]?.doubtful) return "perhaps";
  return duplicate ? "asked" : "new";
}

export function matchItem(match, say, link) {
  const kind = match.doubtful ? "maybe" : match.duplicate ? "same" : "different";
  const href = link?.replaceAll("{id}", encodeURIComponent(match.id));
  return element(
    "li",
    { className: kind },
    element("p", { className: "question", dir: "auto" },
      href ? element("a", { href }, match.question) : match.question),
    match.answer && element("p", { className: "answer", dir: "auto" }, match.answer),
    element("small", {}, `${say(kind)} · `, element("bdi", {}, `${Math.round(100 * match.score)}%`)),
  );
}
