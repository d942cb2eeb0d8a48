// What a visitor has typed, as the server takes it: `{ q, body }`.
const LONGEST = 10_000;

const clipped = (text) => [...text.trim().toWellFormed()].slice(0, LONGEST).join("");

export const questionOf = (q, body = "") => ({ q: clipped(q), body: clipped(body) || undefined });

export const isSame = (one, other) => one.q === other.q && one.body === other.body;

// Unicode counts the tatweel as a letter, but it only stretches others.
export const hasWords = ({ q, body = "" }) => /(?!ـ)[\p{L}\p{N}]/u.test(q + body);

/** Short of Enter, only a question mark tells a whole question from half of one. */
export const looksWhole = ({ q, body }) => /[?؟]$/.test(q || body || "");

/** Whether one is the other with letters added or taken away at the end. */
export function continues(one, other) {
  const alike = (a = "", b = "") => a.startsWith(b) || b.startsWith(a);
  return alike(one.q, other.q) && alike(one.body, other.body);
}
