// The first view: what needs the person, who is in the team, and what they last said.

import { h } from "./dom.mjs";
import { needs } from "./needs.mjs";
import { badge, empty, section, table, who } from "./parts.mjs";
import { threadRow, threadsOf, withNews } from "./threads.mjs";

/** @typedef {import("./types.d.ts").Agent} Agent */
/** @typedef {import("./types.d.ts").App} App */

const ORDER = ["waiting", "busy", "idle", "unknown", "gone"];
const HEADINGS = ["Agent", "State", "Client", "Where", "Waiting on"];
const [LATEST, LOOKED_AT] = [4, 40];

/**
 * @param {App} app
 * @param {Agent} agent
 */
function cells(app, agent) {
  const { name, role, remark, state, unread, client, headless, cwd, branch, foreign } = agent;
  const machine = Object.hasOwn(app.overview.machines, name) ? app.overview.machines[name] : cwd && "The hub's machine";
  const waits = app.overview.waits.filter((wait) => wait.from === name);
  const small = (/** @type {import("./dom.mjs").Child[]} */ ...parts) => h("small", {}, ...parts);
  return [
    h("div", {}, h("strong", {}, name), role && h("span", { class: "quiet" }, ` ${role}`), foreign && badge(agent.owner ?? "", "foreign"), remark && small(remark)),
    h("div", {}, badge(state), agent.muted && badge("muted"), unread > 0 && small(`${unread} unread`)),
    client && h("div", {}, client, headless && small(`headless, ${headless}`)),
    cwd && h("div", {}, `${machine} `, branch && h("code", {}, branch), small(cwd)),
    waits.map(({ id, on }) => h("a", { href: app.href({ view: "threads", thread: id }) }, who(on))),
  ];
}

/**
 * @param {App} app
 * @returns {import("./types.d.ts").View}
 */
export function team(app) {
  /** @type {Agent[]} */
  let agents = [];
  /** @type {import("./types.d.ts").Message[]} */
  let latest = [];
  return {
    async load() {
      if (!app.place.team) return;
      /** @type {[{agents: Agent[]}, import("./types.d.ts").Log]} */
      const [roster, log] = await Promise.all([app.call("list_agents"), app.call("read_log", { limit: LOOKED_AT, brief: true, notices: false })]);
      agents = roster.agents.toSorted((a, b) => ORDER.indexOf(a.state) - ORDER.indexOf(b.state));
      latest = withNews(log.messages, latest).slice(-LOOKED_AT);
    },
    arrived(messages) {
      latest = withNews(latest, messages);
    },
    render() {
      const threads = threadsOf(latest).slice(0, LATEST);
      const roster = agents.length > 0
        ? table(HEADINGS, agents.map((agent) => ({ key: agent.name, cells: cells(app, agent) })))
        : empty("Nobody is here yet.", "Run `crewline install`, then open `claude` or `codex` in a repository. To see how it looks, try `crewline demo`.");
      return h(
        "div",
        {},
        needs(app),
        section("Team", roster),
        threads.length > 0 && section("Latest", h("ul", { class: "card threads" }, threads.map((it) => threadRow(app, it)))),
      );
    },
  };
}
