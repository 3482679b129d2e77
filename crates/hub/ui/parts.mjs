// Components and formatters that several views share.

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
 * Formats a cost with up to six decimals, so that a small cost is never shown as zero.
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
 * Describes which part of a long list a page shows.
 *
 * @param {number} offset
 * @param {number} shown
 * @param {number} total
 */
export const range = (offset, shown, total) => `${number(offset + 1)}–${number(offset + shown)} of ${number(total)}`;

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");

/**
 * Renders Crewline's own text, in which backticks mark a command.
 *
 * @param {string} text
 */
export const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));

/** Invisible and text-reordering characters. The hub escapes the same set. */
const HIDDEN = /(?![\n\t]|\r\n)[\p{Cc}\u00ad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}]|(?<!\P{ASCII})(?:\u200c|\u200d)/gu;

/**
 * Spells out the characters with which someone's text could hide or fake a part of itself.
 *
 * @param {string} text
 */
export const visible = (text) => text.replace(HIDDEN, (it) => `\\u${(it.codePointAt(0) ?? 0).toString(16).padStart(4, "0")}`);

/**
 * Links to an agent's page.
 *
 * @param {import("./session.mjs").Session} session
 * @param {string} name
 * @param {{tab?: string, label?: string}} [part]
 */
export const agentLink = (session, name, { tab = "", label = name } = {}) =>
  h("a", { href: session.href({ view: "agent", agent: name, tab }), "aria-label": label !== name && `${label} of ${name}` }, label);

/**
 * The name of the paired device that an agent of the current team is on, if it is on one.
 *
 * @param {import("./session.mjs").Session} session
 * @param {string} name
 */
export const deviceOf = ({ overview: { machines } }, name) => (Object.hasOwn(machines, name) ? machines[name] : undefined);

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
 * @param {string} [tone] The style to use. Defaults to the word itself.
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
 * Renders a table. On a phone, each row becomes a card whose cells are labelled by their headings.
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
 * Renders a button that changes only the page. Use `actionButton` to change the hub.
 *
 * @param {string} label
 * @param {string} about Extra words that a screen reader adds to the label.
 * @param {() => unknown} onclick
 * @param {string} [kind]
 */
export const button = (label, about, onclick, kind = "") =>
  h("button", { type: "button", class: kind, "aria-label": `${label} ${about}`, onclick, "data-key": label }, label);

/** @param {Element[]} cards */
export const grid = (cards) => h("div", { class: "grid", "data-key": "grid" }, cards);

/**
 * @param {string} summary
 * @param {boolean | undefined} isOpen The initial state. After that, the person controls it.
 * @param {(isOpen: boolean) => unknown} onToggle
 * @param {Child} content
 */
export function fold(summary, isOpen, onToggle, content) {
  const ontoggle = (/** @type {ToggleEvent} */ event) => onToggle(event.newState === "open");
  return h("details", { open: isOpen, ontoggle, "data-key": "fold" }, h("summary", {}, summary), content);
}
