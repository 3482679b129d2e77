// A team's threads, or the messages that match a search, a page at a time.

import { h } from "./dom.mjs";
import { badge, button, count, empty, time, who } from "./parts.mjs";

/** @typedef {import("./session.mjs").Session} Session */
/** @typedef {import("./types.d.ts").Match} Match */
/** @typedef {import("./types.d.ts").Thread} Thread */
/** @typedef {{search: string, page: number, threads?: Thread[], matches?: Match[], next?: number | string | null}} Listing */

const PAGE_SIZE = 30;

/** @param {Session} session */
export function threadList(session) {
  let [withNotices, searched] = [false, ""];
  /** @type {(number | string)[]} Where each page after the first starts, up to the one that is shown. */
  let starts = [];

  /** @returns {Promise<Listing>} */
  async function load() {
    const { search } = session.place;
    if (search !== searched) [searched, starts] = [search, []];
    const [page, input] = [starts.length, { limit: PAGE_SIZE, before: starts.at(-1) }];
    if (!search) return { search, page, ...(await session.call("list_threads", { ...input, notices: withNotices })) };
    const { messages, more } = await session.call("search_log", { ...input, text: search });
    return { search, page, matches: messages, next: more ? messages.at(-1)?.id : null };
  }

  /** @param {(number | string)[]} wanted */
  function turnTo(wanted) {
    starts = wanted;
    document.querySelector(".list .threads")?.scrollTo(0, 0);
    return session.refresh();
  }

  /** @param {Listing} listing */
  function render({ search, page, threads = [], matches = [], next }) {
    const rows = [...threads.map((it) => threadRow(session, it)), ...matches.map((it) => matchRow(session, it))];
    const nothing = search
      ? empty("Nothing matches.", "Every word must occur in a message, in any case.")
      : empty("No mail yet.", "Write to an agent here, or tell one to ask another.");
    const onchange = (/** @type {{target: HTMLInputElement}} */ { target }) => ((withNotices = target.checked), turnTo([]));
    const pager = h(
      "div",
      { class: "row pager", "data-key": "pager" },
      page > 0 && button("Newer", "results", () => turnTo(starts.slice(0, page - 1))),
      next != null && button("Older", "results", () => turnTo([...starts.slice(0, page), next]), "end"),
    );
    return h(
      "section",
      { class: "list", "aria-label": "Threads" },
      h("div", { class: "row" }, searchForm(session), h("a", { class: "button", href: session.href({ thread: "" }) }, "New")),
      rows.length > 0 ? h("ul", { class: "card threads", "data-key": "rows" }, rows) : nothing,
      pager,
      !search && h("label", { class: "row quiet", "data-key": "notices" }, h("input", { type: "checkbox", checked: withNotices, onchange }), "Show Crewline's notices to agents"),
    );
  }

  return { load, render };
}

/** @param {Session} session */
function searchForm(session) {
  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  function onsubmit(event) {
    event.preventDefault();
    location.hash = session.href({ search: String(new FormData(event.currentTarget).get("text")).trim() });
  }
  const { search } = session.place;
  const oninput = (/** @type {{target: HTMLInputElement}} */ { target }) => target.value || target.form?.requestSubmit();
  // The URL can change without the search box, as with the browser's Back button.
  const shown = document.querySelector("input[type=search]");
  if (shown instanceof HTMLInputElement && shown !== document.activeElement && shown.defaultValue !== search) shown.value = search;
  const box = h("input", { type: "search", name: "text", value: search, placeholder: "Search this team's mail", "aria-label": "Search", oninput });
  return h("form", { role: "search", onsubmit }, box);
}

/**
 * @param {Session} session
 * @param {Thread} thread
 */
export function threadRow(session, { last, count: total, unread, is_open }) {
  const marks = [is_open && badge("open", "question"), unread > 0 && badge(`${unread} unread`, "busy")];
  return row(session, { ...last, at: "" }, marks, [total > 1 && `${count(total, "message")} · `, last.body]);
}

/**
 * @param {Session} session
 * @param {Match} match
 */
function matchRow(session, match) {
  // The highlight ranges are byte offsets.
  const bytes = new TextEncoder().encode(match.excerpt);
  const edges = [0, ...match.highlights.flat(), bytes.length];
  const parts = edges.slice(1).map((end, index) => {
    const text = new TextDecoder().decode(bytes.subarray(edges[index], end));
    return index % 2 ? h("mark", {}, text) : text;
  });
  return row(session, { ...match, at: match.id }, null, parts);
}

/**
 * @param {Session} session
 * @param {{thread: string, at: string, from: string, to: string, sent_at: string}} about `at` is the message to open it at.
 * @param {import("./dom.mjs").Child} marks
 * @param {import("./dom.mjs").Child} words
 */
function row(session, { thread, at, from, to, sent_at }, marks, words) {
  const isOpen = at ? at === session.place.at : thread === session.place.thread;
  const heading = h("span", { class: "row" }, h("strong", {}, `${who(from)} → ${who(to)}`), marks, h("small", { class: "end" }, time(sent_at)));
  const link = h("a", { href: session.href({ view: "threads", thread, at }), "aria-current": isOpen && "true" }, heading, h("span", { class: "words" }, words));
  return h("li", { "data-key": at || thread }, link);
}
