// Making sure that a click is for the button that the person saw.

/** How long after a button has moved under a resting pointer a click on it is taken for an accident. */
const SURPRISE_MS = 500;

const pointer = { x: -1, y: -1, surprisedAt: -Infinity, isInUse: false };

const actionUnderIt = () => document.elementFromPoint(pointer.x, pointer.y)?.closest("[data-action]")?.getAttribute("data-action");

/** Whether the latest input came from the pointer, and not the keyboard. */
export const isUsingThePointer = () => pointer.isInUse;

/** @param {() => void} draw */
export function noticingShifts(draw) {
  const before = actionUnderIt();
  draw();
  if (actionUnderIt() !== before) pointer.surprisedAt = performance.now();
}

addEventListener("pointermove", ({ clientX: x, clientY: y }) => Object.assign(pointer, { x, y, surprisedAt: -Infinity }), true);
addEventListener("pointerdown", () => (pointer.isInUse = true), true);
addEventListener("keydown", () => (pointer.isInUse = false), true);
addEventListener(
  "click",
  (event) => {
    if (!(event.target instanceof Element && event.target.closest("[data-action], dialog button"))) return;
    const isASurprise = event.detail > 0 && performance.now() - pointer.surprisedAt < SURPRISE_MS;
    if (event.detail > 1 || isASurprise) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  true,
);
