// An agent's conversation, as its client recorded it.

import { h } from "./dom.mjs";
import { button, empty, time, visible, withCode } from "./parts.mjs";
import { Polled } from "./polled.mjs";

/** @typedef {import("./types.d.ts").Transcript} Transcript */

const INTERVAL_MS = 2000;
const PAGE_ENTRIES = 50;

/**
 * @param {import("./session.mjs").Session} session
 * @param {string} name
 * @returns {import("./agent.mjs").Tab}
 */
export function transcript(session, name) {
  const { team } = session.place;
  let showsTools = true;
  /** @type {string[]} The position of each earlier page that has been turned to. */
  let positions = [];
  const open = () => {
    const input = { team, name, tools: showsTools, limit: PAGE_ENTRIES, before: positions.at(-1) };
    return new Polled(session, INTERVAL_MS, () => /** @type {Promise<Transcript>} */ (session.call("view_transcript", input)));
  };
  let page = open();
  /** @param {string[]} wanted */
  function turnTo(wanted) {
    positions = wanted;
    page = open();
    page.poll();
    session.draw();
  }

  /** @param {Transcript} read */
  function entries({ entries: all, earlier }) {
    const older = earlier && button("Older", "entries", () => turnTo([...positions, earlier]));
    const list = all.length > 0 ? h("ol", { class: "card transcript", "data-key": "entries" }, all.toReversed().map((it) => entry(it, name))) : empty("No entries.", "");
    return [list, h("div", { class: "row pager", "data-key": "older" }, older)];
  }

  const onchange = (/** @type {{target: HTMLInputElement}} */ { target }) => ((showsTools = target.checked), turnTo([]));
  return {
    // An earlier page never changes.
    poll: (subject) => page.poll(positions.length > 0 ? { isBusy: false, state: "" } : subject),
    render: () => [
      h(
        "div",
        { class: "row pager", "data-key": "options" },
        h("label", { class: "row" }, h("input", { type: "checkbox", checked: showsTools, onchange }), "Tool calls"),
        h("small", {}, "Newest first"),
        positions.length > 0 && button("Newer", "entries", () => turnTo(positions.slice(0, -1))),
      ),
      page.render(entries),
    ].flat(),
  };
}

/**
 * @param {Transcript["entries"][0]} it
 * @param {string} name
 */
function entry({ at, kind, from, tool, text, truncated }, name) {
  const speakers = { prompt: "you", mail: `mail from ${from ?? "another session"}`, answer: name, call: tool ?? "a tool", output: "output", error: "error" };
  return h(
    "li",
    { "data-kind": kind },
    h("div", { class: "row" }, h("strong", {}, visible(speakers[kind])), h("small", { class: "end" }, time(at))),
    h("pre", {}, visible(text)),
    truncated && h("small", {}, withCode(`The middle is left out. \`crewline transcript ${name}\` shows more.`)),
  );
}
