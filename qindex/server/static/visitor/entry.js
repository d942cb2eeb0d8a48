// One suggestion: a question that opens its answer, and a link to its page.
import { answerOf } from "../shared/answer.js";
import { element, written } from "../shared/dom.js";
import { directionOf } from "../shared/language.js";

const EXCERPT_CHARACTERS = 200;
const MARKUP = /<\/?[a-z]|&#?\w+;/i; // a body comes as it was written, and is never parsed

/** `didNotHelp`, if given, returns a promise that the server has been told. */
export function entryOf(match, { say, href, open, didNotHelp }) {
  const link = href && { href, target: "_blank", rel: "noopener" };
  const answer = answerOf(match);
  const entry = element("li", { className: "entry" });
  entry.dataset.id = match.id;
  if (!answer) {
    const question = written(link ? "a" : "span", match.question, {
      className: "question",
      ...link,
    });
    const none = !link && element("span", { className: "badge" }, say("noAnswer"));
    const dir = directionOf(match.question);
    entry.append(element("div", { className: "head", dir }, question, excerptOf(match), none));
    return entry;
  }
  const summary = element(
    "summary",
    { className: "head" },
    written("span", match.question, { className: "question" }),
    excerptOf(match, answer),
  );
  const feedback = didNotHelp && feedbackOf(didNotHelp, say);
  const inside = element("div", { className: "inside" }, answer, feedback);
  entry.append(element("details", { open }, summary, inside));
  if (link) {
    const name = say("itsPage");
    entry.append(element("a", { className: "its-page", title: name, ariaLabel: name, ...link }));
  }
  return entry;
}

/** The passage that was found, or else the start of the answer or of the post. */
function excerptOf({ question, matched, wordings, body }, answer) {
  const isPassage = matched && matched !== question && !wordings.includes(matched);
  const plainBody = body && !MARKUP.test(body) ? body : "";
  const whole = isPassage ? matched : (answer?.textContent ?? plainBody);
  const text = [...whole.replace(/\s+/g, " ").trim()].slice(0, EXCERPT_CHARACTERS).join("");
  // In a summary, it would be read out as part of the button's name.
  return text && written("span", text, { className: "excerpt", ariaHidden: answer && "true" });
}

function feedbackOf(didNotHelp, say) {
  // Not `disabled`, which would take the keyboard's focus away.
  const tell = (name, done) => {
    button.textContent = say(name);
    button.ariaDisabled = done ? "true" : null;
  };
  const onclick = () => {
    if (button.ariaDisabled) return;
    tell("noHelpSending", true);
    didNotHelp().then(
      () => tell("noHelpSent", true),
      () => tell("noHelpFailed", false),
    );
  };
  const properties = { type: "button", className: "no-help", ariaLive: "polite", onclick };
  const button = element("button", properties, say("noHelp"));
  return button;
}
