// The message composer.
//
// A draft outlives its text box, and keeps its original recipient even if new mail arrives. The box
// is cleared when the text is sent. If the response is lost, the text is resent only as an
// identical call, which the hub recognises by its retry key.

import { act, actionAttributes, describeDeliveries } from "./actions.mjs";
import { h } from "./dom.mjs";
import { button } from "./parts.mjs";

/** @typedef {import("./actions.mjs").Action} Action */
/** @typedef {import("./session.mjs").Session} Session */

/**
 * @typedef {object} Recipient
 * @property {string} label The display name, which also identifies the recipient.
 * @property {(body: string, how: string) => Omit<Action, "id">} sending `how` is the button's value.
 */

/**
 * @typedef {object} Draft
 * @property {string} text
 * @property {Recipient} [begunFor]
 * @property {string} [chosen] The label of the recipient that was picked from the menu.
 * @property {{body: string, action: Action, isLost: boolean}} [outgoing] Text that the hub has yet to confirm.
 */

/**
 * @param {Session} session
 * @param {object} about
 * @param {string} about.id Composers with the same id share a draft.
 * @param {string} about.label
 * @param {Recipient[]} about.recipients The likeliest first.
 * @param {(to: Recipient) => {label: string, how?: string}[]} about.buttons Ctrl+Enter presses the
 *   first.
 * @param {import("./dom.mjs").Child} [about.after]
 */
export function composer(session, { id, label, recipients, buttons, after }) {
  const draft = session.drafts.get(id) ?? { text: "" };
  session.drafts.set(id, draft);
  const to = (draft.text && draft.begunFor) || (recipients.find((it) => it.label === draft.chosen) ?? recipients[0]);
  const all = recipients.some((it) => it.label === to.label) ? recipients : [to, ...recipients];
  const actionId = `send ${id}`;

  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    if (!draft.outgoing && draft.text.trim()) {
      const [body, key] = [draft.text, crypto.randomUUID()];
      const sending = to.sending(body, event.submitter?.getAttribute("value") ?? "");
      // Each message is a separate action, so the next one need not wait for the layout to settle.
      draft.outgoing = { body, action: { ...sending, id: key, input: { ...sending.input, key } }, isLost: false };
      draft.text = "";
    }
    send(session, draft);
  }
  /** @param {KeyboardEvent & {currentTarget: HTMLTextAreaElement}} event */
  function onkeydown(event) {
    const { form } = event.currentTarget;
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form?.requestSubmit(form.querySelector("button.primary"));
  }
  const oninput = (/** @type {{target: HTMLTextAreaElement}} */ { target }) => Object.assign(draft, { text: target.value, begunFor: to });
  /** @param {{target: HTMLSelectElement}} event */
  function onchange({ target }) {
    Object.assign(draft, { chosen: target.value, begunFor: all.find((it) => it.label === target.value) });
    session.draw();
  }

  const options = all.map((it) => h("option", { "data-key": it.label, selected: it.label === to.label }, it.label));
  const marks = { ...actionAttributes(session, draft.outgoing?.action.id ?? actionId), "data-action": actionId };
  const submitters = buttons(to).map((it, index) => h("button", { class: index === 0 && "primary", value: it.how, ...marks }, it.label));
  return h(
    "form",
    { class: "composer", "data-key": id, onsubmit },
    all.length > 1 && h("label", { class: "row", "data-key": "to" }, "To", h("select", { "data-value": to.label, onchange }, options)),
    h("textarea", { rows: 2, "aria-label": label, placeholder: `${label}…`, "data-key": "text", "data-fixed": true, "data-value": draft.text, oninput, onkeydown }, draft.text),
    h("div", { class: "row", "data-key": "buttons" }, submitters, h("small", {}, "Ctrl+Enter"), after),
    outgoing(session, draft),
  );
}

/**
 * @param {Session} session
 * @param {Draft} draft
 */
function send(session, draft) {
  const sent = draft.outgoing;
  if (!sent || session.pending.has(sent.action.id)) return;
  sent.isLost = false;
  void act(session, sent.action, (refusal) => {
    // A retry is a separate action too, but has the same retry key.
    if (refusal?.isTransient) draft.outgoing = { ...sent, action: { ...sent.action, id: crypto.randomUUID() }, isLost: true };
    else if (refusal) takeBack(draft);
    else draft.outgoing = undefined;
  });
}

/** @param {Draft} draft */
function takeBack(draft) {
  Object.assign(draft, { text: [draft.outgoing?.body, draft.text].filter(Boolean).join("\n"), outgoing: undefined });
}

/**
 * @param {Session} session
 * @param {Draft} draft
 */
function outgoing(session, draft) {
  if (!draft.outgoing) return null;
  const { body, isLost } = draft.outgoing;
  const choices = isLost && [
    button("Try again", "to send it", () => send(session, draft)),
    button("Edit", "the message that may not have been sent", () => (takeBack(draft), session.draw())),
  ];
  const state = isLost ? "This may not have been sent. Trying again cannot send it twice." : "Sending…";
  return h("div", { class: "outgoing", "data-key": "outgoing" }, h("div", { class: "row" }, h("small", {}, state), choices), h("span", { class: "words" }, body));
}

/**
 * @param {{team: string, id: string, from: string}} question
 * @returns {Recipient}
 */
export const asker = ({ team, id, from }) => ({
  label: `${from}, as the answer`,
  sending: (body) => ({
    operation: "answer_question",
    input: { team, id, body },
    describe: ({ deliveries }) => describeDeliveries(`Answered ${from}.`, deliveries),
  }),
});
