// Actions, through which the page makes every change on the hub.

import { h } from "./dom.mjs";
import { Refusal } from "./hub.mjs";
import { sentence } from "./parts.mjs";
import { isUsingPointer } from "./pointer.mjs";
import { pause } from "./session.mjs";

/** @typedef {import("./session.mjs").Session} Session */

/**
 * @typedef {object} Action
 * @property {string} id An action is ignored while another with the same id is pending.
 * @property {string} operation
 * @property {object} input Includes the state that the person saw, where the hub can check it.
 * @property {(result: any) => string | {warning: string}} describe Formats the hub's answer.
 * @property {string} [confirm] A question to ask first.
 */

/** How long the layout is frozen after a clicked action, and how long a success notice shows. */
const [HOLD_MS, NOTICE_MS] = [600, 4000];

/**
 * @param {Session} session
 * @param {Action} action
 * @param {(refusal: Refusal | null) => void} [onEnd] Called as soon as the result is known.
 */
export async function act(session, { id, operation, input, describe }, onEnd) {
  if (session.pending.has(id)) return;
  const holds = isUsingPointer() ? 1 : 0;
  session.pending.add(id);
  session.holds += holds;
  session.notice = null;
  session.draw();
  try {
    const said = describe(await session.call(operation, input));
    const notice = (session.notice = typeof said === "string" ? { text: said, tone: "done" } : { text: said.warning, tone: "warning" });
    // Warnings and errors stay until they are dismissed.
    if (notice.tone === "done") setTimeout(() => session.notice === notice && dismiss(session), NOTICE_MS);
    onEnd?.(null);
  } catch (error) {
    const refusal = Refusal.of(error);
    const hint = refusal.isTransient ? "It is not known whether this was done." : refusal.hint;
    session.notice = { text: `${sentence(refusal.message)} ${hint}`, tone: "error" };
    onEnd?.(refusal);
  }
  session.draw();
  await pause(holds * HOLD_MS);
  session.holds -= holds;
  await session.refresh();
  session.pending.delete(id);
  session.draw();
}

/** @param {Session} session */
export function dismiss(session) {
  session.notice = null;
  session.draw();
}

/**
 * Returns the attributes of an action's button. It is never `disabled`, which would lose the focus.
 *
 * @param {Session} session
 * @param {string} id
 */
export function actionAttributes(session, id, isAvailable = true) {
  const isPending = session.pending.has(id);
  return { "data-action": id, "aria-busy": isPending && "true", "aria-disabled": (isPending || !isAvailable) && "true" };
}

/**
 * @param {Session} session
 * @param {{label: string, about: string, kind?: string, isAvailable?: boolean}} button `about` is for a screen reader.
 * @param {Action} action
 */
export function actionButton(session, { label, about, kind, isAvailable = true }, action) {
  async function onclick() {
    if (!isAvailable || session.pending.has(action.id)) return;
    if (!action.confirm || (await isConfirmed(action.confirm, label))) await act(session, action);
  }
  const marks = actionAttributes(session, action.id, isAvailable);
  return h("button", { type: "button", class: kind, "aria-label": `${label} ${about}`, "data-key": label, onclick, ...marks }, label);
}

const dialog = /** @type {HTMLDialogElement} */ (document.getElementById("confirm"));

export function closeDialog() {
  dialog.close("");
  dialog.replaceChildren();
}

/**
 * @param {string} question
 * @param {string} verb
 * @returns {Promise<boolean>}
 */
function isConfirmed(question, verb) {
  const choice = (/** @type {string} */ label, /** @type {string} */ kind) => h("button", { class: kind, onclick: () => dialog.close(label) }, label);
  dialog.replaceChildren(h("p", { id: "confirm-question" }, question), h("div", { class: "row" }, choice("Cancel", ""), choice(verb, "danger")));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === verb), { once: true }));
}

/**
 * @param {string} team
 * @param {string} name
 * @returns {Action}
 */
export const resumeAction = (team, name) => ({
  id: `resume ${team} ${name}`,
  operation: "resume",
  input: { team, name },
  describe: ({ not_running }) =>
    not_running ? { warning: `${name} is not running. Its mail waits until its window or \`crewline supervise\` starts.` } : `Resumed ${name}.`,
});

/**
 * Describes a message's receipts.
 *
 * @param {string} done
 * @param {import("./types.d.ts").Receipt[]} deliveries
 */
export function describeDeliveries(done, deliveries) {
  const heldUp = deliveries.filter((it) => it.state === "stored" && it.reason).map((it) => `Stored for ${it.to}: ${it.reason}.`);
  return heldUp.length > 0 ? { warning: heldUp.join(" ") } : done;
}
