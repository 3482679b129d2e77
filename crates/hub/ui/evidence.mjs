// The checks and verdicts of a task. They can be long, so they are fetched only while they are unfolded.

import { h } from "./dom.mjs";
import { badge, fold, time, visible } from "./parts.mjs";
import { Polled } from "./polled.mjs";

/** @typedef {import("./types.d.ts").Evidence} Evidence */

const INTERVAL_MS = 2000;

/** @param {import("./session.mjs").Session} session */
export function evidenceFolds(session) {
  const { team } = session.place;
  /** @type {Map<string, Polled<Evidence[]>>} The unfolded ones, by their task's id. */
  const unfolded = new Map();
  /** @type {Set<string>} The unfolded ones that have been drawn since the last poll. */
  const drawn = new Set();

  /**
   * @param {string} id
   * @param {boolean} isOpen
   */
  function toggle(id, isOpen) {
    if (!isOpen) return unfolded.delete(id);
    const fetch = async () => (await session.call("task_list", { team, id })).tasks[0]?.evidence ?? [];
    unfolded.set(id, unfolded.get(id) ?? new Polled(session, INTERVAL_MS, fetch));
    return unfolded.get(id)?.poll();
  }

  return {
    poll() {
      for (const id of drawn) unfolded.get(id)?.poll();
      drawn.clear();
    },
    /** @param {string} id */
    render(id) {
      drawn.add(id);
      const list = (/** @type {Evidence[]} */ all) => (all.length > 0 ? h("ol", { class: "evidence" }, all.map(entry)) : h("p", { class: "quiet" }, "Nothing has run yet."));
      return fold("Checks and verdicts", unfolded.has(id), (isOpen) => toggle(id, isOpen), unfolded.get(id)?.render(list));
    },
  };
}

/** @param {Evidence} it */
function entry({ kind, at, tree, passed, result, command, reviewer, output }) {
  return h(
    "li",
    {},
    h("div", { class: "row" }, h("strong", {}, reviewer ? `${kind} by ${reviewer}` : kind), badge(result, passed ? "done" : "failed")),
    h("small", {}, command && h("code", {}, visible(command)), ` tree ${tree.slice(0, 7)} · `, time(at)),
    output && h("pre", { class: "written", tabindex: 0 }, visible(output)),
  );
}
