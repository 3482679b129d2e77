// The connection from a client's plugin to Crewline's daemon. Written by `crewline install`.

import { realpathSync, statSync } from "node:fs";
import { connect } from "node:net";
import { createInterface } from "node:readline";

/** @typedef {{wake: string, text: string, is_notice?: boolean}} Wake */

const SOCKET = "";
/** How often a window's state is polled, for the changes that no event reports. */
const TICK_MS = 250;
const TICKS_BETWEEN_CONNECTS = 4;
const MAX_QUEUED = 200;

/**
 * Sends a request, and returns its connection. Returns nothing if no daemon is running, since
 * Crewline's tools start one.
 * @param {unknown} ask
 * @param {object} context
 */
export function request(ask, context) {
  try {
    // Check the socket's owner: it can be a link into a shared folder, where anyone might listen.
    const path = realpathSync(SOCKET);
    if (statSync(path).uid !== process.getuid?.()) return undefined;
    const socket = connect(path).unref();
    socket.on("error", () => socket.destroy()).resume();
    socket.write(`${JSON.stringify({ version: "0", context, ask })}\n`);
    return socket;
  } catch {
    return undefined;
  }
}

/**
 * Stays connected to the daemon, across its restarts.
 * @param {object} options
 * @param {string} options.ask The kind of connection.
 * @param {() => object} options.context
 * @param {(wake: Wake) => Promise<void>} options.onWake
 * @param {() => object} [options.state] The window's state, which is sent whenever it changes.
 * @param {() => void} [options.onAccepted]
 */
export function keepLink({ ask, context, onWake, state, onAccepted }) {
  /** @type {import("node:net").Socket | undefined} */
  let socket;
  let isAccepted = false;
  /** Messages that wait for the daemon to connect. @type {string[]} */
  const queued = [];
  let lastState = "";

  /** @param {object} message */
  const report = (message) => {
    queued.push(`${JSON.stringify(message)}\n`);
    queued.splice(0, queued.length - MAX_QUEUED);
    if (isAccepted) socket?.write(queued.splice(0).join(""));
  };

  const reportState = () => {
    const message = isAccepted && state?.();
    if (message && JSON.stringify(message) !== lastState) {
      lastState = JSON.stringify(message);
      report(message);
    }
  };

  const reconnect = () => {
    const own = (socket = request(ask, context()));
    if (!own) return;
    own.on("close", () => {
      [socket, isAccepted, lastState] = [undefined, false, ""];
    });
    const lines = createInterface({ input: own }).on("error", () => own.destroy());
    lines.on("line", async (line) => {
      const message = JSON.parse(line);
      if (message.done) {
        isAccepted = true;
        onAccepted?.();
      }
      if (message.wake) await onWake(message);
      reportState();
    });
  };

  let ticks = 0;
  const tick = () => {
    if (!socket && ticks++ % TICKS_BETWEEN_CONNECTS === 0) reconnect();
    reportState();
  };
  const timer = setInterval(tick, TICK_MS).unref();
  tick();
  const close = () => {
    clearInterval(timer);
    isAccepted = false;
    socket?.end();
  };
  return { report, reportState, close };
}
