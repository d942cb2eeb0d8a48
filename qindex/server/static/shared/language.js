// The language of what the pages say, and the direction of what people wrote.
const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}]/u;

/** "ar" or "en", for a tag such as "ar-EG". With no tag, it is Arabic. */
export const languageFor = (tag) => (!tag || /^ar\b/i.test(tag) ? "ar" : "en");

export const directionFor = (language) => (language === "ar" ? "rtl" : "ltr");

/** `words` is `{ name: { ar, en } }`, and each `{key}` in a phrase is taken from `values`. */
export function translate(words, language, name, values = {}) {
  return words[name][language].replace(/\{(\w+)\}/g, (_, key) => values[key]);
}

/**
 * "rtl" or "ltr", or "" for a text with no letter, which then follows its surroundings.
 * dir="auto" goes by the first letter, and many Arabic questions begin with a product's name.
 */
export function directionOf(text) {
  const words = text.split(/\s+/).filter((word) => /\p{L}/u.test(word));
  if (!words.length) return "";
  const rightToLeft = words.filter((word) => RIGHT_TO_LEFT.test(word)).length;
  if (!rightToLeft) return "ltr";
  if (text.trimEnd().endsWith("؟")) return "rtl";
  // Names, acronyms, code and addresses are written in Latin letters in any language.
  const prose = words.filter((word) => /^\p{P}*[\p{Ll}'’]+\p{P}*$/u.test(word)).length;
  return rightToLeft / (rightToLeft + prose) >= (RIGHT_TO_LEFT.test(words[0]) ? 0.25 : 0.4)
    ? "rtl"
    : "ltr";
}
