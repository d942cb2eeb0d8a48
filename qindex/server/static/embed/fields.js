// Reading a site's own fields, which may come and go. Nothing here changes them.
import { questionOf } from "../visitor/question.js";

// biome-ignore lint/performance/useDomNodeTextContent: that would join an editor's paragraphs
const textOf = (field) => field?.value ?? field?.innerText ?? "";

/** The `title` and the `body` to which an element belongs, with that `field` itself, or null. */
export function fieldsAt(target, selectors) {
  const title = target?.closest?.(selectors.title);
  if (title) return { title, body: selectors.body && nearest(title, selectors.body), field: title };
  const body = selectors.body && target?.closest?.(selectors.body);
  const itsTitle = body && nearest(body, selectors.title);
  return itsTitle ? { title: itsTitle, body, field: body } : null;
}

/** A page may have several forms, each with a title and a body of its own. */
function nearest(field, selector) {
  for (let part = field.parentElement; part; part = part.parentElement) {
    const found = part.querySelector(selector);
    if (found || part.matches("form")) return found;
  }
  return null;
}

export const questionIn = ({ title, body }) => questionOf(textOf(title), textOf(body));

export const formOf = ({ title }) => title.form ?? title.closest("form");

/** Whether a field has no use of its own for the down arrow, as a text area or a menu has. */
export const sparesArrow = (field) => field.matches("input:not([list], [role=combobox])");
