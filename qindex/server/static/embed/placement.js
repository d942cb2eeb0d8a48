// Where the panel goes: near its field, and clear of whatever the visitor needs to send the form.
const GAP = 8;
const NARROWEST = 290;
const WIDEST_BESIDE = 400;
const WIDEST = 620;
const LOWEST = 130;
const TALLEST = 440;
const CONTROLS = "input, textarea, select, button, [contenteditable], [role=button]";
const BUTTONS = "button, [type=submit], [type=image], [role=button]";

/**
 * `{ left, width, edge, height, upwards }` in the viewport, or null if the field is out of view.
 * The panel hangs from `edge`, or stands on it if `upwards`, and is at most `height` tall.
 */
export function placeFor(field, form, direction) {
  const view = viewport();
  const box = field.getBoundingClientRect();
  if (!box.width || box.bottom < view.top || box.top > view.bottom) return null;
  const controls = [...(form ?? document).querySelectorAll(CONTROLS)];
  const boxesOf = (parts) => [box, ...parts.map((part) => part.getBoundingClientRect())];
  const all = boxesOf(controls).filter((each) => each.width && each.right > view.left);
  const vital = controls.filter((part) => part.matches(`${BUTTONS}, :focus`));
  return (
    beside(box, all, view, direction) ??
    between(box, all, view, LOWEST) ??
    between(box, boxesOf(vital), view, LOWEST) ??
    between(box, boxesOf(vital), view, LOWEST / 2)
  );
}

/** What a phone's keyboard leaves of the window. */
function viewport() {
  const { offsetLeft: left, offsetTop: top, width, height } = visualViewport;
  return {
    left: left + GAP,
    top: top + GAP,
    right: left + width - GAP,
    bottom: top + height - GAP,
  };
}

function beside(box, obstacles, view, direction) {
  const end = Math.min(...obstacles.map((each) => each.left)) - 2 * GAP;
  const start = Math.max(...obstacles.map((each) => each.right)) + 2 * GAP;
  const leftWidth = Math.min(end - view.left, WIDEST_BESIDE);
  const sides = [
    { left: start, width: Math.min(view.right - start, WIDEST_BESIDE) },
    { left: end - leftWidth, width: leftWidth },
  ];
  if (direction === "rtl") sides.reverse();
  const side = sides.find(({ width }) => width >= NARROWEST);
  const edge = Math.max(view.top, Math.min(box.top, view.bottom - 2 * LOWEST));
  return side && { ...side, edge, height: Math.min(view.bottom - edge, TALLEST), upwards: false };
}

/** In the field's own column: the nearest gap between obstacles that is `lowest` tall or more. */
function between(box, obstacles, view, lowest) {
  const width = Math.min(Math.max(box.width, NARROWEST), WIDEST, view.right - view.left);
  const left = Math.max(
    view.left,
    Math.min(box.left + (box.width - width) / 2, view.right - width),
  );
  const inColumn = obstacles.filter((each) => each.right > left && each.left < left + width);
  const gaps = [];
  let top = view.top;
  for (const next of [...inColumn.sort((a, b) => a.top - b.top), { top: Infinity }]) {
    const bottom = Math.min(next.top - GAP, view.bottom);
    if (bottom - top >= lowest) gaps.push({ top, bottom });
    top = Math.max(top, next.bottom + GAP);
  }
  // Above a field is its label, so a gap there must be much the nearer to be chosen.
  const isAbove = (gap) => gap.top < box.top;
  const distance = (gap) =>
    isAbove(gap) ? box.top - gap.bottom + 2 * LOWEST : gap.top - box.bottom;
  const [gap] = gaps.sort((a, b) => distance(a) - distance(b));
  if (!gap) return null;
  const [upwards, height] = [isAbove(gap), Math.min(gap.bottom - gap.top, TALLEST)];
  return { left, width, edge: upwards ? gap.bottom : gap.top, height, upwards };
}
