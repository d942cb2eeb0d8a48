// Changes that the server refused for another's verdict, put to the moderator one at a time.
import { Guard } from "../moderating/guard.js";
import { $ } from "../shared/dom.js";
import { say } from "../shared/page.js";
import { nameOf, recordOf } from "./record.js";

/** Gives the function that takes a refused request, and the verdict that stands. */
export function startConflicts(outbox) {
  const waiting = [];
  const guard = new Guard(enable); // it opens unasked, perhaps under a finger

  function enable() {
    for (const id of ["yield", "overrule"]) $(id).disabled = guard.closed;
  }

  function showNext() {
    if ($("conflict").open || !waiting.length) return;
    const { request, standing } = waiting.shift();
    const { duplicate } = request.body;
    const isUndo = duplicate === undefined;
    $("theirs").replaceChildren(recordOf(standing));
    if (isUndo || duplicate === null)
      $("mine").textContent = say(isUndo ? "notUndone" : "notDeleted");
    else $("mine").textContent = say("yours", { verdict: nameOf(duplicate) });
    $("overrule").hidden = isUndo;
    $("overrule").onclick = () => {
      // Under the same id, so that Undo takes back the overruling.
      outbox.add({ ...request, body: { ...request.body, replaces: standing.id } });
      $("conflict").close();
    };
    guard.close();
    enable();
    $("conflict").showModal();
  }

  $("yield").addEventListener("click", () => $("conflict").close());
  $("conflict").addEventListener("close", showNext);
  return (request, standing) => {
    waiting.push({ request, standing });
    showNext();
  };
}
