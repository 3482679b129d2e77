// What is known of a landing, in the words that `crewline work` uses.

import { h } from "./dom.mjs";
import { badge, count } from "./parts.mjs";

/** @typedef {import("./types.d.ts").Landing} Landing */

/** @type {Record<string, string>} */
const STAGES = { waiting: "waiting", starting: "starting", working: "being written", queued: "queued", checking: "checking", reviewing: "in review", fixing: "being fixed" };
const SETBACKS = { conflict: "conflict", check_failed: "failed check", changes_requested: "change request" };

/**
 * Renders a landing's stage or result, its check and its verdict.
 *
 * @param {Landing} landing
 */
export function landingBadges({ stage, status, is_checked: isChecked, verdict, reviewer, needs_approval: needsApproval }) {
  const isSuccess = status === "landed" || status === "ready";
  const state = status ? badge(status.replaceAll("_", " "), isSuccess ? "done" : "failed") : needsApproval ? badge("needs your approval", "waiting") : badge(STAGES[stage] ?? "landing", "busy");
  // At any other stage, the check and the verdict can be those of an earlier version.
  const hasPassed = isSuccess || (!status && ["landing", "cleaning"].includes(stage));
  const isCheckCurrent = hasPassed || (status ? ["changes_requested", "review_unavailable"].includes(status) : stage === "reviewing");
  return [
    state,
    isChecked && isCheckCurrent ? badge("check passed", "done") : isSuccess && badge("not checked", "waiting"),
    verdict === "approve" && hasPassed ? badge(`approved by ${reviewer}`, "done") : isSuccess && badge("not reviewed", "waiting"),
    verdict === "changes" && !status && badge(`${reviewer} asked for changes`, "waiting"),
  ];
}

/**
 * Says why the work went back to its author, if it did.
 *
 * @param {Landing} landing
 */
export function setbacks({ rounds }) {
  const causes = Object.entries(SETBACKS).flatMap(([cause, noun]) => {
    const times = rounds.filter((it) => it === cause).length;
    return times > 0 ? count(times, noun) : [];
  });
  return causes.length > 0 && h("small", { "data-key": "setbacks" }, `Sent back for ${causes.join(", ")}`);
}
