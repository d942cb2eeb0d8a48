// What became of a group, with a way to take a slip out of the index again.
import { labelOf } from "../moderating/entry.js";
import { element, written } from "../shared/dom.js";
import { phrase, sayIn } from "../shared/page.js";
import { callWithToken } from "../shared/sign-in.js";

export function outcomeOf({ outcome, id }, wordings, page) {
  const said = element("b", {}, phrase("span", outcome), id && " ", id && labelOf({ id }));
  const failure = element("span", { className: "error", role: "alert" });
  const text = element("p", {}, said, written("span", wordings[0].question), failure);
  const undo = id && phrase("button", "withdraw", { className: "withdraw decides" });
  const notice = element(
    "div",
    { className: id ? "notice good" : "notice", tabIndex: -1 },
    text,
    undo,
  );

  async function withdraw() {
    if (page.guard.closed) return;
    try {
      if (outcome === "added") await remove(`questions/${encodeURIComponent(id)}`);
      else for (const each of wordings) await remove("wordings", { id, wording: textOf(each) });
    } catch {
      sayIn(failure, "notSaved");
      return;
    }
    text.replaceChildren(phrase("b", "withdrawn"), text.children[1]);
    notice.className = "notice";
    undo.remove();
    notice.focus();
    page.decided();
  }

  if (undo) undo.addEventListener("click", withdraw);
  return notice;
}

const textOf = ({ question, body }) => (body ? `${question}\n\n${body}` : question);

async function remove(path, query) {
  await callWithToken(path, { method: "DELETE", query }).catch((error) => {
    if (error.status !== 404) throw error; // it went with a request whose reply was lost
  });
}
