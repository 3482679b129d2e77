// What several views are made of.

import { h } from "./dom.mjs";

/** @typedef {import("./dom.mjs").Child} Child */

/** @param {number} ms */
export function span(ms) {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 90) return `${seconds} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} days`;
}

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const NUMBER = new Intl.NumberFormat(undefined, { notation: "compact", maximumFractionDigits: 1 });

/** @param {string} at */
export function time(at) {
  const date = new Date(at);
  const format = date.toDateString() === new Date().toDateString() ? TIME : DATE;
  return h("time", { datetime: at, title: at }, format.format(date));
}

/** @param {number} number */
export const compact = (number) => NUMBER.format(number);

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");

/**
 * Crewline's own words, in which backticks mark a command.
 *
 * @param {string} text
 */
export const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));

/** @param {string} name */
export const who = (name) => (name === "human" ? "you" : name);

const MEANINGS = new Map([
  ["implicit", "The last words of a turn, taken for its answer"],
  ["foreign", "From another owner, or their agent"],
  ["stored", "On disk, and not yet read"],
  ["woken", "A wake has been sent, and it is not yet read"],
]);

/**
 * @param {string} word
 * @param {string} [tone] The word itself, if the style sheet knows that.
 */
export const badge = (word, tone = word) => h("span", { class: "badge", "data-tone": tone, title: MEANINGS.get(tone) }, word);

/**
 * @param {string} title
 * @param {string} advice
 */
export const empty = (title, advice) =>
  h("div", { class: "empty", "data-key": "empty" }, h("p", {}, h("strong", {}, title)), h("p", {}, withCode(advice)));

/**
 * @param {string} title
 * @param {Child[]} children
 */
export const section = (title, ...children) =>
  h("section", { "data-key": title, "aria-label": title }, h("h2", {}, title), ...children);

/**
 * At a phone's width each row becomes a card, whose cells are labelled by their headings.
 *
 * @param {string[]} headings
 * @param {{key: string, cells: Child[]}[]} rows
 */
export function table(headings, rows) {
  const row = (/** @type {(typeof rows)[0]} */ { key, cells }) =>
    h("tr", { "data-key": key }, cells.map((cell, index) => h("td", { "data-label": headings[index] }, cell)));
  const head = h("thead", {}, h("tr", {}, headings.map((heading) => h("th", { scope: "col" }, heading))));
  return h("div", { class: "card table", "data-key": "table" }, h("table", {}, head, h("tbody", {}, rows.map(row))));
}

/**
 * @param {string} label
 * @param {string} about What it is for, as a screen reader is to add it.
 * @param {() => unknown} onclick
 * @param {string} [kind]
 */
export const button = (label, about, onclick, kind = "") =>
  h("button", { type: "button", class: kind, "aria-label": `${label} ${about}`, onclick, "data-key": label }, label);

/**
 * @param {string} question
 * @param {string} verb
 * @returns {Promise<boolean>}
 */
export function confirmed(question, verb) {
  const dialog = /** @type {HTMLDialogElement} */ (document.getElementById("confirm"));
  const choice = (/** @type {string} */ label, /** @type {string} */ kind) =>
    h("button", { class: kind, onclick: () => dialog.close(label) }, label);
  dialog.replaceChildren(h("p", { id: "confirm-question" }, question), h("div", { class: "row" }, choice("Cancel", ""), choice(verb, "danger")));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === verb), { once: true }));
}
