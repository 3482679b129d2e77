// The home view: what needs the person's attention, the team's agents, and the latest threads.

import { h } from "./dom.mjs";
import { needs } from "./needs.mjs";
import { agentLink, badge, deviceOf, empty, section, table, who } from "./parts.mjs";
import { threadRow } from "./thread-list.mjs";

/** @typedef {import("./types.d.ts").Agent} Agent */
/** @typedef {import("./session.mjs").Session} Session */

const ORDER = ["waiting", "busy", "idle", "unknown", "gone"];
const HEADINGS = ["Agent", "State", "Client", "Where", "Waiting on"];
const LATEST = 4;

/**
 * @param {Session} session
 * @param {Agent} agent
 */
function cells(session, agent) {
  const { name, role, remark, state, unread, client, headless, cwd, branch, foreign } = agent;
  const machine = deviceOf(session, name) ?? "The hub's machine";
  const waits = session.overview.waits.filter((wait) => wait.from === name);
  const small = (/** @type {import("./dom.mjs").Child[]} */ ...parts) => h("small", {}, ...parts);
  return [
    h("div", {}, h("strong", {}, agentLink(session, name)), role && h("span", { class: "quiet" }, ` ${role}`), foreign && badge(agent.owner ?? "", "foreign"), remark && small(remark)),
    h("div", {}, badge(state), agent.muted && badge("muted"), unread > 0 && small(`${unread} unread`)),
    client && h("div", {}, client, headless && small(`headless, ${headless}`)),
    cwd && h("div", {}, `${machine} `, branch && h("code", {}, branch), small(cwd)),
    waits.map(({ id, on }) => h("a", { href: session.href({ view: "threads", thread: id }) }, who(on))),
  ];
}

/**
 * @param {Session} session
 * @returns {import("./types.d.ts").View<[{agents: Agent[]}, {threads: import("./types.d.ts").Thread[]}]>}
 */
export const team = (session) => ({
  worksWithoutATeam: true,
  async load() {
    if (!session.place.team) return [{ agents: [] }, { threads: [] }];
    return Promise.all([session.call("list_agents"), session.call("list_threads", { limit: LATEST, notices: false })]);
  },
  render([{ agents }, { threads }]) {
    const sorted = agents.toSorted((a, b) => ORDER.indexOf(a.state) - ORDER.indexOf(b.state));
    const roster = agents.length > 0
      ? table(HEADINGS, sorted.map((agent) => ({ key: agent.name, cells: cells(session, agent) })))
      : empty("Nobody is here yet.", "Run `crewline install`, then open `claude` or `codex` in a repository. To see how it looks, try `crewline demo`.");
    return h(
      "div",
      {},
      needs(session),
      section("Team", roster),
      threads.length > 0 && section("Latest", h("ul", { class: "card threads" }, threads.map((it) => threadRow(session, it)))),
    );
  },
});
