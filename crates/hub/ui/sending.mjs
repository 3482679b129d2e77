// The calls that send a message, ask a question or answer one.

import { describeDeliveries } from "./actions.mjs";

/** @typedef {import("./types.d.ts").Outcome} Outcome */

/**
 * Whom a message is for. It is plain data, so that it can be stored with a draft.
 *
 * @typedef {object} Recipient
 * @property {string} label The display name, which also identifies the recipient.
 * @property {string} team
 * @property {string} to
 * @property {string} [question] The id of the question that the message answers.
 * @property {string} [replyTo] The id of the message that it follows.
 */

/**
 * @param {{team: string, id: string, from: string}} question
 * @returns {Recipient}
 */
export const asker = ({ team, id, from }) => ({ label: `${from}, as the answer`, team, to: from, question: id });

/**
 * @param {Recipient} recipient
 * @param {string} body
 * @param {string} how `ask` makes it a question.
 * @returns {Omit<import("./actions.mjs").Action, "id">}
 */
export function sending({ team, to, question, replyTo }, body, how) {
  if (question) return { operation: "answer_question", input: { team, id: question, body }, describe: ({ deliveries }) => describeDeliveries(`Answered ${to}.`, deliveries) };
  if (how === "ask") return { operation: "talk", input: { team, to, body, timeout_s: 0 }, describe: describeQuestion };
  return { operation: "send_message", input: { team, to, body, reply_to: replyTo }, describe: ({ deliveries }) => describeDeliveries(`Sent to ${to}.`, deliveries) };
}

/** @param {Outcome & {results?: Outcome[]}} talked */
function describeQuestion(talked) {
  const trouble = (talked.results?.length ? talked.results : [talked]).flatMap(({ target, status, reason }) => {
    if (status === "timeout") return reason ? `Stored for ${target}: ${reason}.` : [];
    if (status === "completed") return [];
    return reason ? `${target} cannot answer: ${reason}. The question is kept.` : `${target} is not running. The question is stored.`;
  });
  return trouble.length > 0 ? { warning: trouble.join(" ") } : `Asked ${talked.target}.`;
}
