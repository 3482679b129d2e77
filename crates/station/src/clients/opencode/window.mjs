// Tells Crewline's daemon what this window is doing, and puts its wakes into the session
// that the window shows. Written by `crewline install`.

import { keepLink } from "../../client/windows/link.mjs";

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

/** @param {Api} api */
async function tui(api) {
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

  const state = () => {
    const session = shown();
    const isAsking = [...dialogs.values()].some((id) => rootOf(id) === session);
    const presence = isAsking ? "waiting" : session && turns.has(session) ? "busy" : "idle";
    const isReady = session ? lastPrompt(session) : emptyBox();
    const hold = isReady ? null : "held: it shows no session yet, and no empty input box";
    return { type: "standing", session, state: presence, hold };
  };

  /** Submits a wake. Returns why it failed. @param {{text: string, is_notice?: boolean}} wake */
  const post = async ({ text, is_notice }) => {
    const sessionID = shown();
    const last = sessionID && lastPrompt(sessionID);
    if (last) {
      // Without these, opencode would use the defaults, and take a session out of Plan mode.
      const { agent, model } = last;
      const parts = [{ type: "text", text }];
      const sent = await api.client.session.promptAsync({ sessionID, agent, model, variant: model?.variant, parts });
      return sent.error ? "its client refused the prompt" : undefined;
    }
    // Only the input box knows which agent and model a first prompt is to have.
    const box = is_notice && emptyBox();
    if (!box) return "its screen changed";
    box.insertText(text);
    box.submit();
    return undefined;
  };

  const { report, reportState, close } = keepLink({
    ask: "plugin",
    context: () => ({ cwd: api.state.path.directory || process.cwd() }),
    state,
    onWake: async (wake) => report({ type: "posted", failure: await post(wake).catch(String) }),
  });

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

  api.lifecycle.onDispose(close);
}

export default { id: "crewline", tui };
