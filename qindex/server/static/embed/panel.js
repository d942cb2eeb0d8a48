// The floating panel: a dialog that is not modal, and takes the focus only when asked to.
import { urlOf } from "../shared/api.js";
import { element } from "../shared/dom.js";
import { directionFor } from "../shared/language.js";

const SHEETS = ["shared/theme", "shared/answer", "visitor/results", "embed/panel"];
const TAB_STOPS = "button, summary, a[href], [tabindex='0']";
const ARROW_STOPS = ".summary button, summary, a.question";
// All that is outside one of these may be inert, or close it when it is clicked.
const LAYERS = "dialog, [popover], [role=dialog], [aria-modal=true]";

/** As objects, which a site's style-src does not refuse. */
export const loadSheets = () =>
  Promise.all(
    SHEETS.map(async (name) => {
      const reply = await fetch(urlOf(`static/${name}.css`));
      if (!reply.ok) throw new Error(`${reply.url} gave ${reply.status}.`);
      return new CSSStyleSheet().replace(await reply.text());
    }),
  );

export class Panel {
  // In a shadow tree, neither the site's styles nor these reach the other.
  host = element("qindex-suggestions", { className: "qindex" });
  notice = element("p", { className: "kept" });
  #status = element("p", { className: "unseen", role: "status" });
  #dialog;
  #frame;

  /** `leave()` must give the focus back to the field, and `dismiss()` close the panel too. */
  constructor({ sheets, language, say, content, leave, dismiss }) {
    const close = { type: "button", className: "quiet close", ariaLabel: say("close") };
    this.#dialog = element(
      "div",
      { role: "dialog", ariaLabel: say("panel"), popover: "manual", tabIndex: -1 },
      element("div", { className: "scroller" }, content),
      element("button", { ...close, onclick: dismiss }, "×"),
      this.notice,
    );
    this.#dialog.addEventListener("keydown", (event) => this.#onKey(event, leave, dismiss));
    const speech = { className: "frame", lang: language, dir: directionFor(language) };
    this.#frame = element("div", speech, this.#status, this.#dialog);
    const shadow = this.host.attachShadow({ mode: "open" });
    shadow.adoptedStyleSheets = sheets;
    shadow.append(this.#frame);
  }

  get isOpen() {
    return this.#dialog.matches(":popover-open");
  }

  /** Outside the body, so that no element of the site gains a sibling or a child. */
  attachTo(field) {
    const parent = field.closest(LAYERS) ?? document.documentElement;
    if (this.host.parentNode !== parent) parent.append(this.host);
    const { color, fontFamily } = getComputedStyle(field.parentElement);
    // Light text means a dark site. The browser converts any colour, to a form that starts with that.
    Object.assign(this.#frame.style, { fontFamily, color: `oklab(from ${color} l a b)` });
    const lightness = Number.parseFloat(getComputedStyle(this.#frame).color.split("(")[1]);
    this.#frame.style.colorScheme = lightness > 0.7 ? "dark" : "light";
  }

  /** At a place from placement.js, or with none, nowhere. */
  show(place) {
    if (!this.host.isConnected) return;
    if (Boolean(place) !== this.isOpen) this.#dialog.togglePopover();
    if (!place) return;
    Object.assign(this.#dialog.style, {
      left: `${place.left}px`,
      top: `${place.edge}px`,
      width: `${place.width}px`,
      maxHeight: `${place.height}px`,
      translate: place.upwards ? "0 -100%" : "",
    });
  }

  announce(text) {
    if (this.#status.textContent !== text) this.#status.textContent = text;
  }

  focus() {
    (this.#shown(ARROW_STOPS)[0] ?? this.#dialog).focus();
  }

  #shown(selector) {
    return [...this.#dialog.querySelectorAll(selector)].filter((part) => part.checkVisibility());
  }

  #onKey(event, leave, dismiss) {
    const { key, target, shiftKey } = event;
    const atStart = target.tabIndex < 0; // on the panel itself, and not on a control
    const tabStops = this.#shown(TAB_STOPS);
    const atEdge = shiftKey ? atStart || target === tabStops[0] : target === tabStops.at(-1);
    event.stopPropagation(); // or the site's own shortcuts would act on it
    if (key === "Escape") {
      event.preventDefault();
      dismiss();
    } else if (key === "Tab" && atEdge) {
      // The panel stands just after its field, from which the browser goes on forwards.
      if (shiftKey) event.preventDefault();
      leave();
    } else if (key === "ArrowDown" || key === "ArrowUp") {
      const stops = this.#shown(ARROW_STOPS);
      if (!(atStart || stops.includes(target)) || this.#scrollsFirst(target, key)) return;
      event.preventDefault();
      const place = stops.indexOf(target) + (key === "ArrowDown" ? 1 : -1);
      if (place < 0) leave();
      else stops[place]?.focus();
    }
  }

  /** The down arrow shows the rest of a long answer before it leaves that. */
  #scrollsFirst(target, key) {
    const bottomOf = (selector) => target.closest(selector)?.getBoundingClientRect().bottom;
    return key === "ArrowDown" && bottomOf("details[open]") > bottomOf(".scroller") + 1;
  }
}
