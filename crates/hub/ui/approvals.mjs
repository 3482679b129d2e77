// A request for a permission, shown exactly as it was made, with Approve and Deny.

import { actionButton } from "./actions.mjs";
import { h } from "./dom.mjs";
import { span } from "./parts.mjs";

/** @typedef {import("./types.d.ts").Approval} Approval */

/** Characters that are invisible, or that reorder the text around them. */
const HIDDEN = /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/**
 * @param {import("./session.mjs").Session} session
 * @param {Approval} approval
 */
export function approvalCard(session, approval) {
  const { id, agent, team, tool, status, asked_at: askedAt } = approval;
  const isWake = tool === "wake";
  const button = (/** @type {string} */ label, /** @type {boolean} */ approve) =>
    actionButton(
      session,
      { label, about: `the request ${id} of ${agent}`, kind: approve ? "primary" : "" },
      { id: `decide ${id}`, operation: "decide_approval", input: { team, id, approve }, describe: outcome },
    );
  return h(
    "article",
    { class: "card need approval", "data-key": `approval ${id}` },
    h(
      "header",
      { class: "row" },
      h("span", {}, h("strong", {}, agent), isWake ? " has a message that needs your approval" : " asks for your approval"),
      h("span", { class: "quiet end" }, `${team} · ${span(Date.now() - Date.parse(askedAt))} ago`),
    ),
    h(
      "dl",
      {},
      field("Tool", tool),
      field("Command", approval.command),
      field("Paths", approval.paths?.join("\n")),
      field(isWake ? "Message" : "Details", approval.details),
      field("Folder", approval.cwd),
      field("Reason", approval.reason),
    ),
    status === "expired" && h("p", { class: "quiet" }, tool === "land" ? "Its landing is blocked. Approve this, and land it again." : "Its turn went on without this. Approving it starts a new turn."),
    h("div", { class: "row decision", "data-key": "decision" }, button("Approve", true), button("Deny", false)),
  );
}

/**
 * @param {string} label
 * @param {string | null | undefined} text
 */
function field(label, text) {
  const visible = text?.replace(HIDDEN, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);
  return visible ? [h("dt", {}, label), h("dd", {}, visible)] : [];
}

/** @param {import("./types.d.ts").Decided} decided */
function outcome({ agent, tool, status, is_late: isLate }) {
  if (status !== "approved") return `Denied the request of ${agent}.`;
  if (isLate && tool === "land") return `Approved. Land ${agent} again.`;
  return isLate ? `Approved. ${agent} is told in its next turn.` : `Approved the request of ${agent}.`;
}
