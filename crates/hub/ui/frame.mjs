// The page around the views: the header, the error banner and the latest action's result.

import { dismiss } from "./actions.mjs";
import { h } from "./dom.mjs";
import { empty, sentence, withCode } from "./parts.mjs";

/** @typedef {import("./session.mjs").Session} Session */

const TABS = { home: "Overview", threads: "Threads", work: "Work", queue: "Queue", usage: "Usage", access: "Devices" };
const LOST = "The connection to the hub is lost, so what you see may be out of date. Trying again… If the daemon was stopped, any `crewline` command starts it.";

/** @param {string} why */
export function signedOut(why) {
  const how = withCode("Run `crewline ui` in a terminal. Its link signs one browser in, once.");
  return h("main", { class: "card signed-out", "data-key": "signed-out" }, h("h1", {}, "Crewline"), h("p", {}, h("strong", {}, withCode(why))), h("p", {}, how));
}

/**
 * @param {Session} session
 * @param {() => unknown} signOut
 */
export function signedIn(session, signOut) {
  const { trouble, notice } = session;
  const banner = trouble && trouble.code !== "unknown_team" && (trouble.isTransient ? LOST : `${sentence(trouble.message)} ${trouble.hint}`);
  const shown = content(session);
  const close = notice?.tone !== "done" && h("button", { onclick: () => dismiss(session) }, "Dismiss");
  return [
    header(session, signOut),
    h("div", { role: "alert", "data-key": "trouble" }, banner && h("p", { class: "banner" }, withCode(banner))),
    h("main", { "data-key": session.viewKey(), "aria-busy": String(!shown) }, shown),
    h("div", { role: "status", "data-key": "notice" }, notice && h("p", { class: `toast ${notice.tone}` }, h("span", {}, withCode(notice.text)), close)),
  ];
}

/** @param {Session} session */
function content(session) {
  const [{ view, data }, { trouble, place, overview }] = [session.shown(), session];
  if (data) return view.render(data);
  if (trouble?.code === "unknown_team") return empty(`You have no team called ${place.team}.`, "Choose one of yours from the menu above.");
  if (trouble) return empty("This view cannot be loaded now.", "It will show when the hub answers.");
  const lacksTeam = overview.owner && !place.team && !view.worksWithoutATeam;
  return lacksTeam ? empty("There is no team yet.", "Open a client in a repository, and its team is made.") : null;
}

/**
 * @param {Session} session
 * @param {() => unknown} signOut
 */
function header(session, signOut) {
  const [{ teams, count, owner }, { place }] = [session.overview, session];
  const tabs = Object.entries(TABS).map(([view, title]) =>
    h(
      "a",
      { href: session.href({ view, thread: "", search: "" }), "aria-current": view === place.view && "page" },
      title,
      view === "home" && count > 0 && h("span", { class: "count" }, count),
    ),
  );
  const names = [...new Set([...teams, place.team])].filter(Boolean).toSorted();
  const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) => (location.hash = session.href({ team: target.value, view: place.view === "agent" ? "home" : place.view }));
  const options = names.map((name) => h("option", { "data-key": name, selected: name === place.team }, name));
  return h(
    "header",
    { class: "top", "data-key": "top" },
    h("h1", {}, h("img", { src: "icon.svg", alt: "", width: 24, height: 24 }), "Crewline"),
    names.length > 0 && h("select", { "aria-label": "Team", "data-key": "teams", "data-value": place.team, onchange }, options),
    h("nav", { "aria-label": "Views", "data-key": "views" }, tabs),
    h("button", { class: "plain end", onclick: signOut, "data-key": "out" }, owner && owner !== "local" ? `Sign ${owner} out` : "Sign out"),
  );
}
