// The page around the views: where the person is, keeping that up to date, and telling of trouble.
//
// Mail comes by a wait on the team's record, at once. Everything else is asked for again each second.

import { access } from "./access.mjs";
import { h, morph } from "./dom.mjs";
import { Refusal, call, signIn, signOut } from "./hub.mjs";
import { empty, sentence, withCode } from "./parts.mjs";
import { team } from "./team.mjs";
import { threads } from "./threads.mjs";
import { usage } from "./usage.mjs";
import { work } from "./work.mjs";

/** @typedef {import("./types.d.ts").App} App */
/** @typedef {import("./types.d.ts").Place} Place */
/** @typedef {import("./types.d.ts").View} View */

/** @type {Map<string, [string, (app: App) => View]>} */
const VIEWS = new Map([
  ["home", ["Overview", team]],
  ["threads", ["Threads", threads]],
  ["work", ["Work", work]],
  ["usage", ["Usage", usage]],
  ["access", ["Devices", access]],
]);
const [EVERY_MS, HIDDEN_EVERY_MS, NOTICE_MS, WAIT_S] = [1000, 5000, 4000, 40];

const root = /** @type {HTMLElement} */ (document.getElementById("app"));
const page = {
  /** @type {{key: string, view: View, isLoaded: boolean} | null} */
  shown: null,
  /** @type {Refusal | null} Why the latest refresh failed. */
  trouble: null,
  /** @type {{text: string, isError: boolean} | null} How the latest action went. */
  notice: null,
  /** Why the link that the page was opened with did not work. */
  linkFault: "",
  following: { team: "", ended: new AbortController() },
};

/** @type {App} */
const app = {
  place: placeIn(location.hash),
  overview: { owner: "", teams: [], needs: [], more: false, waits: [], machines: {} },
  href(change) {
    const isElsewhere = change.team !== undefined && change.team !== app.place.team;
    const place = { ...app.place, agent: "", ...(isElsewhere && { thread: "", search: "" }), ...change };
    return `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;
  },
  call: (operation, input, signal) => call(operation, { team: app.place.team || null, ...input }, signal),
  async act(operation, input, done) {
    const notice = await app.call(operation, input).then(
      () => ({ text: done, isError: false }),
      (/** @type {Refusal} */ error) => ({ text: `${sentence(error.message)} ${error.hint}`, isError: true }),
    );
    page.notice = notice;
    // An error stays until it is dismissed.
    if (!notice.isError) setTimeout(() => page.notice === notice && dismiss(), NOTICE_MS);
    void refresh();
    return !notice.isError;
  },
  draw,
  refresh,
};

/**
 * @param {string} hash
 * @returns {Place}
 */
function placeIn(hash) {
  const given = new URLSearchParams(hash.slice(1));
  const [view, name, thread, search, agent] = ["view", "team", "thread", "search", "agent"].map((it) => given.get(it) ?? "");
  return { view: VIEWS.has(view) ? view : "home", team: name, thread, search, agent };
}

function dismiss() {
  page.notice = null;
  draw();
}

/** Each view starts afresh in each team. */
function current() {
  const key = `${app.place.view} ${app.place.team}`;
  const [, make] = VIEWS.get(app.place.view) ?? ["", team];
  if (page.shown?.key !== key) page.shown = { key, view: make(app), isLoaded: false };
  return page.shown;
}

const isSignedOut = () => page.trouble?.code === "unauthorized";

const lacksATeam = () => !app.place.team && !["home", "access"].includes(app.place.view);

/** @type {Promise<void> | null} */
let refreshing = null;
let isStale = false;

/** One at a time, so that an older answer never replaces a newer. */
function refresh() {
  isStale = true;
  refreshing ??= (async () => {
    while (isStale) {
      isStale = false;
      page.trouble = await load().then(() => null, asRefusal);
      draw();
    }
    refreshing = null;
  })();
  return refreshing;
}

/** @param {unknown} error */
const asRefusal = (error) => (error instanceof Refusal ? error : new Refusal({ error: "internal", message: String(error) }));

async function load() {
  if (!app.place.team) {
    app.overview = await app.call("get_overview");
    app.place.team ||= app.overview.teams[0] ?? "";
  }
  follow();
  const shown = current();
  const overview = app.call("get_overview").then((it) => (app.overview = it));
  try {
    // Only the title's count is of use in a hidden tab.
    await Promise.all([overview, (document.hidden && shown.isLoaded) || lacksATeam() || shown.view.load()]);
  } catch (error) {
    if (asRefusal(error).code === "unknown_team") location.replace(app.href({ team: "" }));
    throw error;
  }
  shown.isLoaded = true;
}

/** @param {number} ms */
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** A browser has few connections to a host, so a hidden tab holds none. */
function follow() {
  const name = document.hidden || isSignedOut() ? "" : app.place.team;
  if (page.following.team === name) return;
  page.following.ended.abort();
  page.following = { team: name, ended: new AbortController() };
  if (name) void followRecord(name, page.following.ended.signal);
}

/**
 * @param {string} name
 * @param {AbortSignal} signal
 */
async function followRecord(name, signal) {
  /** @type {number | undefined} */
  let after;
  while (!signal.aborted) {
    try {
      const input = after === undefined ? { limit: 0 } : { after, wait_s: WAIT_S, html: true };
      /** @type {import("./types.d.ts").Log} */
      const log = await app.call("read_log", { team: name, ...input }, signal);
      // In a flood it skips ahead, and the next refresh has the newest.
      after = log.more && after !== undefined ? undefined : log.cursor;
      if (log.messages.length > 0 && !signal.aborted) {
        current().view.arrived?.(log.messages);
        draw();
      }
    } catch {
      // The next refresh says what is wrong.
      after = undefined;
      await pause(EVERY_MS);
    }
  }
}

function header() {
  const { teams, needs, owner } = app.overview;
  const tabs = [...VIEWS].map(([view, [title]]) =>
    h(
      "a",
      { href: app.href({ view, thread: "", search: "" }), "aria-current": view === app.place.view && "page" },
      title,
      view === "home" && needs.length > 0 && h("span", { class: "count" }, needs.length),
    ),
  );
  const names = [...new Set([...teams, app.place.team])].filter(Boolean).toSorted();
  const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) => (location.hash = app.href({ team: target.value }));
  const options = names.map((name) => h("option", { "data-key": name, selected: name === app.place.team }, name));
  const leave = () => signOut().then(refresh, refresh);
  return h(
    "header",
    { class: "top", "data-key": "top" },
    h("h1", {}, h("img", { src: "icon.svg", alt: "", width: 24, height: 24 }), "Crewline"),
    names.length > 0 && h("select", { "aria-label": "Team", "data-key": "teams", "data-value": app.place.team, onchange }, options),
    h("nav", { "aria-label": "Views", "data-key": "views" }, tabs),
    h("button", { class: "plain end", onclick: leave, "data-key": "out" }, owner && owner !== "local" ? `Sign ${owner} out` : "Sign out"),
  );
}

function signedOut() {
  const why = page.linkFault || "You are not signed in.";
  const how = withCode("Run `crewline ui` in a terminal. Its link signs one browser in, once.");
  return h("main", { class: "card signed-out", "data-key": "signed-out" }, h("h1", {}, "Crewline"), h("p", {}, h("strong", {}, why)), h("p", {}, how));
}

function signedIn() {
  const [{ trouble, notice }, { key, view, isLoaded }] = [page, current()];
  const lost = "The connection to the hub is lost, so what you see may be out of date. Trying again… If the daemon was stopped, any `crewline` command starts it.";
  const content = lacksATeam() ? empty("There is no team yet.", "Open a client in a repository, and its team is made.") : view.render();
  return [
    header(),
    h("div", { role: "alert", "data-key": "trouble" }, trouble && h("p", { class: "banner" }, withCode(trouble.isOutage ? lost : `${sentence(trouble.message)} ${trouble.hint}`))),
    h("main", { "data-key": key, "aria-busy": String(!isLoaded) }, isLoaded && content),
    h(
      "div",
      { role: "status", "data-key": "notice" },
      notice && h("p", { class: `toast ${notice.isError ? "error" : ""}` }, h("span", {}, withCode(notice.text)), notice.isError && h("button", { onclick: dismiss }, "Dismiss")),
    ),
  ];
}

function draw() {
  const isOut = isSignedOut();
  const count = isOut ? 0 : app.overview.needs.length;
  document.title = count > 0 ? `(${count}${app.overview.more ? "+" : ""}) Crewline` : "Crewline";
  morph(root, h("div", {}, isOut ? signedOut() : signedIn()));
}

async function arrive() {
  const link = new URLSearchParams(location.hash.slice(1)).get("link");
  app.place = placeIn(location.hash);
  page.notice = null;
  if (link) {
    history.replaceState(null, "", app.href({}));
    page.linkFault = await signIn(link).then(() => "", (error) => sentence(error.message));
  } else if (page.shown) draw();
  await refresh();
}

addEventListener("hashchange", arrive);
document.addEventListener("visibilitychange", refresh);
await arrive();
for (;;) {
  await pause(document.hidden ? HIDDEN_EVERY_MS : EVERY_MS);
  // Asking again with a credential that has ended would only use up this address's allowance.
  await (isSignedOut() ? follow() : refresh());
}
