// A result that is slow to get, such as a diff. It is fetched in the background, so that the rest of the
// page does not wait for it.

import { h } from "./dom.mjs";
import { Refusal } from "./hub.mjs";
import { empty, sentence } from "./parts.mjs";

/** How often a result is fetched while its subject is at rest, since each fetch can start a program. */
const RESTING_INTERVAL_MS = 60_000;
/** How long a subject counts as active after a change. A client writes its files a little after its turn. */
const SETTLING_MS = 10_000;
/** A result that has not been polled for this long was out of sight, and is fetched again at once. */
const UNSEEN_MS = 3000;

/** @template Result */
export class Polled {
  /** @type {Result | undefined} */
  #result;
  /** @type {Refusal | undefined} */
  #refusal;
  #isFetching = false;
  #times = { fetched: -Infinity, polled: -Infinity, changed: -Infinity };
  #state = "";
  #session;
  #intervalMs;
  #fetch;

  /**
   * @param {import("./session.mjs").Session} session
   * @param {number} intervalMs The pause between one answer and the next call, while the subject is active.
   * @param {() => Promise<Result>} fetch
   */
  constructor(session, intervalMs, fetch) {
    this.#session = session;
    this.#intervalMs = intervalMs;
    this.#fetch = fetch;
  }

  /**
   * Starts a fetch, if one is due and none is running.
   *
   * @param {{isBusy: boolean, state: string}} subject `state` is any text that changes when the subject does.
   */
  poll({ isBusy, state } = { isBusy: true, state: "" }) {
    const [now, times] = [performance.now(), this.#times];
    if (state !== this.#state) [this.#state, times.changed] = [state, now];
    const isActive = isBusy || this.#refusal?.isTransient || now - times.changed < SETTLING_MS;
    const isDue = now - times.polled > UNSEEN_MS || now - times.fetched > (isActive ? this.#intervalMs : RESTING_INTERVAL_MS);
    times.polled = now;
    if (isDue && !this.#isFetching) void this.#run();
  }

  async #run() {
    this.#isFetching = true;
    try {
      [this.#result, this.#refusal] = [await this.#fetch(), undefined];
    } catch (error) {
      this.#refusal = Refusal.of(error);
      if (!this.#refusal.isTransient) this.#result = undefined;
    }
    [this.#isFetching, this.#times.fetched] = [false, performance.now()];
    this.#session.draw();
  }

  /**
   * Renders the result, or why there is none.
   *
   * @param {(result: Result) => import("./dom.mjs").Part | import("./dom.mjs").Part[]} render
   * @returns {import("./dom.mjs").Part[]}
   */
  render(render) {
    const refusal = this.#refusal;
    if (this.#result !== undefined) {
      const warning = refusal && h("p", { class: "banner", "data-key": "stale" }, "This may be out of date, since the hub did not answer in time.");
      return [warning, render(this.#result)].flat();
    }
    if (refusal?.isTransient) return [empty("The hub did not answer in time.", "Trying again…")];
    return [refusal ? empty(sentence(refusal.message), refusal.hint) : empty("Loading…", "")];
  }
}
