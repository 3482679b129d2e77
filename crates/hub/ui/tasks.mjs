// The task board: a column for each status, a page at a time.

import { actionButton } from "./actions.mjs";
import { h } from "./dom.mjs";
import { evidenceFolds } from "./evidence.mjs";
import { landingBadges, setbacks } from "./landings.mjs";
import { agentLink, badge, button, empty, number, range, section, who } from "./parts.mjs";

/** @typedef {import("./session.mjs").Session} Session */
/** @typedef {import("./types.d.ts").Task} Task */
/** @typedef {import("./types.d.ts").TaskBoard} TaskBoard */

/** @type {Record<string, string>} */
const COLUMNS = { open: "To do", claimed: "In progress", blocked: "Blocked", failed: "Failed", done: "Done" };

/**
 * @param {Session} session
 * @returns {import("./types.d.ts").View<TaskBoard>}
 */
export function tasks(session) {
  /** @type {Record<string, number>} */
  const offsets = {};
  const evidence = evidenceFolds(session);

  /**
   * @param {TaskBoard} board
   * @param {TaskBoard["columns"][0]} column
   */
  function column({ page_size: size, titles, landings }, { status, total, offset, tasks: shown }) {
    const title = COLUMNS[status];
    const turn = (/** @type {string} */ label, /** @type {number} */ to) => button(label, `page of ${title}`, () => ((offsets[status] = to), session.refresh()));
    const pager = h("div", { class: "row pager", "data-key": "pager" }, h("small", {}, range(offset, shown.length, total)), offset > 0 && turn("Previous", offset - size), offset + size < total && turn("Next", offset + size));
    const progress = (/** @type {Task} */ { id }) =>
      Object.hasOwn(landings, id) && h("div", { "data-key": "landing" }, h("div", { class: "row" }, landingBadges(landings[id])), setbacks(landings[id]), evidence.render(id));
    return h(
      "div",
      { class: "column", "data-key": status },
      h("h3", {}, `${title} `, h("span", { class: "quiet" }, number(total))),
      total > size && pager,
      h("ul", { "data-key": "tasks", tabindex: 0, "aria-label": title }, shown.map((task) => card(session, task, titles, progress(task)))),
    );
  }

  return {
    load: () => (evidence.poll(), session.call("get_task_board", { offsets })),
    render(board) {
      const columns = Object.keys(COLUMNS).flatMap((status) => board.columns.filter((it) => it.status === status));
      if (columns.every((it) => it.total === 0)) return section("Tasks", empty("No tasks.", "Add one with `crewline task add`, or have an agent plan the work."));
      return section("Tasks", h("div", { class: "board", "data-key": "board" }, columns.map((it) => column(board, it))));
    },
  };
}

/**
 * @param {Session} session
 * @param {Task} task
 * @param {Record<string, string>} titles
 * @param {Element | false} progress How far it has got towards landing.
 */
function card(session, task, titles, progress) {
  const { id, title, status, detail, notes } = task;
  const holder = task.holder ?? task.assignee;
  const dependency = (/** @type {string} */ other) => {
    const isPending = task.waiting_on?.includes(other);
    return h("li", {}, badge(isPending ? "waits on" : "after", isPending ? "waiting" : "gone"), ` ${titles[other] ?? other}`);
  };
  const more = [detail && h("p", {}, detail), ...notes.map((it) => h("p", {}, h("strong", {}, `${who(it.from)}: `), it.text))];
  return h(
    "li",
    { class: "card task", "data-key": id },
    h("strong", {}, title),
    h("div", { class: "row" }, task.foreign && badge("foreign"), h("small", {}, holder === "human" ? "you" : holder ? agentLink(session, holder) : "anyone", ` · ${id}`)),
    progress,
    task.depends_on && h("ul", { class: "needs", "data-key": "needs" }, task.depends_on.map(dependency)),
    (detail || notes.length > 0) && h("details", { "data-key": "more" }, h("summary", {}, "Detail and notes"), more),
    !task.foreign && status !== "open" && status !== "done" && reopenButton(session, task),
  );
}

/**
 * @param {Session} session
 * @param {Task} task
 */
const reopenButton = (session, { id, title, status, lease, holder }) =>
  actionButton(session, { label: status === "failed" ? "Retry" : "Take back", about: title }, {
    id: `reopen ${id}`,
    operation: "task_edit",
    input: { id, status: "open", if_status: status, if_lease: lease },
    confirm: status === "failed" ? undefined : `Take “${title}” from ${holder}? Whatever they then report on it is refused.`,
    describe: ({ assignee }) => (assignee ? `The task is open again, and ${who(assignee)} has been told.` : "The task is open again, for anyone to claim."),
  });
