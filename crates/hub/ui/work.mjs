// The task board, headless agents, and workers' channels.

import { channels } from "./channels.mjs";
import { h } from "./dom.mjs";
import { runners } from "./runners.mjs";
import { tasks } from "./tasks.mjs";

/**
 * @param {import("./session.mjs").Session} session
 * @returns {import("./types.d.ts").View<any[]>}
 */
export function work(session) {
  /** @type {import("./types.d.ts").View<any>[]} */
  const parts = [tasks(session), runners(session), channels(session)];
  return {
    load: () => Promise.all(parts.map((part) => part.load())),
    render: (loaded) => h("div", {}, parts.map((part, index) => part.render(loaded[index]))),
  };
}
