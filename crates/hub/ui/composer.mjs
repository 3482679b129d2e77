// The message composer.
//
// A draft outlives its text box and a reload, and keeps its original recipient even if new mail arrives. The box
// is cleared when the text is sent. If the response is lost, the text is resent only as an
// identical call, which the hub recognises by its retry key.

import { act, actionAttributes } from "./actions.mjs";
import { h } from "./dom.mjs";
import { button } from "./parts.mjs";
import { sending } from "./sending.mjs";

/** @typedef {import("./drafts.mjs").Draft} Draft */
/** @typedef {import("./sending.mjs").Recipient} Recipient */
/** @typedef {import("./session.mjs").Session} Session */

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
      const [key, how] = [crypto.randomUUID(), event.submitter?.getAttribute("value") ?? ""];
      // Each message is a separate action, so the next one need not wait for the layout to settle.
      draft.outgoing = { to, body: draft.text, how, key, attempt: key, isLost: false };
      draft.text = "";
    }
    send(session, draft);
  }
  /** @param {KeyboardEvent & {currentTarget: HTMLTextAreaElement}} event */
  function onkeydown(event) {
    const { form } = event.currentTarget;
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form?.requestSubmit(form.querySelector("button.primary"));
  }
  /** @param {{target: HTMLTextAreaElement}} event */
  function oninput({ target }) {
    Object.assign(draft, { text: target.value, begunFor: to });
    session.saveDrafts();
  }
  /** @param {{target: HTMLSelectElement}} event */
  function onchange({ target }) {
    Object.assign(draft, { chosen: target.value, begunFor: all.find((it) => it.label === target.value) });
    session.saveDrafts();
    session.draw();
  }

  const options = all.map((it) => h("option", { "data-key": it.label, selected: it.label === to.label }, it.label));
  const marks = { ...actionAttributes(session, draft.outgoing?.attempt ?? actionId), "data-action": actionId };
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
  if (!sent || session.pending.has(sent.attempt)) return;
  sent.isLost = false;
  session.saveDrafts();
  const action = sending(sent.to, sent.body, sent.how);
  void act(session, { ...action, id: sent.attempt, input: { ...action.input, key: sent.key } }, (refusal) => {
    // A retry is a separate action too, but has the same retry key.
    if (refusal?.isTransient) draft.outgoing = { ...sent, attempt: crypto.randomUUID(), isLost: true };
    else if (refusal) takeBack(draft);
    else draft.outgoing = undefined;
    session.saveDrafts();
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
    button("Edit", "the message that may not have been sent", () => (takeBack(draft), session.saveDrafts(), session.draw())),
  ];
  const state = isLost ? "This may not have been sent. Trying again cannot send it twice." : "Sending…";
  return h("div", { class: "outgoing", "data-key": "outgoing" }, h("div", { class: "row" }, h("small", {}, state), choices), h("span", { class: "words" }, body));
}

/** The buttons of a message that starts a thread. */
export const askOrSend = () => [{ label: "Ask", how: "ask" }, { label: "Send without asking", how: "send" }];
