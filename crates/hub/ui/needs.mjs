// What needs the person, in all their teams, each with what clears it.

import { asker, composer } from "./composer.mjs";
import { h } from "./dom.mjs";
import { body } from "./message.mjs";
import { badge, button, section, sentence, span, withCode } from "./parts.mjs";

/** @typedef {import("./types.d.ts").App} App */
/** @typedef {import("./types.d.ts").Need} Need */

const HEADLINES = {
  question: "asks you",
  waiting: "is waiting on you",
  held: "has mail that is held",
  loop: "was stopped in a loop",
  budget: "has spent today's budget",
};

/**
 * A question begins its thread, so this box shares a draft with that thread's.
 *
 * @param {App} app
 * @param {{team: string, id: string, from: string}} question
 */
function answerBox(app, question) {
  const [{ team, id, from }, to] = [question, asker(app, question)];
  const after = [
    h("a", { class: "end", href: app.href({ view: "threads", team, thread: id }) }, "Open the thread"),
    button("Decline", `the question from ${from}`, () => to.send("I will not answer this.", `decline ${id}`, ""), "plain"),
  ];
  const buttons = (/** @type {typeof to} */ chosen) => h("button", { class: "primary" }, chosen.label === to.label ? "Answer" : "Send");
  return composer(app, { id, label: `Answer ${from}`, recipients: [to], buttons, after });
}

/**
 * @param {App} app
 * @param {Need} need
 */
function remedy(app, { remedy: kind, team, agent, id }) {
  const name = agent ?? "";
  switch (kind) {
    case "reply":
      return answerBox(app, { team, id: id ?? "", from: name });
    case "resume":
      return button("Resume", name, () => app.act("resume", { team, name }, `Resumed ${name}.`), "primary");
    case "poke":
      return button("Wake", name, () => app.act("poke", { team, to: name }, `Woke ${name}.`), "primary");
    case "set_budget":
      return h("a", { class: "button primary", href: app.href({ view: "usage", team, agent: name }) }, "Raise the budget");
    default:
      return h("p", { class: "quiet" }, "Go to its window: Crewline never answers a dialog or touches a draft.");
  }
}

/**
 * @param {App} app
 * @param {Need} need
 */
function card(app, need) {
  const { kind, team, agent, id, html, since } = need;
  return h(
    "article",
    { class: "card need", "data-key": `${kind} ${team} ${agent} ${id}` },
    h(
      "header",
      { class: "row" },
      h("span", {}, h("strong", {}, agent ?? `The team ${team}`), ` ${HEADLINES[kind]}`),
      need.foreign && badge("foreign"),
      h("span", { class: "quiet end" }, team, since && ` · ${span(Date.now() - Date.parse(since))} ago`),
    ),
    id && html ? body(`${id}-start`, html) : h("p", {}, withCode(sentence(need.text))),
    remedy(app, need),
  );
}

/** @param {App} app */
export function needs(app) {
  const { needs: all, more } = app.overview;
  const calm = h("p", { class: "card calm", "data-key": "calm" }, h("strong", {}, "Nothing needs you. "), "Questions, held wakes, stopped loops and spent budgets will show here.");
  return section(
    "Needs you",
    all.length > 0 ? all.map((need) => card(app, need)) : calm,
    more && h("p", { class: "quiet" }, "More will show as you clear these."),
  );
}
