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
const COMPACT = new Intl.NumberFormat(undefined, { notation: "compact", maximumFractionDigits: 1 });

/** @param {string} at */
export function time(at) {
  const date = new Date(at);
  const format = date.toDateString() === new Date().toDateString() ? TIME : DATE;
  return h("time", { datetime: at, title: at }, format.format(date));
}

/** @param {number} amount */
export const compact = (amount) => COMPACT.format(amount);

/** @param {number} amount */
export const number = (amount) => amount.toLocaleString();

/**
 * With up to six decimals, so that a small cost is never shown as none.
 *
 * @param {number} amount
 */
export const dollars = (amount) => `$${amount.toFixed(amount < 0.0001 ? 6 : 4).replace(/(\.\d\d\d*?)0+$/, "$1")}`;

/**
 * @param {number} amount
 * @param {string} noun
 */
export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/**
 * Which of a long list a page shows.
 *
 * @param {number} offset
 * @param {number} shown
 * @param {number} total
 */
export const range = (offset, shown, total) => `${number(offset + 1)}–${number(offset + shown)} of ${number(total)}`;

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
 * A button that changes only the page. One that changes the hub is an `actionButton`.
 *
 * @param {string} label
 * @param {string} about What it is for, as a screen reader is to add it.
 * @param {() => unknown} onclick
 * @param {string} [kind]
 */
export const button = (label, about, onclick, kind = "") =>
  h("button", { type: "button", class: kind, "aria-label": `${label} ${about}`, onclick, "data-key": label }, label);

/** @param {Element[]} cards */
export const grid = (cards) => h("div", { class: "grid", "data-key": "grid" }, cards);

/**
 * @param {string} summary
 * @param {boolean | undefined} isOpen At first. After that it is the person's choice.
 * @param {(isOpen: boolean) => unknown} onToggle
 * @param {Child} content
 */
export function fold(summary, isOpen, onToggle, content) {
  const ontoggle = (/** @type {ToggleEvent} */ event) => onToggle(event.newState === "open");
  return h("details", { open: isOpen, ontoggle, "data-key": "fold" }, h("summary", {}, summary), content);
}
