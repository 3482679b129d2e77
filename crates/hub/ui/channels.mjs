// Workers' channels: who has reported what, and who has gone silent.

import { h } from "./dom.mjs";
import { badge, empty, fold, grid, section, span, time, who } from "./parts.mjs";

/** @typedef {import("./types.d.ts").Channel} Channel */
/** @typedef {import("./types.d.ts").WorkerEvent} WorkerEvent */

const MAX_REPORTS = 20;
const LONG_SILENCE_MS = 5 * 60_000;

/**
 * @param {import("./session.mjs").Session} session
 * @returns {import("./types.d.ts").View<Channel[]>}
 */
export function channels(session) {
  /** @type {Map<string, boolean>} Whether the person has opened or closed each channel's reports. */
  const unfolded = new Map();
  /** @type {Map<string, {newest: WorkerEvent[], lastOf: Map<string, WorkerEvent>}>} */
  const reports = new Map();

  /** @param {string} channel */
  async function loadReports(channel) {
    const known = reports.get(channel) ?? { newest: [], lastOf: new Map() };
    reports.set(channel, known);
    for (let more = true; more; ) {
      /** @type {{events: WorkerEvent[], more: boolean}} */
      const news = await session.call("export_channel", { channel, after: known.newest.at(-1)?.seq });
      for (const event of news.events) known.lastOf.set(event.worker, event);
      [known.newest, more] = [[...known.newest, ...news.events].slice(-MAX_REPORTS), news.more];
    }
  }

  /** @param {Channel} it */
  function card({ channel, coordinator, finished, worker_last_event: workers }) {
    const { newest, lastOf } = reports.get(channel) ?? { newest: [], lastOf: new Map() };
    const worker = (/** @type {[string, Channel["worker_last_event"][""]]} */ [name, { kind, age_ms }]) => {
      const silence = `silent for ${span(age_ms)}`;
      const age = kind === "done" ? h("small", {}, `${span(age_ms)} ago`) : age_ms > LONG_SILENCE_MS ? badge(silence, "waiting") : h("small", {}, silence);
      return h("li", {}, h("div", { class: "row" }, name, badge(kind ?? "no report"), h("span", { class: "end" }, age)), kind === "blocked" && words(lastOf.get(name)));
    };
    const list = h("ul", { class: "reports" }, newest.map((it) => h("li", {}, h("small", {}, time(it.at), ` ${it.worker}, ${it.kind}`), words(it))));
    return h(
      "article",
      { class: "card", "data-key": channel },
      h("header", { class: "row" }, h("strong", {}, channel), finished && badge("finished", "done"), h("small", { class: "end" }, `for ${who(coordinator)}`)),
      h("ul", { class: "workers" }, Object.entries(workers).map(worker)),
      fold(`Reports (up to the latest ${MAX_REPORTS})`, unfolded.get(channel), (isOpen) => (unfolded.set(channel, isOpen), session.refresh()), list),
    );
  }

  return {
    async load() {
      /** @type {{channels: Channel[]}} */
      const { channels: all } = await session.call("list_channels");
      const isNeeded = (/** @type {Channel} */ it) => unfolded.get(it.channel) || Object.values(it.worker_last_event).some(({ kind }) => kind === "blocked");
      await Promise.all(all.filter(isNeeded).map((it) => loadReports(it.channel)));
      return all;
    },
    render: (all) => section("Channels", all.length > 0 ? grid(all.map(card)) : empty("No channels.", "An agent opens one for its workers to report on.")),
  };
}

/** @param {WorkerEvent} [event] */
const words = (event) => event && h("div", { class: "report" }, event.summary, event.message && h("pre", { class: "written", tabindex: 0 }, event.message));
