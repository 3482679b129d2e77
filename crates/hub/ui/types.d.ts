// Names for the parts of the operations' results, and the page's own types.

import type { Results } from "./results.d.ts";

export type Overview = Results["get_overview"];
export type Need = Overview["needs"][number];
export type Approval = Overview["approvals"][number];
export type Decided = Results["decide_approval"];
export type Agent = Results["list_agents"]["agents"][number];
export type ThreadPage = Results["read_thread"];
export type Message = ThreadPage["messages"][number];
export type Receipt = Message["deliveries"][number];
export type Thread = Results["list_threads"]["threads"][number];
export type Outcome = Results["talk"];
export type Match = Results["search_log"]["messages"][number];
export type TaskBoard = Results["get_task_board"];
export type Task = TaskBoard["columns"][number]["tasks"][number];
export type Evidence = NonNullable<Task["evidence"]>[number];
export type Landing = TaskBoard["landings"][string];
export type MergeQueue = Results["get_merge_queue"];
export type QueueEntry = MergeQueue["under_way"][number];
export type Transcript = Results["view_transcript"];
export type Diff = Results["view_diff"];
export type Snapshots = Results["view_snapshots"];
export type Channel = Results["list_channels"]["channels"][number];
export type WorkerEvent = Results["export_channel"]["events"][number];
export type Usage = Results["get_usage"];
export type Used = Usage["totals"];
export type Budget = Results["get_budgets"]["budgets"][number];
export type Device = Results["list_devices"]["devices"][number];
export type Token = Results["list_tokens"]["tokens"][number];
export type PairingRequest = Results["get_pairing"];

/** Where the person is, which the address holds after its `#`. */
export interface Place {
  view: string;
  team: string;
  thread: string;
  /** The message of that thread to show and mark. */
  at: string;
  /** How many of its messages to pass over. */
  offset: string;
  search: string;
  /** The agent whose page is shown, or whose budget is to be changed. */
  agent: string;
  /** The part of an agent's page. */
  tab: string;
  /** The code of the device that is to be approved. */
  code: string;
}

/** A view of one team. What it keeps between loads goes with the session. */
export interface View<Data> {
  worksWithoutATeam?: boolean;
  /** Fetches what it shows. It is called again and again. */
  load(): Promise<Data>;
  render(data: Data): Node;
  afterDraw?(): void;
}
