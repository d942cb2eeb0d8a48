// Showing an answer. Its styles are in answer.css.
import { element, written } from "./dom.js";
import { directionOf } from "./language.js";

/** An entry's answer as an element, or null if it has none. */
export function answerOf({ answer, answer_html: html }) {
  if (!html) return answer ? written("div", answer, { className: "answer plain" }) : null;
  // The server has sanitised this one string. No other may be parsed as markup.
  const shown = element("div", { className: "answer", innerHTML: html });
  for (const block of [shown, ...shown.children]) block.dir ||= directionOf(proseOf(block));
  for (const code of shown.querySelectorAll("pre, code")) code.dir = "ltr";
  // They may scroll sideways, which a keyboard can do only to what it can focus.
  for (const wide of shown.querySelectorAll("pre, table")) wide.tabIndex = 0;
  // In a new tab, or following one would lose what the visitor has typed.
  for (const link of shown.querySelectorAll("a[href]")) {
    link.target = "_blank";
    link.relList.add("noopener");
  }
  return shown;
}

function proseOf(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  return ["PRE", "CODE"].includes(node.nodeName) ? "" : [...node.childNodes].map(proseOf).join(" ");
}
