// What the team's turns have used, with the figures and caveats of `crewline usage`. Days are those of UTC.

import { budgets } from "./budgets.mjs";
import { CHART_DAYS, chart } from "./chart.mjs";
import { h } from "./dom.mjs";
import { compact, count, dollars, empty, number, section, table, withCode } from "./parts.mjs";

/** @typedef {import("./types.d.ts").Usage} Usage */
/** @typedef {import("./types.d.ts").Used} Used */

/** @type {import("./chart.mjs").Measure} */
const COST = { name: "Cost", of: (used) => used.cost_usd, exact: dollars, short: (amount) => (amount < 0.01 ? dollars(amount) : `$${amount.toFixed(2)}`) };
/** @type {import("./chart.mjs").Measure} */
const TOKENS = { name: "Tokens", of: (used) => (used.input_tokens ?? used.output_tokens) === null ? null : tokensOf(used), exact: (amount) => `${number(amount)} tokens`, short: compact };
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
      const [ofTeam, { rows, totals }] = [all.find((it) => it.agent === null), byDay];
      const nothing = empty("Nothing has been used in that time.", "Usage shows here after an agent's first turn.");
      const tokens = rows.length > 0 ? [chart(byDay, TOKENS, ofTeam?.tokens), caveat(totals.without_tokens, "tokens")] : nothing;
      const noCost = h("p", { class: "quiet" }, "No client has reported a cost. Crewline does not estimate one.");
      const cost = totals.cost_usd === null ? noCost : [chart(byDay, COST, ofTeam?.cost_usd), caveat(totals.without_cost, "cost")];
      const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) => ((chosenPeriod = target.value), session.refresh());
      const options = [...PERIODS].map(([value, label]) => h("option", { value, selected: value === chosenPeriod }, label));
      const menu = h("label", { class: "row pager", "data-key": "period" }, "Period", h("select", { "data-value": chosenPeriod, onchange }, options));
      return h(
        "div",
        {},
        rows.length > 0 && section(`Cost in the last ${CHART_DAYS} days (UTC)`, cost),
        section(`Model tokens in the last ${CHART_DAYS} days (UTC)`, tokens),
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
