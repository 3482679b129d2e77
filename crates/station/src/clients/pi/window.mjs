// Gives Pi Crewline's tools, tells the daemon what this window is doing, and puts its wakes into the
// conversation. Written by `crewline install`.

import { keepLink } from "../../client/windows/link.mjs";

/**
 * The parts of Pi's extension API that are used.
 * @typedef {{role: string, content: string | {type: string, text?: string}[], stopReason?: string, errorMessage?: string, customType?: string}} Message
 * @typedef {{mode: string, cwd: string, sessionManager: {getSessionId(): string}, isIdle(): boolean}} Context
 * @typedef {object} Api
 * @property {(event: string, handle: (event: any, context: Context) => void) => void} on
 * @property {(name: string, config: object) => void} registerMcpServer
 * @property {(message: object, options: object) => void} sendMessage
 * @property {() => string[]} getActiveTools
 */

/** @type {string[]} */
const COMMAND = [];
const HARMLESS_TOOL = /^(read|grep|find|ls|mcp__crewline__.*)$/;

/** @param {Message} message */
const textOf = ({ content }) =>
  typeof content === "string" ? content : content.flatMap((part) => part.text ?? []).join("\n");

/** @param {Api} pi */
export default function crewline(pi) {
  // A headless turn brings its own server.
  if (process.env.CREWLINE_RUN) return;
  const [command, ...args] = COMMAND;
  // The link below joins the window, since only that knows its mode and its session.
  pi.registerMcpServer("crewline", { command, args, env: { CREWLINE_JOIN: "0" }, exposure: "direct" });

  /** @type {ReturnType<typeof keepLink> | undefined} */
  let link;
  /** @type {{id: string, last?: Message} | undefined} */
  let turn;
  let dialogs = 0;

  pi.on("session_start", (_, context) => {
    link?.close();
    if (context.mode !== "tui") return;
    const session = context.sessionManager.getSessionId();
    link = keepLink({
      ask: "plugin",
      context: () => ({ cwd: context.cwd, thread: session }),
      state: () => ({
        type: "standing",
        session,
        state: dialogs > 0 ? "waiting" : turn || !context.isIdle() ? "busy" : "idle",
        // Pi runs every tool without asking, unless Crewline has opened this window.
        is_unrestricted: !process.env.CREWLINE_GUARD && !pi.getActiveTools().every((tool) => HARMLESS_TOOL.test(tool)),
      }),
      onWake: async ({ text }) => {
        const message = { customType: "crewline", content: text, display: true };
        pi.sendMessage(message, { triggerTurn: true, deliverAs: "steer" });
        link?.report({ type: "posted" });
      },
    });
  });
  pi.on("session_shutdown", () => {
    link?.close();
    link = undefined;
  });

  /** @type {Api["on"]} */
  const on = (event, handle) =>
    pi.on(event, (details, context) => {
      handle(details, context);
      link?.reportState();
    });
  // Retries start the agent again within one turn, which ends only when it has settled.
  on("agent_start", () => (turn ??= { id: crypto.randomUUID() }));
  on("message_end", (/** @type {{message: Message}} */ { message }, context) => {
    if (!turn) return;
    if (message.role === "assistant") turn.last = message;
    if (message.role !== "user" && message.customType !== "crewline") return;
    link?.report({ type: "input", session: context.sessionManager.getSessionId(), turn: turn.id, text: textOf(message) });
  });
  on("agent_settled", ({ aborted }) => {
    if (!turn) return;
    const { id, last } = turn;
    turn = undefined;
    const error = aborted ? "aborted" : last?.errorMessage && last.stopReason;
    link?.report({ type: "ended", turn: id, error, detail: last?.errorMessage, last_message: last && textOf(last) });
  });
  on("ui_prompt_start", () => dialogs++);
  on("ui_prompt_end", () => dialogs--);
}
