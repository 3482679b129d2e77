// One sign-in, and everything that is fetched or typed during it. Only drafts are also stored, for
// a reload, and none of it outlives the sign-in.

import { restoreDrafts, storeDrafts } from "./drafts.mjs";
import { Refusal, post } from "./hub.mjs";

/** @typedef {import("./types.d.ts").Overview} Overview */
/** @typedef {import("./types.d.ts").Place} Place */
/** @typedef {import("./types.d.ts").View<any>} View */

const [WAIT_S, RETRY_MS] = [40, 1000];

/** @param {number} ms */
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export class Session {
  /** @type {Overview} */
  overview = { owner: "", teams: [], needs: [], more: false, count: 0, is_count_partial: false, approvals: [], waits: [], machines: {} };
  /** @type {Refusal | null} Why the latest refresh failed. */
  trouble = null;
  /** @type {{text: string, tone: "done" | "warning" | "error"} | null} How the latest action went. */
  notice = null;
  /** @type {Set<string>} The actions that are under way, by id. */
  pending = new Set();
  /** How many actions are freezing the layout. No new data is shown while any is. */
  holds = 0;
  /** @type {Map<string, string>} The messages that are shown as they were written, by id. */
  written = new Map();
  /** @type {Map<string, {name: string, owner: string, approved: boolean, earlier: string[]}>} Each pairing verdict by its code, with the devices that there were before it. */
  verdicts = new Map();

  /** @type {Map<string, {view: View, data?: unknown}>} Each view that has been shown, with what it last loaded. */
  #views = new Map();
  #ended = new AbortController();
  #following = { team: "", ended: new AbortController() };
  /** @type {Promise<void> | null} */
  #refreshing = null;
  #isStale = false;
  #page;

  /**
   * @param {string} key
   * @param {Place} place
   * @param {{makeView(session: Session): View, draw(): void, onUnauthorized(): void}} page
   */
  constructor(key, place, page) {
    this.key = key;
    this.place = place;
    this.drafts = restoreDrafts(key);
    this.#page = page;
  }

  end() {
    this.#ended.abort();
  }

  saveDrafts() {
    if (this.#ended.signal.aborted || storeDrafts(this.key, this.drafts)) return;
    this.notice = { text: "Your drafts are too long for this browser to keep, so a reload would lose them.", tone: "warning" };
  }

  draw() {
    if (!this.#ended.signal.aborted) this.#page.draw();
  }

  /**
   * Returns the URL of the current place with `change` applied.
   *
   * @param {Partial<Place>} change
   */
  href(change) {
    const { view, team, thread, search } = this.place;
    const isElsewhere = (change.team ?? team) !== team || (change.view ?? view) !== view;
    const place = { view, team, ...(!isElsewhere && { thread, search }), ...change };
    return `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;
  }

  /**
   * Calls an operation in the team that is shown, unless the input names another.
   *
   * @param {string} operation
   * @param {object} [input]
   * @param {AbortSignal[]} signals
   * @returns {Promise<any>}
   */
  async call(operation, input, ...signals) {
    try {
      return await post(this.key, `api/v1/${operation}`, { team: this.place.team || null, ...input }, this.#ended.signal, ...signals);
    } catch (error) {
      if (Refusal.of(error).code === "unauthorized" && !this.#ended.signal.aborted) this.#page.onUnauthorized();
      throw error;
    }
  }

  /** Returns the current place's view. Each team has its own instance of each view. */
  shown() {
    const key = this.viewKey();
    const shown = this.#views.get(key) ?? { view: this.#page.makeView(this) };
    this.#views.set(key, shown);
    return shown;
  }

  viewKey() {
    const { view, team, agent } = this.place;
    return `${view} ${team} ${view === "agent" ? agent : ""}`;
  }

  /** Reloads the page's data. Refreshes run one at a time, so old data never replaces newer. */
  refresh() {
    this.#isStale = true;
    this.#refreshing ??= (async () => {
      while (this.#isStale) {
        this.#isStale = false;
        this.trouble = await this.#load().then(() => null, Refusal.of);
        this.draw();
      }
      this.#refreshing = null;
    })();
    return this.#refreshing;
  }

  async #load() {
    if (!this.place.team) {
      this.overview = await this.call("get_overview");
      this.place.team ||= this.overview.teams[0] ?? "";
    }
    this.#follow();
    const [shown, { team }] = [this.shown(), this.place];
    // A hidden tab needs only the count in its title.
    const isWanted = !(document.hidden && shown.data) && (team || shown.view.worksWithoutATeam);
    try {
      const [overview, data] = await Promise.all([this.call("get_overview"), isWanted ? shown.view.load() : shown.data]);
      if (this.holds > 0 && shown.data) return;
      shown.data = data;
      if (team === this.place.team) this.overview = overview;
    } catch (error) {
      if (Refusal.of(error).code !== "unknown_team") throw error;
      shown.data = undefined;
      this.overview = await this.call("get_overview", { team: null });
      throw error;
    }
  }

  /**
   * Waits for the current team's mail. A browser allows few connections per host, so a hidden tab
   * does not wait.
   */
  #follow() {
    const team = document.hidden ? "" : this.place.team;
    if (this.#following.team === team) return;
    this.#following.ended.abort();
    this.#following = { team, ended: new AbortController() };
    if (team) void this.#refreshAtEachMessage(team, this.#following.ended.signal);
  }

  /**
   * @param {string} team
   * @param {AbortSignal} signal
   */
  async #refreshAtEachMessage(team, signal) {
    while (!signal.aborted && !this.#ended.signal.aborted) {
      try {
        const { cursor } = await this.call("read_log", { team, limit: 0 }, signal);
        await this.refresh();
        await this.call("read_log", { team, after: cursor, wait_s: WAIT_S, limit: 1, brief: true }, signal);
      } catch {
        // The next refresh reports the error.
        await pause(RETRY_MS);
      }
    }
  }
}
