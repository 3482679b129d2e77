// What the page reads of the operations' results. `/openapi.json` has them whole.

export interface Need {
  kind: "question" | "waiting" | "held" | "loop" | "budget" | "mail";
  remedy: "reply" | "resume" | "poke" | "set_budget" | "read" | "window";
  team: string;
  agent: string | null;
  text: string;
  id: string | null;
  html: string | null;
  since?: string;
  foreign?: boolean;
}

export interface Overview {
  owner: string;
  teams: string[];
  needs: Need[];
  more: boolean;
  count: number;
  is_count_partial: boolean;
  waits: { id: string; from: string; on: string }[];
  machines: Record<string, string>;
}

export interface Agent {
  name: string;
  role: string | null;
  client: string | null;
  state: string;
  unread: number;
  remark?: string;
  cwd?: string;
  branch?: string;
  last_asked?: string;
  muted?: boolean;
  headless?: string;
  problem?: string;
  held?: string;
  owner?: string;
  foreign?: boolean;
}

export interface Receipt {
  to: string;
  state: string;
  transport_used?: string;
  reason?: string;
  woken_at?: string;
  read_at?: string;
  done_at?: string;
}

export interface Message {
  id: string;
  thread: string;
  from: string;
  to: string;
  body: string;
  html?: string;
  sent_at: string;
  needs_reply: boolean;
  implicit?: boolean;
  foreign?: boolean;
  origin?: { cwd: string; branch?: string };
  deliveries: Receipt[];
}

export interface Thread {
  last: Message;
  count: number;
  unread: number;
  is_open: boolean;
}

export interface ThreadPage {
  messages: Message[];
  offset: number;
  page_size: number;
  total: number;
}

export interface Outcome {
  target: string;
  status: string;
  reason?: string;
}

export interface Match {
  id: string;
  thread: string;
  from: string;
  to: string;
  sent_at: string;
  excerpt: string;
  highlights: [number, number][];
}

export interface Task {
  id: string;
  title: string;
  status: string;
  lease: number;
  author: string;
  assignee?: string;
  holder?: string;
  foreign?: boolean;
  depends_on?: string[];
  waiting_on?: string[];
  detail?: string;
  notes: { from: string; text: string; at: string }[];
}

export interface TaskBoard {
  columns: { status: string; total: number; offset: number; tasks: Task[] }[];
  page_size: number;
  titles: Record<string, string>;
}

export interface Channel {
  channel: string;
  coordinator: string;
  finished: boolean;
  worker_last_event: Record<string, { kind: string | null; age_ms: number }>;
}

export interface WorkerEvent {
  seq: number;
  worker: string;
  kind: string;
  summary: string;
  message?: string;
  at: string;
}

export interface Used {
  turns: number;
  input_tokens: number | null;
  cached_tokens: number | null;
  output_tokens: number | null;
  cost_usd: number | null;
  without_tokens: number;
  without_cost: number;
}

export interface Usage {
  totals: Used;
  rows: (Used & { name: string | null })[];
  more: boolean;
}

export interface Budget {
  agent: string | null;
  tokens: number | null;
  cost_usd: number | null;
  used_tokens: number;
  used_cost_usd: number;
  is_spent: boolean;
}

export interface Device {
  id: string;
  name: string;
  owner: string;
  tokens: string[];
  is_online: boolean;
  seen_at: string;
  paired_at: string;
}

export interface Token {
  id: string;
  scope: string;
  agent: string | null;
  team: string | null;
  device: string | null;
  is_callers?: boolean;
  created_at: string;
  expires_at?: string;
}

export interface PairingRequest {
  code: string;
  name: string;
  address: string;
  hub_key: string;
  is_abandoned: boolean;
}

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
  /** Whose budget is to be changed. */
  agent: string;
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
