// Making elements. People's text enters a page as text nodes, and never as markup.
import { directionOf } from "./language.js";

export const $ = (id) => document.getElementById(id);

/** `properties` are the DOM's, such as `className` and `onclick`. Falsy children are left out. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** An element that holds someone's text, in that text's direction. */
export function written(tag, text, properties = {}) {
  return element(tag, { dir: directionOf(text), ...properties }, text);
}

/** Keeps a field in the direction of what is typed into it. */
export function followDirection(field) {
  const follow = () => {
    field.dir = directionOf(field.value);
  };
  field.addEventListener("input", follow);
  follow();
}

/** A URL from a site's data, made absolute, or null unless it leads to a web page. */
export function webAddress(url) {
  if (!url || !URL.canParse(url, document.baseURI)) return null;
  const { protocol, href } = new URL(url, document.baseURI);
  return ["http:", "https:"].includes(protocol) ? href : null;
}
