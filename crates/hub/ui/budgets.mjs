// Today's budgets, and the form that sets one.

import { act, actionAttributes } from "./actions.mjs";
import { h } from "./dom.mjs";
import { badge, dollars, grid, number, section } from "./parts.mjs";

/** @typedef {import("./session.mjs").Session} Session */
/** @typedef {import("./types.d.ts").Budget} Budget */

/**
 * @typedef {object} Form
 * @property {string} name The agent that the budget is for, or empty for the whole team.
 * @property {{tokens: string, cost: string, seen: {tokens: number | null, cost_usd: number | null}}} [edit]
 *   What has been typed, and the limits that were in force when the typing began.
 */

const DECIMAL = String.raw`(\d+\.?\d*|\.\d+)`;

/**
 * Parses a count as `crewline budget set` does. Returns NaN for input that the command refuses.
 *
 * @param {string} typed
 */
function parseTokens(typed) {
  const text = typed.trim().toLowerCase().replaceAll("_", "");
  const [, amount, unit] = text.match(`^${DECIMAL} *([km])$`) ?? [];
  // 1.000 is a thousand in much of the world, so only a count with a unit may have a point.
  return unit ? Math.round(Number(amount) * (unit === "k" ? 1e3 : 1e6)) : /^\d+$/.test(text) ? Number(text) : NaN;
}

/** @param {string} typed */
const parseDollars = (typed) => Number(typed.trim().match(`^\\$? *${DECIMAL}$`)?.[1] ?? NaN);

/**
 * @param {Session} session
 * @param {Budget[]} all
 * @param {string[]} names
 * @param {Form} form
 */
export const budgets = (session, all, names, form) => section("Today's budgets", grid(all.map(standing)), budgetForm(session, all, names, form));

/** @param {Budget} budget */
function standing({ agent, tokens, cost_usd: cost, used_tokens, used_cost_usd, is_spent }) {
  const name = agent ?? "The whole team";
  /** @type {(used: number, max: number, text: string) => Element} */
  const meter = (used, max, text) => h("div", {}, h("progress", { value: Math.min(used, max), max: max || 1, "aria-label": `Used by ${name}` }), h("small", {}, text));
  return h(
    "article",
    { class: `card ${is_spent ? "spent" : ""}`, "data-key": name },
    h("header", { class: "row" }, h("strong", {}, name), is_spent && badge("spent", "failed")),
    tokens !== null && meter(used_tokens, tokens, `${number(used_tokens)} of ${number(tokens)} tokens`),
    cost !== null && meter(used_cost_usd, cost, `${dollars(used_cost_usd)} of ${dollars(cost)}, counting only clients that report cost`),
  );
}

/**
 * Renders the form. Both limits are set together, so each field starts with its current value.
 *
 * @param {Session} session
 * @param {Budget[]} all
 * @param {string[]} names
 * @param {Form} form
 */
function budgetForm(session, all, names, form) {
  const { tokens = null, cost_usd = null } = all.find((it) => (it.agent ?? "") === form.name) ?? {};
  const current = () => form.edit ?? { tokens: String(tokens ?? ""), cost: String(cost_usd ?? ""), seen: { tokens, cost_usd } };
  const id = `budget ${session.place.team}`;

  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    const edit = current();
    const limits = { tokens: edit.tokens.trim() ? parseTokens(edit.tokens) : null, cost_usd: edit.cost.trim() ? parseDollars(edit.cost) : null };
    const fault = Number.isNaN(limits.tokens) ? "Give tokens as a count such as 500000, 500k or 2M." : Number.isNaN(limits.cost_usd) && "Give dollars such as 20 or 2.50.";
    if (fault) {
      session.notice = { text: `${fault} The budget is unchanged.`, tone: "error" };
      return session.draw();
    }
    const input = { agent: form.name || null, ...limits, if_limits: edit.seen };
    return act(session, { id, operation: "set_budget", input, describe: (result) => describe(form.name, result.budgets) }, (refusal) => {
      if (!refusal || refusal.code === "changed") form.edit = undefined;
    });
  }
  /** @type {(label: string, name: "tokens" | "cost") => Element} */
  const field = (label, name) => {
    const oninput = (/** @type {{target: HTMLInputElement}} */ { target }) => (form.edit = { ...current(), [name]: target.value });
    return h("label", { "data-key": name }, label, h("input", { value: current()[name], "data-value": current()[name], placeholder: "No limit", autocomplete: "off", oninput }));
  };
  const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) => (Object.assign(form, { name: target.value, edit: undefined }), session.draw());
  // A removed agent stays selected, and the hub then refuses its budget.
  const options = [...new Set(["", ...names, form.name])].map((name) => h("option", { "data-key": `for ${name}`, value: name, selected: name === form.name }, name || "The whole team"));
  return h(
    "form",
    { class: "card row fields", "data-key": "set", onsubmit },
    h("label", {}, "For", h("select", { "data-value": form.name, onchange }, options)),
    field("Tokens a day", "tokens"),
    field("Dollars a day", "cost"),
    h("button", { class: "primary", "data-key": "set", ...actionAttributes(session, id) }, "Set budget"),
  );
}

/**
 * @param {string} name
 * @param {Budget[]} all
 */
function describe(name, all) {
  const [whose, budget] = [name || "The team", all.find((it) => (it.agent ?? "") === name)];
  if (!budget) return `${whose} now has no budget.`;
  const limits = [budget.tokens !== null && `${number(budget.tokens)} tokens`, budget.cost_usd !== null && dollars(budget.cost_usd)];
  return `${whose} may now use ${limits.filter(Boolean).join(" or ")} a day.`;
}
