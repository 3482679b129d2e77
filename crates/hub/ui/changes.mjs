// An agent's changes to files: its diff, and the snapshots around its turns.

import { diffLines } from "./diff.mjs";
import { h } from "./dom.mjs";
import { count, empty, number, table, time, visible, withCode } from "./parts.mjs";
import { Polled } from "./polled.mjs";

/** @typedef {import("./agent.mjs").Tab} Tab */
/** @typedef {import("./session.mjs").Session} Session */
/** @typedef {import("./types.d.ts").Diff} Diff */
/** @typedef {import("./types.d.ts").Snapshots} Snapshots */

/** Each call runs Git in the agent's checkout. */
const INTERVAL_MS = 5000;
/** A file starts folded once this many lines are shown above it. */
const UNFOLDED_LINES = 2000;

/**
 * @param {Session} session
 * @param {string} name
 * @returns {Tab}
 */
export function diff(session, name) {
  const { team } = session.place;
  const polled = new Polled(session, INTERVAL_MS, () => /** @type {Promise<Diff>} */ (session.call("view_diff", { team, name })));
  let [shown, version] = ["", 0];

  /** @param {Diff} read */
  function render({ base, diff: patch, left_out: leftOut = [], next_offset: rest }) {
    if (patch !== shown) [shown, version] = [patch, version + 1];
    const notes = leftOut.map((it) => `It leaves out ${visible(it)}.`);
    if (rest) notes.push(`This is only the start. \`crewline diff ${name}\` prints all of it.`);
    // A long patch is slow to build, so it is built only when it has changed.
    const id = `diff-${team}-${name}-${version}`;
    const files = h("div", { id, "data-key": id, "data-fixed": true }, !document.getElementById(id)?.hasChildNodes() && foldedFiles(patch));
    return [
      h("div", { "data-key": "notes" }, h("small", {}, `Compared with ${base.slice(0, 7)}`), notes.map((it) => h("p", { class: "quiet" }, withCode(it)))),
      patch ? files : empty(`${name} has no changes.`, ""),
    ];
  }
  return { poll: (subject) => polled.poll(subject), render: () => polled.render(render) };
}

/** @param {string} patch */
function foldedFiles(patch) {
  let linesAbove = 0;
  // Every line of a file's content starts with a sign or a space, so none can pass for a header.
  return patch.split(/(?<=\n)(?=diff --git )/).map((file) => {
    const lines = file.split("\n");
    const firstHunk = lines.findIndex((it) => it.startsWith("@@"));
    const changed = firstHunk < 0 ? [] : lines.slice(firstHunk);
    const signs = (/** @type {string} */ sign) => number(changed.filter((it) => it.startsWith(sign)).length);
    const paths = lines[0].slice("diff --git ".length);
    const open = linesAbove < UNFOLDED_LINES;
    linesAbove += lines.length;
    return h(
      "details",
      { class: "card body patch", open },
      h("summary", {}, h("code", {}, visible(/^a\/(.*) b\/\1$/.exec(paths)?.[1] ?? paths)), ` +${signs("+")} −${signs("-")}`),
      h("pre", { tabindex: 0 }, h("code", {}, diffLines(visible(file)))),
    );
  });
}

/**
 * @param {Session} session
 * @param {string} name
 * @returns {Tab}
 */
export function snapshots(session, name) {
  const { team } = session.place;
  const polled = new Polled(session, INTERVAL_MS, () => /** @type {Promise<Snapshots>} */ (session.call("view_snapshots", { team, name })));

  /** @param {Snapshots} read */
  function render({ checkout, snapshots: all }) {
    if (all.length === 0) return empty("No snapshots.", "One is taken at the start and end of each turn, if the uncommitted files have changed.");
    const row = (/** @type {Snapshots["snapshots"][0]} */ { id, at, occasion, files, skipped }) => ({
      key: id,
      cells: [time(at), occasion, h("div", {}, count(files, "file"), skipped.length > 0 && h("small", {}, `Skipped: ${visible(skipped.join(", "))}`)), h("code", {}, `crewline restore --at ${id}`)],
    });
    return [h("p", { class: "quiet", "data-key": "where" }, `These are copies of the uncommitted files in ${visible(checkout)}. To bring one back, run its command there.`), table(["Time", "Taken", "Holds", "To restore"], all.map(row))];
  }
  return { poll: (subject) => polled.poll(subject), render: () => polled.render(render) };
}
