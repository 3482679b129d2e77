// The thread list and the open thread, with the boxes for sending and answering.

import { askOrSend, composer } from "./composer.mjs";
import { h } from "./dom.mjs";
import { Refusal } from "./hub.mjs";
import { message } from "./message.mjs";
import { empty, range } from "./parts.mjs";
import { asker } from "./sending.mjs";
import { threadList } from "./thread-list.mjs";

/** @typedef {import("./sending.mjs").Recipient} Recipient */
/** @typedef {import("./session.mjs").Session} Session */
/** @typedef {import("./types.d.ts").Message} Message */
/** @typedef {import("./types.d.ts").ThreadPage} ThreadPage */

/**
 * @param {Session} session
 * @returns {import("./types.d.ts").View<{listing: import("./thread-list.mjs").Listing, thread: string, page: ThreadPage | null, names: string[]}>}
 */
export function threads(session) {
  const list = threadList(session);
  /** The place that the page has last been scrolled to. */
  let scrolledTo = "";
  return {
    async load() {
      const { thread } = session.place;
      const [listing, page, roster] = await Promise.all([list.load(), thread ? readThread(session) : null, !thread && session.call("list_agents")]);
      return { listing, thread, page, names: roster ? roster.agents.map((/** @type {{name: string}} */ it) => it.name) : [] };
    },
    render({ listing, thread: loaded, page, names }) {
      const { thread } = session.place;
      const waiting = session.trouble && empty("This cannot be loaded now.", "It will show when the hub answers.");
      const missing = empty("There is no such thread.", "It is another team's, or has been pruned.");
      const content = thread !== loaded ? waiting : !thread ? newThread(session, names) : page ? openThread(session, page) : missing;
      const back = thread && h("a", { class: "back", "data-key": "back", href: session.href({ thread: "" }) }, "← All threads");
      return h("div", { class: `split ${thread ? "opened" : ""}` }, list.render(listing), h("section", { class: "detail", "aria-label": "Thread" }, back, content));
    },
    afterDraw() {
      const { thread, at, offset } = session.place;
      const [place, target] = [`${thread} ${at} ${offset}`, document.querySelector(at ? ".message.target" : ".detail .message:last-of-type")];
      if (!thread) scrolledTo = "";
      if (!target || scrolledTo === place) return;
      scrolledTo = place;
      if (offset) scrollTo(0, 0);
      else target.scrollIntoView({ block: at ? "center" : "nearest" });
    },
  };
}

/** @param {string} id */
function isOnScreen(id) {
  const box = document.querySelector(`.message[data-key="${id}"]`)?.getBoundingClientRect();
  return box !== undefined && box.bottom > 0 && box.top < innerHeight;
}

/**
 * Loads the open thread and marks the person's mail as read once it is on screen. A question stays
 * unread until it is answered.
 *
 * @param {Session} session
 * @returns {Promise<ThreadPage | null>}
 */
async function readThread(session) {
  const { thread, at, offset } = session.place;
  try {
    /** @type {ThreadPage} */
    const page = await session.call("read_thread", { thread, at: at || null, offset: /^\d+$/.test(offset) ? Number(offset) : null });
    const unread = page.messages.filter((it) => !it.needs_reply && isOnScreen(it.id) && it.deliveries.some(({ to, state }) => to === "human" && state === "stored"));
    if (unread.length > 0 && !document.hidden) await session.call("get_inbox", { ack: unread.map((it) => it.id), peek: true, limit: 1 });
    return page;
  } catch (error) {
    if (Refusal.of(error).code === "unknown_message") return null;
    throw error;
  }
}

/**
 * @param {Session} session
 * @param {ThreadPage} page
 */
function openThread(session, { messages, offset, total, page_size: size }) {
  const link = (/** @type {string} */ label, /** @type {number | ""} */ to) => h("a", { class: "button", href: session.href({ offset: String(to) }) }, label);
  const hasNewer = offset + messages.length < total;
  const pager = (/** @type {string} */ key) =>
    total > size &&
    h(
      "div",
      { class: "row pager", "data-key": key },
      h("span", { class: "quiet" }, `Messages ${range(offset, messages.length, total)}`),
      offset > 0 && [link("Oldest", 0), link("Older", Math.max(0, offset - size))],
      hasNewer && [link("Newer", offset + size), link("Newest", "")],
    );
  return [pager("above"), ...messages.map((it) => message(session, it)), hasNewer && pager("below"), replyBox(session, messages)];
}

/**
 * Renders the reply box. By default it answers the person's open question, or else writes to the
 * last sender.
 *
 * @param {Session} session
 * @param {Message[]} messages
 */
function replyBox(session, messages) {
  const [{ team }, { thread }] = [session.place, messages[0]];
  const need = session.overview.needs.find((it) => it.kind === "question" && it.id === thread);
  const question = messages.find((it) => it.needs_reply && it.deliveries.some(({ to, state }) => to === "human" && state !== "done"));
  const askedBy = question?.from ?? need?.agent;
  const newestFirst = messages.toReversed();
  const names = new Set(newestFirst.flatMap((it) => [it.from, it.to]));
  /** @type {Recipient[]} */
  const others = [...names].filter((to) => !["human", "crewline", "me", askedBy].includes(to)).map((to) => {
    // With `reply_to`, an automatic name means the agent that wrote under it, even if another agent
    // has that name now.
    const parent = newestFirst.find((it) => it.from === to) ?? newestFirst[0];
    return { label: to, team, to, replyTo: parent.id };
  });
  const recipients = askedBy ? [asker({ team, id: thread, from: askedBy }), ...others] : others;
  if (recipients.length === 0) return null;
  const box = composer(session, { id: thread, label: "Reply", recipients, buttons: (to) => [{ label: `Send to ${to.label}` }] });
  return h("div", { class: "card reply", "data-key": "reply" }, box);
}

/**
 * @param {Session} session
 * @param {string[]} names
 */
function newThread(session, names) {
  const { team } = session.place;
  const recipients = [...names, "all"].map((to) => ({ label: to, team, to }));
  const box = names.length > 0 ? composer(session, { id: `new ${team}`, label: "Message", recipients, buttons: askOrSend }) : h("p", { class: "quiet" }, "Nobody is in this team yet.");
  return h("div", { class: "card", "data-key": "new" }, h("h2", {}, "New message"), box);
}
