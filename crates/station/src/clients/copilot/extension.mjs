// Puts Crewline's wakes into this Copilot CLI session while it is idle. Copilot loads extensions only
// in its experimental mode. Written by `crewline install`.

import { keepLink, request } from "../../client/windows/link.mjs";

/**
 * The parts of Copilot's session API that are used.
 * @typedef {object} Session
 * @property {string} sessionId
 * @property {(message: {prompt: string}) => Promise<string>} send
 * @property {(type: string, handle: () => void) => void} on
 * @property {{permissions: {getMode(): Promise<{mode: string}>}}} rpc
 */

const SDK = "@github/copilot-sdk/extension";
/** @type {Session} */
const session = await (await import(SDK)).joinSession({});
const { CREWLINE_JOIN, CREWLINE_NAME, CREWLINE_TEAM, EXTENSION_PATH } = process.env;
const context = () => ({
  via: "bridge",
  cwd: process.cwd(),
  name: CREWLINE_NAME || null,
  team: CREWLINE_TEAM || null,
  stays_out: /^(0|false|off|no)$/i.test(CREWLINE_JOIN ?? ""),
  vars: { EXTENSION_PATH, COPILOT_AGENT_SESSION_ID: session.sessionId },
});

/** Reports the session and its approval mode, which no hook gives before the first prompt. */
const reportMode = async () => {
  const { mode } = await session.rpc.permissions.getMode();
  request({ hook: { sessionId: session.sessionId, mode } }, context());
};

const link = keepLink({
  ask: "attach",
  context,
  onAccepted: reportMode,
  onWake: async ({ wake, text }) => {
    const failure = await session.send({ prompt: text }).then(
      () => null,
      (error) => ({ reason: String(error), refused: false }),
    );
    link.report({ wake, failure });
  },
});
session.on("session.permissions_changed", reportMode);
