// One agent's page: what it needs, its transcript, its diff and its snapshots.

import { diff, snapshots } from "./changes.mjs";
import { askOrSend, composer } from "./composer.mjs";
import { h } from "./dom.mjs";
import { needsOf } from "./needs.mjs";
import { badge, deviceOf, empty, sentence, visible, withCode } from "./parts.mjs";
import { runnerButtons } from "./runners.mjs";
import { transcript } from "./transcript.mjs";

/** @typedef {import("./session.mjs").Session} Session */
/** @typedef {import("./types.d.ts").Agent} Agent */
/** @typedef {{poll(subject: {isBusy: boolean, state: string}): void, render(): import("./dom.mjs").Child}} Tab */

/** Each tab's title, and the command that shows the same on the agent's machine. */
const TABS = {
  transcript: { title: "Transcript", make: transcript, command: (/** @type {string} */ name) => `transcript ${name}` },
  diff: { title: "Diff", make: diff, command: (/** @type {string} */ name) => `diff ${name}` },
  snapshots: { title: "Snapshots", make: snapshots, command: () => "restore --list" },
};

/**
 * @param {Session} session
 * @returns {import("./types.d.ts").View<{listed?: Agent}>}
 */
export function agent(session) {
  const { agent: name, team } = session.place;
  const tabs = Object.entries(TABS).map(([id, about]) => ({ id, ...about, ...about.make(session, name) }));
  const current = () => tabs.find((it) => it.id === session.place.tab) ?? tabs[0];

  /**
   * Says why the current tab's content cannot be shown here, if it cannot.
   *
   * @param {Agent} [listed]
   */
  function elsewhere(listed) {
    const [{ command }, device] = [current(), deviceOf(session, name)];
    if (listed?.foreign) return empty("This is only on another owner's machine.", `${name} belongs to ${listed.owner}.`);
    return device && empty(`This is only on another machine, ${device}.`, `Run \`crewline ${command(name)}\` there.`);
  }

  return {
    async load() {
      /** @type {{agents: Agent[]}} */
      const { agents } = await session.call("list_agents");
      const listed = agents.find((it) => it.name === name);
      if (!elsewhere(listed)) current().poll({ isBusy: listed?.state === "busy", state: JSON.stringify(listed ?? null) });
      return { listed };
    },
    render({ listed }) {
      const links = tabs.map(({ id, title }) => h("a", { href: session.href({ agent: name, tab: id }), "aria-current": id === current().id && "page" }, title));
      const write = listed && composer(session, { id: `agent ${team} ${name}`, label: `Write to ${name}`, recipients: [{ label: name, team, to: name }], buttons: askOrSend });
      return h(
        "div",
        {},
        h("div", { class: "card profile", "data-key": "profile" }, profile(session, name, listed), write),
        needsOf(session, name),
        h("nav", { class: "tabs", "aria-label": `About ${name}`, "data-key": "tabs" }, links),
        h("section", { "aria-label": current().title, "data-key": current().id }, elsewhere(listed) || current().render()),
      );
    },
  };
}

/**
 * @param {Session} session
 * @param {string} name
 * @param {Agent} [listed]
 */
function profile(session, name, listed) {
  if (!listed) return [h("h2", {}, visible(name)), h("p", { class: "quiet" }, "It is not in this team now. A worker is removed once its work has landed, and its transcript is kept.")];
  const { state, client, headless, branch, cwd, problem, held, muted, foreign, owner, remark } = listed;
  const facts = [client, headless && `headless, ${headless}`, remark].filter(Boolean).join(" · ");
  const trouble = problem ?? held;
  const title = h("div", { class: "row" }, h("h2", {}, name), badge(state), muted && badge("muted"), foreign && badge(owner ?? "", "foreign"), h("small", {}, facts));
  return [
    h("header", { class: "row runner", "data-key": "head" }, title, headless && !foreign && runnerButtons(session, listed)),
    h("p", { "data-key": "where" }, branch && h("code", {}, visible(branch)), cwd && h("small", {}, ` ${visible(cwd)}`)),
    trouble && h("p", { class: "quiet", "data-key": "trouble" }, withCode(sentence(trouble))),
  ];
}
