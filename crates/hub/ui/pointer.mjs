// Makes sure that a click goes to the button that the person saw.

/** How long clicks are ignored after a button has moved under a resting pointer. */
const CLICK_GUARD_MS = 500;

const pointer = { x: -1, y: -1, shiftedAt: -Infinity, isInUse: false };

const actionUnderPointer = () => document.elementFromPoint(pointer.x, pointer.y)?.closest("[data-action]")?.getAttribute("data-action");

/** Whether the latest input came from the pointer, and not the keyboard. */
export const isUsingPointer = () => pointer.isInUse;

/** @param {() => void} draw */
export function trackLayoutShift(draw) {
  const before = actionUnderPointer();
  draw();
  if (actionUnderPointer() !== before) pointer.shiftedAt = performance.now();
}

addEventListener(
  "pointermove",
  ({ clientX: x, clientY: y }) => {
    // Moving to another button is a new choice. A tremor within the same button is not.
    const before = actionUnderPointer();
    Object.assign(pointer, { x, y });
    if (actionUnderPointer() !== before) pointer.shiftedAt = -Infinity;
  },
  true,
);
addEventListener("pointerdown", () => (pointer.isInUse = true), true);
addEventListener("keydown", () => (pointer.isInUse = false), true);
addEventListener(
  "click",
  (event) => {
    if (!(event.target instanceof Element && event.target.closest("[data-action], dialog button"))) return;
    const isAfterShift = event.detail > 0 && performance.now() - pointer.shiftedAt < CLICK_GUARD_MS;
    if (event.detail > 1 || isAfterShift) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  true,
);
