// Numbers and times, as the page's language writes them.
import { element } from "../shared/dom.js";
import { language } from "../shared/page.js";

export const count = (number) => number.toLocaleString(language());

/** Rounded down, so that only the whole is 100%. */
export const percent = (share) =>
  (Math.floor(100 * share) / 100).toLocaleString(language(), { style: "percent" });

export function timeOf(iso) {
  const shown = new Date(iso).toLocaleString(language(), {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return element("time", { dateTime: iso }, shown);
}
