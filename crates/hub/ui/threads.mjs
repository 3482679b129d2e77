// The team's record by thread, with search, and the boxes to send and to answer from.

import { asker, composer } from "./composer.mjs";
import { h } from "./dom.mjs";
import { message } from "./message.mjs";
import { badge, button, empty, time, who } from "./parts.mjs";

/** @typedef {import("./composer.mjs").Recipient} Recipient */
/** @typedef {import("./types.d.ts").App} App */
/** @typedef {import("./types.d.ts").Log} Log */
/** @typedef {import("./types.d.ts").Match} Match */
/** @typedef {import("./types.d.ts").Message} Message */

const PAGE = 60;
/** The most that `read_log` gives at once. */
const MOST = 1000;

/**
 * `known`, and after it those of `news` that came later.
 *
 * @param {Message[]} known
 * @param {Message[]} news
 */
export function withNews(known, news) {
  const last = known.at(-1);
  const ids = new Set(known.map((it) => it.id));
  const isLater = (/** @type {Message} */ it) => !last || Date.parse(it.sent_at) >= Date.parse(last.sent_at);
  return [...known, ...news.filter((it) => !ids.has(it.id) && isLater(it))];
}

/**
 * The most recently written in first. Crewline's notices to agents would drown what they tell each other.
 *
 * @param {Message[]} messages
 */
export function threadsOf(messages, withNotices = false) {
  const kept = messages.filter((it) => withNotices || it.from !== "crewline" || it.to === "human");
  return [...Map.groupBy(kept.toReversed(), (it) => it.thread).values()];
}

/**
 * @param {App} app
 * @param {{key: string, thread: string, from: string, to: string, sent_at: string}} about
 * @param {import("./dom.mjs").Child} marks
 * @param {import("./dom.mjs").Child} words
 */
function row(app, { key, thread, from, to, sent_at }, marks, words) {
  const href = app.href({ view: "threads", thread });
  const heading = h("span", { class: "row" }, h("strong", {}, `${who(from)} → ${who(to)}`), marks, h("small", { class: "end" }, time(sent_at)));
  return h("li", { "data-key": key }, h("a", { href, "aria-current": thread === app.place.thread && "true" }, heading, h("span", { class: "words" }, words)));
}

/**
 * A question stays unread, and in the owner's inbox, until it is answered.
 *
 * @param {Message} message
 */
const isUnread = ({ needs_reply, deliveries }) => !needs_reply && deliveries.some((it) => it.to === "human" && it.state === "stored");

/**
 * @param {App} app
 * @param {Message[]} thread Newest first.
 */
export function threadRow(app, thread) {
  const isOpen = thread.some((it) => app.overview.waits.some((wait) => wait.id === it.id));
  const marks = [isOpen && badge("open", "question"), thread.some(isUnread) && badge("unread", "busy")];
  const count = thread.length > 1 && `${thread.length} messages · `;
  return row(app, { ...thread[0], key: thread[0].thread }, marks, [count, thread[0].body.slice(0, 300).replaceAll(/\*\*|`+/g, "")]);
}

/**
 * @param {App} app
 * @param {Match} match
 */
function matchRow(app, match) {
  // Its highlights count bytes.
  const bytes = new TextEncoder().encode(match.excerpt);
  const edges = [0, ...match.highlights.flat(), bytes.length];
  const parts = edges.slice(1).map((end, index) => {
    const text = new TextDecoder().decode(bytes.subarray(edges[index], end));
    return index % 2 ? h("mark", {}, text) : text;
  });
  return row(app, { ...match, key: match.id }, null, parts);
}

/**
 * @param {App} app
 * @param {string[]} names
 */
function newThread(app, names) {
  /** @type {Recipient[]} */
  const recipients = [...names, "all"].map((to) => ({
    label: to,
    send: (body, key, how) =>
      how === "ask" ? app.act("talk", { to, body, key, timeout_s: 0 }, `Asked ${to}.`) : app.act("send_message", { to, body, key }, `Sent to ${to}.`),
  }));
  const buttons = () => [h("button", { class: "primary", value: "ask" }, "Ask"), h("button", { value: "send" }, "Send without asking")];
  const box = names.length > 0 ? composer(app, { id: `new ${app.place.team}`, label: "Message", recipients, buttons }) : h("p", { class: "quiet" }, "Nobody is in this team yet.");
  return h("div", { class: "card", "data-key": "new" }, h("h2", {}, "New message"), box);
}

/**
 * It answers a question that waits for the person, or else writes to whoever spoke last.
 *
 * @param {App} app
 * @param {Message[]} thread
 */
function replyBox(app, thread) {
  const { team } = app.place;
  const asked = thread.findLast((it) => app.overview.needs.some((need) => need.id === it.id));
  const names = new Set(thread.toReversed().flatMap((it) => [it.from, it.to]));
  /** @type {Recipient[]} */
  const others = [...names].filter((to) => !["human", "crewline", "me", asked?.from].includes(to)).map((to) => ({
    label: to,
    send: (body, key) => app.act("send_message", { team, to, body, key, reply_to: thread[0].id }, `Sent to ${to}.`),
  }));
  const recipients = asked ? [asker(app, { ...asked, team }), ...others] : others;
  if (recipients.length === 0) return null;
  const buttons = (/** @type {Recipient} */ to) => h("button", { class: "primary" }, `Send to ${to.label}`);
  return h("div", { class: "card", "data-key": "reply" }, composer(app, { id: thread[0].thread, label: "Reply", recipients, buttons }));
}

/** @param {import("./hub.mjs").Refusal} error */
function asEmpty(error) {
  if (error.code !== "unknown_message") throw error;
  return { messages: [], more: false, cursor: 0 };
}

/**
 * @param {App} app
 * @returns {import("./types.d.ts").View}
 */
export function threads(app) {
  /** @type {Log[]} */
  let [recent, open] = [0, 0].map(() => ({ messages: [], more: false, cursor: 0 }));
  /** @type {{messages: Match[], more: boolean}} */
  let found = { messages: [], more: false };
  /** @type {string[]} */
  let names = [];
  let [limit, threadLimit, opened, searched] = [PAGE, PAGE, "", ""];
  let withNotices = false;

  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  function search(event) {
    event.preventDefault();
    location.hash = app.href({ search: String(new FormData(event.currentTarget).get("text")).trim() });
  }

  /** @param {() => void} widen */
  const older = (widen) => button("Show older", "messages", () => (widen(), app.refresh()));

  function list() {
    const { search: text } = app.place;
    const rows = text ? found.messages.map((it) => matchRow(app, it)) : threadsOf(recent.messages, withNotices).map((it) => threadRow(app, it));
    const nothing = text
      ? searched === text && empty("Nothing matches.", "Every word must occur in a message, in any case.")
      : empty("No mail yet.", "Write to an agent here, or tell one to ask another.");
    const oninput = (/** @type {{target: HTMLInputElement}} */ { target }) => target.value || target.form?.requestSubmit();
    const box = h("input", { type: "search", name: "text", value: text, placeholder: "Search this team's mail", "aria-label": "Search", oninput });
    // The address can change without the box, as by the browser's Back.
    const shown = document.querySelector("input[type=search]");
    if (shown instanceof HTMLInputElement && shown !== document.activeElement && shown.defaultValue !== text) shown.value = text;
    const onchange = () => ((withNotices = !withNotices), app.refresh());
    return h(
      "section",
      { class: "list", "aria-label": "Threads" },
      h("div", { class: "row" }, h("form", { role: "search", onsubmit: search }, box), h("a", { class: "button", href: app.href({ thread: "" }) }, "New")),
      rows.length > 0 ? h("ul", { class: "card threads", "data-key": "rows" }, rows) : nothing,
      !text && h("label", { class: "row quiet", "data-key": "notices" }, h("input", { type: "checkbox", onchange }), "Show Crewline's notices to agents"),
      (text ? found : recent).more && limit < MOST && older(() => (limit = Math.min(MOST, limit * 2))),
    );
  }

  return {
    async load() {
      const { thread, search: text } = app.place;
      /** @type {[Log, Log | "", typeof found | "", {agents: import("./types.d.ts").Agent[]} | false]} */
      const [log, whole, matches, roster] = await Promise.all([
        app.call("read_log", { limit, brief: true, notices: withNotices }),
        thread && app.call("read_log", { thread, limit: threadLimit, html: true }).catch(asEmpty),
        text && app.call("search_log", { text, limit }),
        !thread && app.call("list_agents"),
      ]);
      recent = { ...log, messages: withNews(log.messages, recent.messages) };
      if (whole) [open, opened] = [{ ...whole, messages: withNews(whole.messages, opened === thread ? open.messages : []) }, thread];
      if (matches) [found, searched] = [matches, text];
      if (roster) names = roster.agents.map((it) => it.name);
      const ack = whole && !document.hidden ? whole.messages.filter(isUnread).map((it) => it.id) : [];
      if (ack.length > 0) await app.call("get_inbox", { ack, peek: true, limit: 1 });
    },
    arrived(messages) {
      recent.messages = withNews(recent.messages, messages);
      open.messages = withNews(open.messages, messages.filter((it) => it.thread === open.messages[0]?.thread));
    },
    render() {
      const { thread } = app.place;
      const shown = thread && opened === thread ? open.messages : [];
      const detail = h(
        "section",
        { class: "detail", "aria-label": "Thread" },
        thread && h("a", { class: "back", "data-key": "back", href: app.href({ thread: "" }) }, "← All threads"),
        shown.length > 0 && open.more && threadLimit < MOST && older(() => (threadLimit = Math.min(MOST, threadLimit * 2))),
        shown.map((it) => message(app, it)),
        thread && opened === thread && shown.length === 0 && empty("There is no such thread.", "It is another team's, or has been pruned."),
        thread ? replyBox(app, shown) : newThread(app, names),
      );
      return h("div", { class: `split ${thread ? "opened" : ""}` }, list(), detail);
    },
  };
}
