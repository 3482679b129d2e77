// A result that is slow to get, such as a diff. It is fetched in the background, so that the rest of the
// page does not wait for it.

import { Refusal } from "./hub.mjs";
import { empty, sentence } from "./parts.mjs";

/** @template Result */
export class Polled {
  /** @type {Result | undefined} */
  result;
  /** @type {Refusal | undefined} */
  refusal;
  #dueAt = 0;
  #session;
  #intervalMs;
  #fetch;

  /**
   * @param {import("./session.mjs").Session} session
   * @param {number} intervalMs The pause between one answer and the next call.
   * @param {() => Promise<Result>} fetch
   */
  constructor(session, intervalMs, fetch) {
    this.#session = session;
    this.#intervalMs = intervalMs;
    this.#fetch = fetch;
  }

  /** Starts a fetch, if one is due and none is running. */
  poll() {
    if (performance.now() >= this.#dueAt) void this.#run();
  }

  async #run() {
    this.#dueAt = Infinity;
    try {
      [this.result, this.refusal] = [await this.#fetch(), undefined];
    } catch (error) {
      this.refusal = Refusal.of(error);
      // While the hub is unreachable the page keeps what it has, and its banner says so.
      if (!this.refusal.isTransient) this.result = undefined;
    }
    this.#dueAt = performance.now() + this.#intervalMs;
    this.#session.draw();
  }

  /**
   * Renders the result, or why there is none.
   *
   * @param {(result: Result) => import("./dom.mjs").Child} render
   */
  render(render) {
    if (this.result !== undefined) return render(this.result);
    return this.refusal ? empty(sentence(this.refusal.message), this.refusal.hint) : empty("Loading…", "");
  }
}
