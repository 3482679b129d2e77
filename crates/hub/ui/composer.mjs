// The box that a person writes in.
//
// A draft outlives its box, and keeps the recipient that it was begun for, whatever arrives meanwhile.
// Its key stays the same through failed tries, so one whose answer was lost is not sent twice.

import { h } from "./dom.mjs";

/**
 * @typedef {object} Recipient
 * @property {string} label It also tells one from another.
 * @property {(body: string, key: string, how: string) => Promise<boolean>} send `how` is the button's value.
 */

/** @type {Map<string, {text: string, begunFor?: Recipient, chosen?: string, tried?: [string, string]}>} */
const drafts = new Map();

/**
 * @param {import("./types.d.ts").App} app
 * @param {object} about
 * @param {string} about.id Boxes with the same one share a draft.
 * @param {string} about.label
 * @param {Recipient[]} about.recipients The likeliest first.
 * @param {(to: Recipient) => import("./dom.mjs").Child} about.buttons
 * @param {import("./dom.mjs").Child} [about.after]
 */
export function composer(app, { id, label, recipients, buttons, after }) {
  const draft = drafts.get(id) ?? { text: "" };
  drafts.set(id, draft);
  const to = (draft.text && draft.begunFor) || (recipients.find((it) => it.label === draft.chosen) ?? recipients[0]);
  const all = recipients.some((it) => it.label === to.label) ? recipients : [to, ...recipients];

  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  async function onsubmit(event) {
    event.preventDefault();
    const [box, body, how] = [event.currentTarget.querySelector("textarea"), draft.text, event.submitter?.getAttribute("value") ?? ""];
    const what = JSON.stringify([body, to.label, how]);
    if (draft.tried?.[0] !== what) draft.tried = [what, crypto.randomUUID()];
    if (!(await to.send(body, draft.tried[1], how))) return;
    draft.tried = undefined;
    if (box && draft.text === body) box.value = draft.text = "";
  }
  /** @param {KeyboardEvent & {currentTarget: HTMLTextAreaElement}} event */
  function onkeydown(event) {
    const { form } = event.currentTarget;
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form?.requestSubmit(form.querySelector("button"));
  }
  const oninput = (/** @type {{target: HTMLTextAreaElement}} */ { target }) => Object.assign(draft, { text: target.value, begunFor: to });
  /** @param {{target: HTMLSelectElement}} event */
  function onchange({ target }) {
    Object.assign(draft, { chosen: target.value, begunFor: all.find((it) => it.label === target.value) });
    app.draw();
  }

  const options = all.map((it) => h("option", { "data-key": it.label, selected: it.label === to.label }, it.label));
  return h(
    "form",
    { class: "composer", "data-key": id, onsubmit },
    all.length > 1 && h("label", { class: "row", "data-key": "to" }, "To", h("select", { "data-value": to.label, onchange }, options)),
    h("textarea", { rows: 2, required: true, "aria-label": label, placeholder: `${label}…`, "data-key": "text", "data-fixed": true, oninput, onkeydown }, draft.text),
    h("div", { class: "row", "data-key": "buttons" }, buttons(to), h("small", {}, "Ctrl+Enter"), after),
  );
}

/**
 * @param {import("./types.d.ts").App} app
 * @param {{team: string, id: string, from: string}} question
 * @returns {Recipient}
 */
export const asker = (app, { team, id, from }) => ({
  label: `${from}, as the answer`,
  send: (body, key) => app.act("reply", { team, id, body, key }, `Answered ${from}.`),
});
