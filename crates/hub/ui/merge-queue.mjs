// The merge queue: what waits for the person, what is under way, and what has landed.

import { actionButton } from "./actions.mjs";
import { h } from "./dom.mjs";
import { evidenceFolds } from "./evidence.mjs";
import { landingBadges, setbacks } from "./landings.mjs";
import { agentLink, deviceOf, empty, section, time, visible, withCode } from "./parts.mjs";

/** @typedef {import("./session.mjs").Session} Session */
/** @typedef {import("./types.d.ts").QueueEntry} QueueEntry */

/**
 * @param {Session} session
 * @returns {import("./types.d.ts").View<import("./types.d.ts").MergeQueue>}
 */
export function mergeQueue(session) {
  const evidence = evidenceFolds(session);

  /** @param {QueueEntry} entry */
  function card(entry) {
    const { id, title, agent, client, task, into, commit, status, reason, obstacle, summary, findings = [], warnings = [], updated_at: updatedAt } = entry;
    const isReady = Boolean(entry.ready_commit);
    const review = [summary, ...findings.map((it) => `- ${it}`)].filter(Boolean).join("\n");
    // A worker is removed once its work has landed, and its name may be another's by now.
    const links = agent && (status === "landed" ? h("span", {}, agent) : [agentLink(session, agent), agentLink(session, agent, { tab: "diff", label: "Diff" })]);
    return h(
      "article",
      { class: "card landing", "data-key": id },
      h("header", { class: "row" }, h("strong", {}, visible(title ?? `The work of ${agent}`)), landingBadges(entry), h("span", { class: "quiet end" }, time(updatedAt))),
      h("div", { class: "row", "data-key": "who" }, links, h("small", {}, [client, into && `into ${visible(into)}`].filter(Boolean).join(" · ")), commit && h("code", {}, commit.slice(0, 7)), setbacks(entry)),
      // A reason can quote a command's output, in which backticks mean nothing.
      (obstacle || (reason && !isReady)) && h("pre", { class: "written", tabindex: 0, "data-key": "reason" }, visible(obstacle ?? reason ?? "")),
      review && (isReady || entry.verdict === "changes") && h("p", { class: "review", "data-key": "review" }, h("strong", {}, `${entry.reviewer}: `), visible(review)),
      h("ul", { class: "warnings", "data-key": "warnings" }, warnings.map((it) => h("li", {}, visible(it)))),
      task && evidence.render(task),
      isReady && agent && h("div", { class: "row decision", "data-key": "land" }, landButton(session, entry, agent)),
    );
  }

  return {
    load: () => (evidence.poll(), session.call("get_merge_queue")),
    render({ not_landed: notLanded, under_way: underWay, landed }) {
      const parts = Object.entries({ "Not landed": notLanded, "Under way": underWay, Landed: landed }).filter(([, entries]) => entries.length > 0);
      const nothing = section("Merge queue", empty("Nothing is on its way to a branch.", "Start some work with `crewline work`, or land an agent's with `crewline land`."));
      return h("div", {}, parts.length > 0 ? parts.map(([title, entries]) => section(title, entries.map(card))) : nothing);
    },
  };
}

/**
 * @param {Session} session
 * @param {QueueEntry} entry
 * @param {string} agent
 */
function landButton(session, { id, title, into }, agent) {
  const device = deviceOf(session, agent);
  if (device) return h("p", { class: "quiet" }, withCode(`This work is only on another machine, ${device}. Run \`crewline land ${agent}\` there.`));
  const what = title ? `“${visible(title)}”` : `the work of ${agent}`;
  return actionButton(session, { label: "Land", about: what, kind: "primary" }, {
    id: `land ${id}`,
    operation: "land_ready",
    input: { team: session.place.team, id },
    confirm: `Land ${what} on ${visible(into)}?`,
    describe: () => `The work of ${agent} is in the queue for ${visible(into)}.`,
  });
}
