// The earlier verdicts: finding, changing and deleting them.
import { Guard } from "../moderating/guard.js";
import { $, element, followDirection } from "../shared/dom.js";
import { say } from "../shared/page.js";
import { callWithToken } from "../shared/sign-in.js";
import { recordOf } from "./record.js";
import { change, undoOf } from "./requests.js";

const PAGE = 30;
const TYPING_MS = 250;

export class History {
  failed = false;
  #rows = []; // { record, sending, undo }
  #loading = null; // its AbortController
  #more = false;
  #guard = new Guard(() => this.draw());
  #outbox;
  #moderator;
  #changed;

  constructor(outbox, moderator, changed) {
    this.#outbox = outbox;
    this.#moderator = moderator;
    this.#changed = changed;
    followDirection($("find"));
    $("find").addEventListener("input", () => this.load({ after: TYPING_MS }));
    $("more").addEventListener("click", () => this.load({ limit: this.#rows.length + PAGE }));
  }

  /** Always from the start, since verdicts that come and go shift the rest. */
  async load({ limit = PAGE, after = 0 } = {}) {
    this.#loading?.abort();
    this.#loading = new AbortController();
    const { signal } = this.#loading;
    if (limit === PAGE) this.#rows = [];
    this.draw();
    await new Promise((resume) => setTimeout(resume, after));
    const query = { q: $("find").value, limit: limit + 1 };
    const reply = await callWithToken("verdicts", { query, signal }).catch(() => null);
    if (signal.aborted) return;
    this.#loading = null;
    this.failed = !reply;
    if (reply) {
      this.#rows = reply.verdicts.slice(0, limit).map((record) => ({ record }));
      this.#more = reply.verdicts.length > limit;
    }
    this.draw();
    this.#changed();
  }

  /** Takes the verdict that stands after a request, or undefined if the server did not say. */
  settle(request, standing) {
    const { question1, question2 } = request.body ?? {};
    const row = this.#rows.find(
      ({ record }) => record.question1 === question1 && record.question2 === question2,
    );
    if (!row) return;
    row.sending = false;
    if (standing !== undefined) row.record = standing ?? { question1, question2, duplicate: null };
    row.undo = standing === null && request.body.duplicate === null ? undoOf(request) : null;
    this.draw();
  }

  draw() {
    const rows = this.#rows;
    const empty = $("find").value.trim() ? "noneFound" : "noVerdicts";
    const status = this.#loading ? "loading" : !rows.length && !this.failed && empty;
    const focused = $("records").contains(document.activeElement) && document.activeElement.id;
    $("find").placeholder = say("find");
    $("found").textContent = status ? say(status) : "";
    $("more").hidden = !(this.#more && rows.length);
    $("records").replaceChildren(...rows.map((row, place) => this.#itemOf(row, place)));
    if (focused) $(focused)?.focus({ preventScroll: true });
  }

  #itemOf(row, place) {
    const { record, sending, undo } = row;
    const to = (duplicate) => () => change(record, duplicate, this.#moderator(), record.id);
    const choices =
      record.duplicate === null
        ? { ...(undo && { undo: () => undo }) }
        : {
            [record.duplicate ? "makeDifferent" : "makeSame"]: to(!record.duplicate),
            delete: to(null),
          };
    const buttons = Object.entries(choices).map(([name, request], at) => {
      const ariaDisabled = sending || this.#guard.closed ? "true" : null;
      const onclick = () => ariaDisabled || this.#send(row, request());
      const properties = { id: `choice-${place}-${at}`, className: name, ariaDisabled, onclick };
      return element("button", properties, say(name));
    });
    const note = sending && element("small", {}, say("saving"));
    const choicesRow = element("div", { className: "choices" }, ...buttons, note);
    return element("li", { className: "card" }, recordOf(record), choicesRow);
  }

  #send(row, request) {
    row.sending = true;
    this.#guard.close();
    this.#outbox.add(request);
    this.draw();
  }
}
