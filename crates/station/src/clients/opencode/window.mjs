// Tells Crewline's daemon what this opencode window is doing, and puts its wakes into the session
// that the window shows. Written by `crewline install`.

import { realpathSync, statSync } from "node:fs";
import { connect } from "node:net";
import { createInterface } from "node:readline";

/**
 * The parts of opencode's plugin API that are used.
 * @typedef {{id: string, role: string, sessionID: string, agent?: string, model?: {variant?: string}}} Message
 * @typedef {{type: string, text?: string, messageID: string, sessionID: string, synthetic?: boolean}} Part
 * @typedef {{plainText?: string, placeholder?: unknown, insertText(text: string): void, submit(): void}} InputBox
 * @typedef {object} Api
 * @property {{current: {name: string, params?: {sessionID?: string}}}} route
 * @property {{ready: boolean, path: {directory?: string}, session: Sessions}} state
 * @property {{on(type: string, handle: (event: {properties: any}) => void): void}} event
 * @property {{session: {promptAsync(input: object): Promise<{error?: unknown}>}}} client
 * @property {{dialog: {open: boolean}}} ui
 * @property {{currentFocusedRenderable?: InputBox}} renderer
 * @property {{onDispose(clean: () => void): void}} lifecycle
 * @typedef {{get(id: string): {parentID?: string} | undefined, messages(id: string): Message[]}} Sessions
 * @typedef {{id?: string, prompts: Map<string, string>, said: string, error?: string, detail?: object}} Turn
 */

const SOCKET = "";
/** How often the screen and the input box are polled, since no event reports their changes. */
const TICK_MS = 250;
const TICKS_BETWEEN_CONNECTS = 4;
const MAX_QUEUED = 200;

/** @param {Api} api */
async function tui(api) {
  /** @type {import("node:net").Socket | undefined} */
  let socket;
  let isAccepted = false;
  /** Messages that wait for the daemon to connect. @type {string[]} */
  const queued = [];
  let lastState = "";
  /** The turns that are running, by session. @type {Map<string, Turn>} */
  const turns = new Map();
  /** The role of each message that has been seen. @type {Map<string, string>} */
  const roles = new Map();
  /** The dialogs that are open, each with its session. @type {Map<string, string>} */
  const dialogs = new Map();

  /** Finds a subagent's top-level session. @type {(id: string) => string} */
  const rootOf = (id) => {
    const parent = api.state.session.get(id)?.parentID;
    return parent ? rootOf(parent) : id;
  };
  const shown = () => {
    const id = api.route.current.name === "session" && api.route.current.params?.sessionID;
    return id ? rootOf(id) : undefined;
  };

  /** @param {object} message */
  const report = (message) => {
    queued.push(`${JSON.stringify(message)}\n`);
    queued.splice(0, queued.length - MAX_QUEUED);
    if (isAccepted) socket?.write(queued.splice(0).join(""));
  };

  /** The home screen's input box, if a prompt can be sent from there. */
  const emptyBox = () => {
    const box = api.renderer.currentFocusedRenderable;
    const isHome = api.state.ready && api.route.current.name === "home" && !api.ui.dialog.open;
    // Shell mode has another placeholder.
    const takesPrompts = JSON.stringify(box?.placeholder ?? "").includes("Ask anything");
    return isHome && takesPrompts && box?.plainText === "" ? box : undefined;
  };

  /** The last prompt in `session`, with its agent and model. @param {string} session */
  const lastPrompt = (session) => api.state.session.messages(session).findLast((it) => it.role === "user");

  const reportState = () => {
    const session = shown();
    const isAsking = [...dialogs.values()].some((id) => rootOf(id) === session);
    const state = isAsking ? "waiting" : session && turns.has(session) ? "busy" : "idle";
    const isReady = session ? lastPrompt(session) : emptyBox();
    const hold = isReady ? null : "held: it shows no session yet, and no empty input box";
    const message = { type: "standing", session, state, hold };
    if (isAccepted && JSON.stringify(message) !== lastState) {
      lastState = JSON.stringify(message);
      report(message);
    }
  };

  /** Submits a wake. Returns why it failed. @param {{text: string, is_notice: boolean}} wake */
  const post = async ({ text, is_notice }) => {
    const sessionID = shown();
    const last = sessionID && lastPrompt(sessionID);
    if (last) {
      // Without these, opencode would use the defaults, and take a session out of Plan mode.
      const { agent, model } = last;
      const parts = [{ type: "text", text }];
      const sent = await api.client.session.promptAsync({ sessionID, agent, model, variant: model?.variant, parts });
      return sent.error ? "opencode refused the prompt" : undefined;
    }
    // Only the input box knows which agent and model a first prompt is to have.
    const box = is_notice && emptyBox();
    if (!box) return "its screen changed";
    box.insertText(text);
    box.submit();
    return undefined;
  };

  const connectToDaemon = () => {
    // Check the socket's owner: it can be a link into a shared folder, where anyone might listen.
    const path = realpathSync(SOCKET);
    if (statSync(path).uid !== process.getuid?.()) return;
    const own = connect(path).unref();
    socket = own;
    const context = { cwd: api.state.path.directory || process.cwd() };
    own.write(`${JSON.stringify({ version: "0", context, ask: "plugin" })}\n`);
    own.on("close", () => {
      [socket, isAccepted, lastState] = [undefined, false, ""];
    });
    const lines = createInterface({ input: own });
    for (const stream of [own, lines]) stream.on("error", () => own.destroy());
    lines.on("line", async (line) => {
      const message = JSON.parse(line);
      if (message.done) isAccepted = true;
      if (message.wake) report({ type: "posted", failure: await post(message).catch(String) });
      reportState();
    });
  };

  /** @type {(type: string, handle: (properties: any) => void) => void} */
  const on = (type, handle) =>
    api.event.on(type, ({ properties }) => {
      handle(properties);
      reportState();
    });
  /** @param {string} session */
  const turnOf = (session) => {
    if (rootOf(session) !== session) return undefined;
    if (!turns.has(session)) turns.set(session, { prompts: new Map(), said: "" });
    return turns.get(session);
  };

  on("message.updated", (/** @type {{info: Message}} */ { info }) => {
    const turn = !roles.has(info.id) && info.role === "assistant" && turns.get(info.sessionID);
    roles.set(info.id, info.role);
    if (!turn) return;
    // A prompt is stored at once, but reaches the model only with the next request, which starts
    // now.
    turn.id ??= info.id;
    for (const text of turn.prompts.values()) report({ type: "input", session: info.sessionID, turn: turn.id, text });
    turn.prompts.clear();
    turn.said = "";
  });
  on("message.part.updated", (/** @type {{part: Part}} */ { part }) => {
    if (part.type !== "text" || part.synthetic) return;
    if (roles.get(part.messageID) === "user") turnOf(part.sessionID)?.prompts.set(part.messageID, part.text ?? "");
    const turn = roles.get(part.messageID) === "assistant" && turns.get(part.sessionID);
    if (!turn) return;
    turn.said = part.text ?? "";
    // opencode has compacted a full context by itself, and has continued.
    if (turn.error === "ContextOverflowError") turn.error = undefined;
  });
  on("session.status", ({ sessionID, status }) => {
    const turn = status.type !== "idle" && turnOf(sessionID);
    if (turn && status.type === "retry") report({ type: "retrying", status });
  });
  on("session.error", ({ sessionID, error }) => {
    const turn = turns.get(sessionID);
    if (!turn) return;
    turn.error = error?.name ?? "UnknownError";
    turn.detail = { statusCode: error?.data?.statusCode, message: error?.data?.message };
  });
  on("session.idle", ({ sessionID }) => {
    const turn = turns.get(sessionID);
    turns.delete(sessionID);
    for (const [id, session] of dialogs) if (session === sessionID) dialogs.delete(id);
    if (turn?.id) report({ type: "ended", turn: turn.id, error: turn.error, detail: turn.detail, last_message: turn.said });
  });
  for (const type of ["permission.asked", "question.asked"]) on(type, (it) => dialogs.set(it.id, it.sessionID));
  for (const type of ["permission.replied", "question.replied", "question.rejected"]) {
    on(type, (it) => dialogs.delete(it.requestID));
  }

  let ticks = 0;
  const tick = () => {
    try {
      if (!socket && ticks++ % TICKS_BETWEEN_CONNECTS === 0) connectToDaemon();
    } catch {
      // No daemon is running. Crewline's tools start one.
    }
    reportState();
  };
  const timer = setInterval(tick, TICK_MS).unref();
  tick();
  api.lifecycle.onDispose(() => {
    clearInterval(timer);
    socket?.destroy();
  });
}

export default { id: "crewline", tui };
