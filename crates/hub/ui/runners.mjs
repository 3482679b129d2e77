// Headless agents: their status, their latest output, and the buttons to stop or resume them.

import { actionButton, resumeAction } from "./actions.mjs";
import { h } from "./dom.mjs";
import { agentLink, badge, empty, fold, grid, section, sentence, withCode } from "./parts.mjs";

/** @typedef {import("./session.mjs").Session} Session */
/** @typedef {import("./types.d.ts").Agent} Agent */

/** How many outputs start expanded. Each expanded output costs one call per second. */
const INITIALLY_OPEN = 4;

/**
 * @param {Session} session
 * @returns {import("./types.d.ts").View<{agent: Agent, output?: string}[]>}
 */
export function runners(session) {
  /** @type {Map<string, boolean>} Whether each agent's output is open. */
  const unfolded = new Map();

  /** @param {{agent: Agent, output?: string}} runner */
  function card({ agent, output }) {
    const [{ name, state, client, headless: mode, problem, held, last_asked: asked }, { team }] = [agent, session.place];
    const budget = session.overview.needs.find((it) => it.kind === "budget" && it.team === team && (it.agent ?? name) === name);
    const trouble = problem ?? budget?.text ?? held;
    const printed = h("div", { class: "output", tabindex: 0, role: "log", "aria-label": `Output of ${name}` }, h("pre", {}, output === "" ? "Nothing has been printed." : output));
    return h(
      "article",
      { class: "card", "data-key": name },
      h("header", { class: "row runner" }, h("div", {}, h("strong", {}, agentLink(session, name)), h("div", { class: "row" }, badge(state), h("small", {}, `${client}, ${mode}`))), runnerButtons(session, agent)),
      h("p", { class: trouble ? "quiet" : "quiet words" }, trouble ? withCode(sentence(trouble)) : asked),
      fold("Latest turn", unfolded.get(name), (isOpen) => (unfolded.set(name, isOpen), session.refresh()), printed),
    );
  }

  return {
    async load() {
      /** @type {{agents: Agent[]}} */
      const { agents } = await session.call("list_agents");
      const load = async (/** @type {Agent} */ agent, /** @type {number} */ index) => {
        unfolded.set(agent.name, unfolded.get(agent.name) ?? index < INITIALLY_OPEN);
        return { agent, output: unfolded.get(agent.name) ? (await session.call("get_runner", { name: agent.name })).output : undefined };
      };
      return Promise.all(agents.filter((it) => it.headless && !it.foreign).map(load));
    },
    render: (all) => section("Headless agents", all.length > 0 ? grid(all.map(card)) : empty("None is here.", "Start one with `crewline spawn codex`.")),
  };
}

/**
 * Resume and Stop. Each keeps its place, so that one never turns into the other under the pointer.
 *
 * @param {Session} session
 * @param {Agent} agent
 */
export function runnerButtons(session, { name, state, problem, muted }) {
  const { team } = session.place;
  return [
    actionButton(session, { label: "Resume", about: name, isAvailable: state !== "busy" && Boolean(problem || muted) }, resumeAction(team, name)),
    actionButton(session, { label: "Stop", about: name, kind: state === "busy" ? "danger" : "", isAvailable: state !== "gone" }, stopAction(team, name)),
  ];
}

/**
 * @param {string} team
 * @param {string} name
 * @returns {import("./actions.mjs").Action}
 */
const stopAction = (team, name) => ({
  id: `stop ${team} ${name}`,
  operation: "stop_agent",
  input: { team, name },
  describe: ({ still_running }) => (still_running ? { warning: `${name} has been told to stop, and has yet to say that it has.` } : `Stopped ${name}. Its mail is kept.`),
});
