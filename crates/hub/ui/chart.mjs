// A bar chart of the team's usage by day.

import { h } from "./dom.mjs";

export const CHART_DAYS = 14;
const [HEIGHT, FOOT, HEAD] = [180, 22, 20];

/**
 * @typedef {object} Measure
 * @property {string} name
 * @property {(used: import("./types.d.ts").Used) => number | null} of Null if no turn reported it.
 * @property {(amount: number) => string} exact
 * @property {(amount: number) => string} short
 */

/**
 * @param {import("./types.d.ts").Usage} usage
 * @param {Measure} measure
 * @param {number | null | undefined} budget
 */
export function chart({ rows }, { name, of, exact, short }, budget) {
  const days = Array.from({ length: CHART_DAYS }, (_, index) => {
    const day = new Date(Date.now() - (CHART_DAYS - 1 - index) * 86_400_000).toISOString().slice(0, 10);
    const row = rows.find((it) => it.name === day);
    const amount = row ? of(row) : 0;
    return { day, amount: amount ?? 0, isUnknown: amount === null, text: amount === null ? "unknown" : exact(amount) };
  });
  const highest = Math.max(...days.map((it) => it.amount));
  const y = (/** @type {number} */ amount) => HEIGHT - FOOT - ((HEIGHT - FOOT - HEAD) * amount) / (Math.max(budget ?? 0, highest) || 1);
  const x = (/** @type {number} */ place) => `${(100 * place) / CHART_DAYS}%`;
  const bars = days.map(({ day, amount, isUnknown, text }, index) =>
    h(
      "g",
      { class: budget != null && amount >= budget ? "spent" : "" },
      h("title", {}, `${day}: ${text}`),
      h("rect", { x: x(index + 0.15), width: x(0.7), y: y(amount), height: y(0) - y(amount), rx: 3 }),
      h("text", { x: x(index + 0.5), y: y(amount) - 5, class: isUnknown ? "" : "amount" }, isUnknown ? "?" : amount > 0 && short(amount)),
      h("text", { x: x(index + 0.5), y: HEIGHT - 4 }, Number(day.slice(8))),
    ),
  );
  const rule = (/** @type {number} */ amount, /** @type {string} */ kind) => h("line", { x1: 0, x2: "100%", y1: y(amount), y2: y(amount), class: kind });
  const limit = budget != null && [rule(budget, "limit"), h("text", { x: 0, y: y(budget) - 6, class: "limit" }, `Budget: ${short(budget)} a day`)];
  const label = `${name} a day. ${days.filter((it) => it.amount > 0 || it.isUnknown).map((it) => `${it.day}: ${it.text}`).join(", ")}`;
  return h(
    "div",
    { class: "card", "data-key": "chart" },
    h("svg", { class: "chart", height: HEIGHT, width: "100%", role: "img", "aria-label": label }, rule(0, "axis"), bars, limit),
    h("small", {}, `The tallest bar is ${exact(highest)}.`),
  );
}
