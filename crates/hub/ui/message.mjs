// One message: its Markdown, its diffs and its receipts.

import { h } from "./dom.mjs";
import { badge, button, time, who, withCode } from "./parts.mjs";

/** @typedef {import("./types.d.ts").Message} Message */

/** @type {[RegExp, string][]} */
const DIFF_LINES = [
  [/^(diff |index |--- |\+\+\+ )/, "file"],
  [/^@@/, "hunk"],
  [/^\+/, "added"],
  [/^-/, "removed"],
];

/**
 * @param {string} id
 * @param {string} html From the hub, which lets no tag of a message's own into it.
 */
export function body(id, html) {
  // A message never changes, so what is on the page already is kept as it is.
  const element = h("div", { class: "body", "data-key": `body ${id}`, "data-fixed": true, id: `body-${id}` });
  const shown = document.getElementById(element.id);
  if (shown) return shown.cloneNode(true);
  element.innerHTML = html;
  for (const code of element.querySelectorAll("pre code")) {
    if (!(code.className ? /-(diff|patch)$/.test(code.className) : /^(diff --git|@@) /m.test(code.textContent ?? ""))) continue;
    const lines = (code.textContent ?? "").replace(/\n$/, "").split("\n");
    code.textContent = "";
    for (const line of lines) {
      code.append(h("span", { class: `line ${DIFF_LINES.find(([start]) => start.test(line))?.[1] ?? ""}` }, `${line}\n`));
    }
  }
  // So that a keyboard can scroll it.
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

/** @type {Map<string, string>} The messages that are shown as they were written, by id. */
const written = new Map();

/**
 * @param {import("./types.d.ts").App} app
 * @param {Message} it
 */
export function message(app, it) {
  async function toggle() {
    // A failure is the hub's, and the next refresh tells of it.
    const fetched = () => app.call("get_inbox", { id: it.id, peek: true }).then((inbox) => written.set(it.id, inbox.messages[0].body), app.refresh);
    if (!written.delete(it.id)) await fetched();
    app.draw();
  }
  const text = written.get(it.id);
  const marks = Object.entries({ question: it.needs_reply, implicit: it.implicit, foreign: it.foreign });
  return h(
    "article",
    { class: `card message ${it.from === "human" ? "own" : ""}`, "data-key": it.id },
    h(
      "header",
      { class: "row" },
      h("strong", {}, who(it.from)),
      h("span", { class: "quiet" }, `to ${who(it.to)}`),
      marks.map(([mark, is]) => is && badge(mark)),
      it.origin?.branch && h("code", { title: it.origin.cwd }, it.origin.branch),
      h("span", { class: "quiet end" }, time(it.sent_at)),
      button(text === undefined ? "As written" : "As Markdown", `by ${who(it.from)}`, toggle, "plain"),
    ),
    text === undefined ? body(it.id, it.html ?? "") : h("pre", { class: "written", "data-key": "written" }, text),
    h("ul", { class: "receipts", "aria-label": "Receipts" }, it.deliveries.map(receipt)),
  );
}
