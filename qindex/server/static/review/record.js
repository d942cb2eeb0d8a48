// Drawing a stored verdict.
import { timeOf } from "../moderating/format.js";
import { element, written } from "../shared/dom.js";
import { say } from "../shared/page.js";

export const nameOf = (duplicate) => say(duplicate ? "same" : "different");

/** A `duplicate` of null is one that has just been deleted. */
export function recordOf({ question1, question2, duplicate, moderator, judged }) {
  const badge =
    duplicate === null
      ? element("span", { className: "badge" }, say("deleted"))
      : element("span", { className: `badge ${duplicate ? "good" : "bad"}` }, nameOf(duplicate));
  return element(
    "div",
    { className: "record" },
    element(
      "small",
      {},
      badge,
      moderator && element("bdi", {}, moderator),
      judged && timeOf(judged),
    ),
    ...[question1, question2].map((text) => written("p", text, { className: "question" })),
  );
}
