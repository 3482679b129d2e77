// What the team's turns have used, with the figures and caveats of `crewline usage`. Days are those of UTC.

import { budgets } from "./budgets.mjs";
import { h } from "./dom.mjs";
import { compact, count, dollars, empty, number, section, table, withCode } from "./parts.mjs";

/** @typedef {import("./types.d.ts").Usage} Usage */
/** @typedef {import("./types.d.ts").Used} Used */

const CHART_DAYS = 14;
const [HEIGHT, FOOT, HEAD] = [180, 22, 20];
const PERIODS = new Map([["", "All that is kept"], ["30", "The last 30 days"], ["14", "The last 14 days"], ["1", "Today"]]);

/**
 * @param {import("./session.mjs").Session} session
 * @returns {import("./types.d.ts").View<{period: string, byDay: Usage, byAgent: Usage, all: import("./types.d.ts").Budget[], names: string[]}>}
 */
export function usage(session) {
  /** @type {import("./budgets.mjs").Form} */
  let form = { name: "" };
  let [chosenPeriod, linkedAgent] = ["", ""];
  return {
    async load() {
      const period = chosenPeriod;
      const [byDay, byAgent, { budgets: all }, { agents }] = await Promise.all([
        session.call("get_usage", { by: "day", days: CHART_DAYS }),
        session.call("get_usage", { by: "agent", days: Number(period) || null }),
        session.call("get_budgets"),
        session.call("list_agents"),
      ]);
      return { period, byDay, byAgent, all, names: agents.flatMap((/** @type {import("./types.d.ts").Agent} */ it) => (it.foreign ? [] : it.name)) };
    },
    render({ period, byDay, byAgent, all, names }) {
      if (session.place.agent !== linkedAgent) [linkedAgent, form] = [session.place.agent, { name: session.place.agent }];
      const nothing = empty("Nothing has been used in that time.", "Headless turns report what they use. Windows do not.");
      const days = byDay.rows.length > 0 ? [chart(byDay, all.find((it) => it.agent === null)?.tokens), caveat(byDay.totals.without_tokens, "tokens")] : nothing;
      const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) => ((chosenPeriod = target.value), session.refresh());
      const options = [...PERIODS].map(([value, label]) => h("option", { value, selected: value === chosenPeriod }, label));
      const menu = h("label", { class: "row pager", "data-key": "period" }, "Period", h("select", { "data-value": chosenPeriod, onchange }, options));
      return h(
        "div",
        {},
        section(`Model tokens in the last ${CHART_DAYS} days (UTC)`, days),
        budgets(session, all, names, form),
        section("By agent", menu, byAgent.rows.length > 0 ? figures(byAgent, PERIODS.get(period) ?? "") : h("p", { class: "quiet" }, "No usage has been reported.")),
      );
    },
  };
}

/** @param {Used} [used] */
const tokensOf = (used) => (used?.input_tokens ?? 0) + (used?.output_tokens ?? 0);

/**
 * @param {number} reports
 * @param {string} what
 */
const caveat = (reports, what) => reports > 0 && h("p", { class: "quiet", "data-key": what }, `${count(reports, "report")} gave no ${what}, so more was used than is shown.`);

/**
 * @param {Usage} usage
 * @param {string} period
 */
function figures({ rows, totals, more }, period) {
  /** @type {(amount: number | null, missing: number, show?: (amount: number) => string) => import("./dom.mjs").Child} */
  const figure = (amount, missing, show = number) => (amount === null ? h("span", { class: "quiet" }, "unknown") : `${missing > 0 ? "at least " : ""}${show(amount)}`);
  const row = (/** @type {string} */ name, /** @type {Used} */ it) => ({
    key: name,
    cells: [h("strong", {}, name), number(it.turns), ...[it.input_tokens, it.cached_tokens, it.output_tokens].map((tokens) => figure(tokens, it.without_tokens)), figure(it.cost_usd, it.without_cost, dollars)],
  });
  const listed = rows.toSorted((a, b) => tokensOf(b) - tokensOf(a)).map((it) => row(it.name ?? "none", it));
  return [
    table(["Agent", "Turns", "Input", "Cached", "Output", "Cost"], [...listed, row(`Total: ${period.toLowerCase()}`, totals)]),
    totals.input_tokens !== null && caveat(totals.without_tokens, "tokens"),
    totals.cost_usd !== null && caveat(totals.without_cost, "cost"),
    more && h("p", { class: "quiet" }, withCode("The total includes more agents, which `crewline usage --agent NAME` shows.")),
  ];
}

/**
 * @param {Usage} usage
 * @param {number | null | undefined} budget
 */
function chart({ rows }, budget) {
  const days = Array.from({ length: CHART_DAYS }, (_, index) => {
    const day = new Date(Date.now() - (CHART_DAYS - 1 - index) * 86_400_000).toISOString().slice(0, 10);
    return { day, tokens: tokensOf(rows.find((row) => row.name === day)) };
  });
  const highest = Math.max(...days.map((it) => it.tokens));
  const y = (/** @type {number} */ tokens) => HEIGHT - FOOT - ((HEIGHT - FOOT - HEAD) * tokens) / Math.max(1, budget ?? 0, highest);
  const x = (/** @type {number} */ place) => `${(100 * place) / CHART_DAYS}%`;
  const bars = days.map(({ day, tokens }, index) =>
    h(
      "g",
      { class: budget != null && tokens >= budget ? "spent" : "" },
      h("title", {}, `${day}: ${number(tokens)} tokens`),
      h("rect", { x: x(index + 0.15), width: x(0.7), y: y(tokens), height: y(0) - y(tokens), rx: 3 }),
      h("text", { x: x(index + 0.5), y: y(tokens) - 5, class: "amount" }, tokens > 0 && compact(tokens)),
      h("text", { x: x(index + 0.5), y: HEIGHT - 4 }, Number(day.slice(8))),
    ),
  );
  const rule = (/** @type {number} */ tokens, /** @type {string} */ kind) => h("line", { x1: 0, x2: "100%", y1: y(tokens), y2: y(tokens), class: kind });
  const limit = budget != null && [rule(budget, "limit"), h("text", { x: 0, y: y(budget) - 6, class: "limit" }, `Budget: ${compact(budget)} a day`)];
  const label = `Tokens a day. ${days.filter((it) => it.tokens > 0).map((it) => `${it.day}: ${it.tokens}`).join(", ")}`;
  return h(
    "div",
    { class: "card", "data-key": "chart" },
    h("svg", { class: "chart", height: HEIGHT, width: "100%", role: "img", "aria-label": label }, rule(0, "axis"), bars, limit),
    h("small", {}, `The tallest bar is ${number(highest)} tokens.`),
  );
}
