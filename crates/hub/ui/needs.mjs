// The items that need the person's attention in all their teams, each with its remedy.

import { actionButton, resumeAction } from "./actions.mjs";
import { approvalCard } from "./approvals.mjs";
import { composer } from "./composer.mjs";
import { h } from "./dom.mjs";
import { body, formatToggle } from "./message.mjs";
import { badge, count, section, sentence, span, withCode } from "./parts.mjs";
import { asker, sending } from "./sending.mjs";

/** @typedef {import("./session.mjs").Session} Session */
/** @typedef {import("./types.d.ts").Need} Need */

const HEADLINES = {
  question: "asks you",
  waiting: "is waiting on you",
  held: "has mail that is held",
  loop: "was stopped in a loop",
  budget: "has spent today's budget",
  mail: "wrote to you",
};

/** @param {Session} session */
export function needs(session) {
  const { needs: listed, approvals, count: total, is_count_partial: isPartial } = session.overview;
  const calm = h("p", { class: "card calm", "data-key": "calm" }, h("strong", {}, "Nothing needs you. "), "Approvals, questions, unread mail, held wakes, stopped loops and spent budgets will show here.");
  const mail = listed.filter((it) => it.kind === "mail").map((it) => it.id ?? "");
  const cards = [...approvals.map((it) => approvalCard(session, it)), ...listed.map((need) => card(session, need))];
  const rest = total > cards.length || isPartial ? `Showing ${cards.length} of ${total}${isPartial ? " or more" : ""}. More will show as you clear these.` : "";
  const readAll = mail.length > 1 && actionButton(session, { label: `Mark these ${mail.length} messages read`, about: "now" }, markReadAction(mail));
  return section("Needs you", cards.length > 0 ? cards : calm, h("div", { class: "row", "data-key": "rest" }, readAll, h("span", { class: "quiet" }, rest)));
}

/**
 * Renders what one agent of the current team needs, if anything.
 *
 * @param {Session} session
 * @param {string} name
 */
export function needsOf(session, name) {
  const { needs: listed, approvals } = session.overview;
  const isItsOwn = (/** @type {{team: string, agent: string | null}} */ it) => it.team === session.place.team && it.agent === name;
  const cards = [...approvals.filter(isItsOwn).map((it) => approvalCard(session, it)), ...listed.filter(isItsOwn).map((it) => card(session, it))];
  return cards.length > 0 && section("Needs you", cards);
}

/**
 * @param {Session} session
 * @param {Need} need
 */
function card(session, need) {
  const { kind, team, agent, id, html, since } = need;
  return h(
    "article",
    { class: `card need ${kind}`, "data-key": `${kind} ${team} ${agent} ${id}` },
    h(
      "header",
      { class: "row" },
      h("span", {}, h("strong", {}, agent ?? `The team ${team}`), ` ${HEADLINES[kind]}`),
      need.foreign && badge("foreign"),
      h("span", { class: "quiet end" }, team, since && ` · ${span(Date.now() - Date.parse(since))} ago`),
      id && formatToggle(session, { id, team, from: agent ?? "" }),
    ),
    id ? body(session, id, html ?? "") : h("p", {}, withCode(sentence(need.text))),
    remedy(session, need),
  );
}

/**
 * @param {Session} session
 * @param {Need} need
 */
function remedy(session, need) {
  const [{ team }, name, id] = [need, need.agent ?? "", need.id ?? ""];
  const thread = h("a", { class: "end", href: session.href({ view: "threads", team, thread: id, at: id }) }, "Open the thread");
  switch (need.remedy) {
    case "reply":
      return answerBox(session, { team, id, from: name }, thread);
    case "read":
      return h("div", { class: "row" }, actionButton(session, { label: "Mark read", about: `the message from ${name}` }, markReadAction([id])), thread);
    case "resume":
      return actionButton(session, { label: "Resume", about: name, kind: "primary" }, resumeAction(team, name));
    case "poke": {
      const describe = (/** @type {{transport_used: string}} */ woken) => `Sent ${name} a wake, by ${woken.transport_used}.`;
      return actionButton(session, { label: "Wake", about: name, kind: "primary" }, { id: `wake ${team} ${name}`, operation: "poke", input: { team, to: name }, describe });
    }
    case "set_budget":
      return h("a", { class: "button primary", href: session.href({ view: "usage", team, agent: name }) }, "Raise the budget");
    default:
      return h("p", { class: "quiet" }, "Go to its window: Crewline never answers a dialog or touches a draft.");
  }
}

/**
 * Renders the answer box. A question starts its thread, so the box shares that thread's draft.
 *
 * @param {Session} session
 * @param {{team: string, id: string, from: string}} question
 * @param {Element} link
 */
function answerBox(session, question, link) {
  const [{ id, from }, to] = [question, asker(question)];
  const declining = { ...sending(to, "I will not answer this.", ""), id: `decline ${id}`, describe: () => `Declined the question from ${from}.` };
  const after = [link, actionButton(session, { label: "Decline", about: `the question from ${from}`, kind: "plain" }, declining)];
  return composer(session, { id, label: `Answer ${from}`, recipients: [to], buttons: (chosen) => [{ label: chosen.label === to.label ? "Answer" : "Send" }], after });
}

/**
 * @param {string[]} ids
 * @returns {import("./actions.mjs").Action}
 */
const markReadAction = (ids) => ({
  id: `read ${ids}`,
  operation: "get_inbox",
  input: { team: null, ack: ids, peek: true, limit: 1 },
  describe: () => `Marked ${count(ids.length, "message")} read.`,
});
