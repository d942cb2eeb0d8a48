// An entry of the index, as its moderators see it.
import { answerOf } from "../shared/answer.js";
import { element, webAddress, written } from "../shared/dom.js";

/** Its body and its answer, where it has them. */
export function contentsOf(entry) {
  const body = answerOf({ answer_html: entry.body_html });
  body?.classList.add("body");
  return [body, answerOf(entry)];
}

export const questionOf = (entry) => written("p", entry.question, { className: "question" });

/** Its id, which links to its page if it has one. */
export function labelOf({ id, url }) {
  const href = webAddress(url);
  const label = element("bdi", {}, `#${id}`);
  return href ? element("a", { href, target: "_blank", rel: "noopener" }, label) : label;
}
