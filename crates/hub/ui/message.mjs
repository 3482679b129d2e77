// One message: its Markdown, its diffs and its receipts.

import { diffLines } from "./diff.mjs";
import { h } from "./dom.mjs";
import { badge, time, visible, who, withCode } from "./parts.mjs";

/** @typedef {import("./session.mjs").Session} Session */
/** @typedef {import("./types.d.ts").Message} Message */

/**
 * @param {Session} session
 * @param {string} id
 * @param {string} html Rendered by the hub, which escapes any tags in the message.
 */
export function body(session, id, html) {
  const written = session.written.get(id);
  if (written !== undefined) return h("pre", { class: "written", "data-key": "written", tabindex: 0 }, visible(written));
  // A message never changes, so reuse the element that is already on the page.
  const element = h("div", { class: "body", "data-key": `body ${id}`, "data-fixed": true, id: `${session.place.view}-${id}` });
  const shown = document.getElementById(element.id);
  if (shown) return shown.cloneNode(true);
  element.innerHTML = html;
  for (const code of element.querySelectorAll("pre code")) {
    if (!(code.className ? /-(diff|patch)$/.test(code.className) : /^(diff --git|@@) /m.test(code.textContent ?? ""))) continue;
    code.replaceChildren(diffLines(code.textContent ?? ""));
  }
  // Make wide elements focusable, so that they can be scrolled with the keyboard.
  for (const wide of element.querySelectorAll("pre, table")) wide.setAttribute("tabindex", "0");
  for (const link of element.querySelectorAll("a")) Object.assign(link, { target: "_blank", rel: "noopener noreferrer" });
  return element;
}

/** @param {import("./types.d.ts").Receipt} receipt */
function receipt({ to, state, transport_used: route, reason, woken_at, read_at, done_at }) {
  const steps = Object.entries({ woken: woken_at, read: read_at, done: done_at });
  return h(
    "li",
    {},
    badge(state),
    h("span", {}, who(to), route && `, route: ${route}`),
    steps.map(([step, at]) => at && h("span", {}, `${step} `, time(at))),
    reason && h("span", {}, withCode(reason)),
  );
}

/**
 * Returns the button that switches a message between rendered Markdown and its original text.
 *
 * @param {Session} session
 * @param {{id: string, team: string, from: string}} message
 */
export function formatToggle(session, { id, team, from }) {
  async function toggle() {
    // If the call fails, the next refresh reports the hub's error.
    const fetched = () => session.call("get_inbox", { team, id, peek: true }).then((inbox) => session.written.set(id, inbox.messages[0].body), () => session.refresh());
    if (!session.written.delete(id)) await fetched();
    session.draw();
  }
  const label = session.written.has(id) ? "As Markdown" : "As written";
  return h("button", { type: "button", class: "plain", "aria-label": `${label} by ${who(from)}`, "data-key": "format", onclick: toggle }, label);
}

/**
 * @param {Session} session
 * @param {Message} it
 */
export function message(session, it) {
  const marks = Object.entries({ question: it.needs_reply, implicit: it.implicit, foreign: it.foreign });
  return h(
    "article",
    { class: `card message ${it.from === "human" ? "own" : ""} ${it.id === session.place.at ? "target" : ""}`, "data-key": it.id },
    h(
      "header",
      { class: "row" },
      h("strong", {}, who(it.from)),
      h("span", { class: "quiet" }, `to ${who(it.to)}`),
      marks.map(([mark, is]) => is && badge(mark)),
      it.origin?.branch && h("code", { title: it.origin.cwd }, it.origin.branch),
      h("span", { class: "quiet end" }, time(it.sent_at)),
      formatToggle(session, { ...it, team: session.place.team }),
    ),
    body(session, it.id, it.html ?? ""),
    h("ul", { class: "receipts", "aria-label": "Receipts" }, it.deliveries.map(receipt)),
  );
}
