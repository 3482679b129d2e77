// Headless turns, the task board, and workers' channels.

import { h } from "./dom.mjs";
import { badge, button, confirmed, empty, section, sentence, span, time, who, withCode } from "./parts.mjs";

/** @typedef {import("./types.d.ts").Agent} Agent */
/** @typedef {import("./types.d.ts").App} App */
/** @typedef {import("./types.d.ts").Channel} Channel */
/** @typedef {import("./types.d.ts").Runner} Runner */
/** @typedef {import("./types.d.ts").Task} Task */
/** @typedef {import("./types.d.ts").WorkerEvent} WorkerEvent */

/** @type {Record<string, string[]>} */
const COLUMNS = { "To do": ["open"], "In hand": ["claimed"], Blocked: ["blocked"], Finished: ["done", "failed"] };
const IN_A_COLUMN = 50;
/** Each output is a call a second, so only the first few are open unasked. */
const OPEN_AT_FIRST = 4;
const EVENTS_SHOWN = 20;
const LONG_SILENCE_MS = 5 * 60_000;

/**
 * @param {App} app
 * @param {Task} task
 * @param {Map<string, Task>} all
 */
function taskCard(app, task, all) {
  const { id, title, status, detail, notes } = task;
  const holder = task.holder ?? task.assignee;
  const need = (/** @type {string} */ other) => {
    const isPending = task.waiting_on?.includes(other);
    return h("li", {}, badge(isPending ? "waits on" : "after", isPending ? "waiting" : "gone"), ` ${all.get(other)?.title ?? other}`);
  };
  const reopen = (/** @type {string} */ verb) =>
    button(verb, title, async () => {
      if (status === "claimed" && !(await confirmed(`Take it from ${holder}? Whatever they then report on it is refused.`, verb))) return;
      await app.act("task_edit", { id, status: "open" }, "The task is open again.");
    });
  return h(
    "li",
    { class: "card task", "data-key": id },
    h("strong", {}, title),
    h("div", { class: "row" }, ["done", "failed"].includes(status) && badge(status), task.foreign && badge("foreign"), h("small", {}, holder ? who(holder) : "anyone", ` · ${id}`)),
    task.depends_on && h("ul", { class: "needs", "data-key": "needs" }, task.depends_on.map(need)),
    (detail || notes.length > 0) &&
      h("details", { "data-key": "more" }, h("summary", {}, "Detail and notes"), detail && h("p", {}, detail), notes.map((it) => h("p", {}, h("strong", {}, `${who(it.from)}: `), it.text))),
    !task.foreign && status !== "open" && status !== "done" && reopen(status === "failed" ? "Retry" : "Take back"),
  );
}

/**
 * @param {App} app
 * @param {Task[]} tasks
 */
function board(app, tasks) {
  const all = new Map(tasks.map((task) => [task.id, task]));
  const columns = Object.entries(COLUMNS).map(([title, statuses]) => {
    const own = tasks.filter((task) => statuses.includes(task.status));
    return h(
      "div",
      { class: "column" },
      h("h3", {}, `${title} `, h("span", { class: "quiet" }, own.length)),
      h("ul", {}, own.slice(0, IN_A_COLUMN).map((task) => taskCard(app, task, all))),
      own.length > IN_A_COLUMN && h("small", {}, withCode("`crewline task list` has the rest.")),
    );
  });
  return h("div", { class: "board", "data-key": "board" }, columns);
}

/**
 * @param {App} app
 * @returns {import("./types.d.ts").View}
 */
export function work(app) {
  /** @type {[Agent[], Task[], Channel[]]} */
  let [headless, tasks, channels] = [[], [], []];
  /** @type {Map<string, Runner>} */
  const runners = new Map();
  /** @type {Map<string, WorkerEvent[]>} */
  const events = new Map();
  /** @type {Map<string, boolean>} Whether each output or channel is open. */
  const unfolded = new Map();

  /**
   * @param {string} key
   * @param {string} summary
   * @param {import("./dom.mjs").Child} content
   */
  function fold(key, summary, content) {
    const ontoggle = (/** @type {ToggleEvent} */ event) => {
      unfolded.set(key, event.newState === "open");
      return app.refresh();
    };
    return h("details", { open: unfolded.get(key), ontoggle, "data-key": "fold" }, h("summary", {}, summary), content);
  }

  /** @param {Agent} agent */
  function run({ name, state, client, headless: mode, problem, last_asked: asked }) {
    const output = runners.get(name)?.output;
    const action = problem && state !== "busy"
      ? button("Resume", name, () => app.act("resume", { name }, `Resumed ${name}.`), "primary")
      : state !== "gone" && button("Stop", name, () => app.act("stop_agent", { name }, `Stopped ${name}.`), state === "busy" ? "danger" : "");
    return h(
      "article",
      { class: "card", "data-key": name },
      h("header", { class: "row" }, h("strong", {}, name), badge(state), h("small", {}, `${client}, ${mode}`), h("span", { class: "end" }, action)),
      h("p", { class: problem ? "quiet" : "quiet words" }, problem ? withCode(sentence(problem)) : (asked ?? "It has had no turn yet.")),
      fold(`run ${name}`, "Latest turn", h("div", { class: "output", tabindex: 0, role: "log", "aria-label": `Output of ${name}` }, h("pre", {}, output || "Nothing has been printed."))),
    );
  }

  /** @param {Channel} it */
  function channel({ channel: name, coordinator, finished, worker_last_event: workers }) {
    const worker = (/** @type {[string, Channel["worker_last_event"][""]]} */ [whose, { kind, age_ms }]) => {
      const silence = `silent for ${span(age_ms)}`;
      const age = kind === "done" ? h("small", {}, `${span(age_ms)} ago`) : age_ms > LONG_SILENCE_MS ? badge(silence, "waiting") : h("small", {}, silence);
      return h("li", { class: "row" }, whose, badge(kind ?? "no report"), h("span", { class: "end" }, age));
    };
    const reports = (events.get(name) ?? []).map((it) => h("li", {}, h("small", {}, time(it.at), ` ${it.worker}, ${it.kind}`), it.summary));
    return h(
      "article",
      { class: "card", "data-key": name },
      h("header", { class: "row" }, h("strong", {}, name), finished && badge("finished", "done"), h("small", { class: "end" }, `for ${who(coordinator)}`)),
      h("ul", { class: "workers" }, Object.entries(workers).map(worker)),
      fold(`channel ${name}`, "Reports", h("ul", { class: "reports" }, reports)),
    );
  }

  /** @param {string} name */
  async function loadEvents(name) {
    const known = events.get(name) ?? [];
    /** @type {{events: WorkerEvent[]}} */
    const news = await app.call("export_channel", { channel: name, after: known.at(-1)?.seq });
    events.set(name, [...known, ...news.events].slice(-EVENTS_SHOWN));
  }

  return {
    async load() {
      /** @type {[{agents: Agent[]}, {tasks: Task[]}, {channels: Channel[]}]} */
      const [roster, listed, opened] = await Promise.all([app.call("list_agents"), app.call("task_list"), app.call("list_channels")]);
      [tasks, channels] = [listed.tasks, opened.channels];
      headless = roster.agents.filter((it) => it.headless && !it.foreign);
      headless.forEach(({ name }, index) => unfolded.set(`run ${name}`, unfolded.get(`run ${name}`) ?? index < OPEN_AT_FIRST));
      await Promise.all([
        ...headless.filter((it) => unfolded.get(`run ${it.name}`)).map(async ({ name }) => runners.set(name, await app.call("get_runner", { name }))),
        ...channels.filter((it) => unfolded.get(`channel ${it.channel}`)).map((it) => loadEvents(it.channel)),
      ]);
    },
    render() {
      const grid = (/** @type {Element[]} */ cards) => h("div", { class: "grid", "data-key": "grid" }, cards);
      return h(
        "div",
        {},
        section("Tasks", tasks.length > 0 ? board(app, tasks) : empty("No tasks.", "Add one with `crewline task add`, or have an agent plan the work.")),
        section("Headless agents", headless.length > 0 ? grid(headless.map(run)) : empty("None is here.", "Start one with `crewline spawn codex`.")),
        section("Channels", channels.length > 0 ? grid(channels.map(channel)) : empty("No channels.", "An agent opens one for its workers to report on.")),
      );
    },
  };
}
