// What the team's turns have used, against its budgets. Days are those of UTC.

import { h } from "./dom.mjs";
import { badge, compact, empty, section, table } from "./parts.mjs";

/** @typedef {import("./types.d.ts").App} App */
/** @typedef {import("./types.d.ts").Budget} Budget */
/** @typedef {import("./types.d.ts").UsageRow} UsageRow */

const DAYS = 14;
const [HEIGHT, FOOT, HEAD] = [180, 22, 20];

/** @param {UsageRow} [row] */
const tokensOf = (row) => (row?.input_tokens ?? 0) + (row?.output_tokens ?? 0);

/** @param {number} amount */
const dollars = (amount) => `$${amount.toFixed(2)}`;

/**
 * @param {UsageRow[]} rows
 * @param {number | null | undefined} budget
 */
function chart(rows, budget) {
  const days = Array.from({ length: DAYS }, (_, index) => {
    const day = new Date(Date.now() - (DAYS - 1 - index) * 86_400_000).toISOString().slice(0, 10);
    return { day, tokens: tokensOf(rows.find((row) => row.name === day)) };
  });
  const top = Math.max(1, budget ?? 0, ...days.map((it) => it.tokens));
  const y = (/** @type {number} */ tokens) => HEIGHT - FOOT - ((HEIGHT - FOOT - HEAD) * tokens) / top;
  const x = (/** @type {number} */ place) => `${(100 * place) / DAYS}%`;
  const bars = days.map(({ day, tokens }, index) =>
    h(
      "g",
      { class: budget != null && tokens >= budget ? "spent" : "" },
      h("title", {}, `${day}: ${tokens} tokens`),
      h("rect", { x: x(index + 0.15), width: x(0.7), y: y(tokens), height: y(0) - y(tokens), rx: 3 }),
      h("text", { x: x(index + 0.5), y: y(tokens) - 5, class: "amount" }, tokens > 0 && compact(tokens)),
      h("text", { x: x(index + 0.5), y: HEIGHT - 4 }, Number(day.slice(8))),
    ),
  );
  const rule = (/** @type {number} */ tokens, /** @type {string} */ kind) => h("line", { x1: 0, x2: "100%", y1: y(tokens), y2: y(tokens), class: kind });
  const limit = budget != null && [rule(budget, "limit"), h("text", { x: 0, y: y(budget) - 6, class: "limit" }, `Budget: ${compact(budget)} a day`)];
  const label = `Tokens a day. ${days.filter((it) => it.tokens > 0).map((it) => `${it.day}: ${it.tokens}`).join(", ")}`;
  return h("div", { class: "card", "data-key": "chart" }, h("svg", { class: "chart", height: HEIGHT, width: "100%", role: "img", "aria-label": label }, rule(0, "axis"), bars, limit));
}

/** @param {Budget} budget */
function standing({ agent, tokens, cost_usd: cost, used_tokens, used_cost_usd, is_spent }) {
  const name = agent ?? "The whole team";
  /** @type {(used: number, most: number | null, show: (amount: number) => string) => Element | null} */
  const meter = (used, most, show) =>
    most === null
      ? null
      : h("div", {}, h("progress", { value: Math.min(used, most), max: most || 1, "aria-label": `Used by ${name}` }), h("small", {}, `${show(used)} of ${show(most)}${show === compact ? " tokens" : ""}`));
  return h(
    "article",
    { class: `card ${is_spent ? "spent" : ""}`, "data-key": name },
    h("header", { class: "row" }, h("strong", {}, name), is_spent && badge("spent", "failed")),
    meter(used_tokens, tokens, compact),
    meter(used_cost_usd, cost, dollars),
  );
}

/**
 * @param {App} app
 * @param {string[]} names
 * @param {Budget[]} budgets
 * @param {{name: string}} chosen Whose budget the form is for.
 */
function budgetForm(app, names, budgets, chosen) {
  // Both limits are set at once, so each field starts with what is in force.
  const { tokens: mostTokens, cost_usd: mostCost } = budgets.find((it) => (it.agent ?? "") === chosen.name) ?? {};
  /** @type {(label: string, name: string, step: string, value?: number | null) => Element} */
  const field = (label, name, step, value) =>
    h("label", { "data-key": `${name} ${chosen.name} ${value}` }, label, h("input", { name, type: "number", min: 0, step, value, placeholder: "No limit" }));
  const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) => ((chosen.name = target.value), app.draw());
  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  function onsubmit(event) {
    event.preventDefault();
    const fields = new FormData(event.currentTarget);
    const [tokens, cost_usd] = ["tokens", "cost"].map((name) => (fields.get(name) ? Number(fields.get(name)) : null));
    const done = tokens === null && cost_usd === null ? "The budget is cleared." : "The budget is set.";
    return app.act("set_budget", { agent: fields.get("agent") || null, tokens, cost_usd }, done);
  }
  const options = [h("option", { value: "" }, "The whole team"), ...names.map((name) => h("option", { "data-key": name, selected: name === chosen.name }, name))];
  return h(
    "form",
    { class: "card row fields", "data-key": "set", onsubmit },
    h("label", {}, "For", h("select", { name: "agent", "data-value": chosen.name, onchange }, options)),
    field("Tokens a day", "tokens", "1", mostTokens),
    field("Dollars a day", "cost", "any", mostCost),
    h("button", { class: "primary", "data-key": "set" }, "Set budget"),
  );
}

/**
 * @param {App} app
 * @returns {import("./types.d.ts").View}
 */
export function usage(app) {
  /** @type {[{rows: UsageRow[]}, {rows: UsageRow[]}, {budgets: Budget[]}, {agents: import("./types.d.ts").Agent[]}]} */
  let loaded = [{ rows: [] }, { rows: [] }, { budgets: [] }, { agents: [] }];
  const chosen = { name: app.place.agent };
  return {
    async load() {
      loaded = await Promise.all([
        app.call("get_usage", { by: "day", days: DAYS }),
        app.call("get_usage", { by: "agent", days: DAYS }),
        app.call("get_budgets"),
        app.call("list_agents"),
      ]);
    },
    render() {
      const [{ rows: days }, { rows: agents }, { budgets }, roster] = loaded;
      const known = (/** @type {number | null} */ amount, show = compact) => (amount === null ? h("span", { class: "quiet" }, "not reported") : show(amount));
      const rows = agents.toSorted((a, b) => tokensOf(b) - tokensOf(a)).map((it) => ({
        key: it.name ?? "",
        cells: [h("strong", {}, it.name), it.turns, known(it.input_tokens), known(it.output_tokens), known(it.cost_usd, dollars)],
      }));
      const nothing = empty("Nothing has been used.", "Headless turns report what they use. Windows do not.");
      return h(
        "div",
        {},
        section(`Model tokens in the last ${DAYS} days (UTC)`, days.length > 0 ? chart(days, budgets.find((it) => it.agent === null)?.tokens) : nothing),
        section("Today's budgets", h("div", { class: "grid" }, budgets.map(standing)), budgetForm(app, roster.agents.filter((it) => !it.foreign).map((it) => it.name), budgets, chosen)),
        rows.length > 0 && section("By agent", table(["Agent", "Turns", "Input", "Output", "Cost"], rows)),
      );
    },
  };
}
