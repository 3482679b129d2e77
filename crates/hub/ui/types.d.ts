// What the page reads of the operations' results. `/openapi.json` has them whole.

export interface Need {
  kind: "question" | "waiting" | "held" | "loop" | "budget";
  remedy: "reply" | "resume" | "poke" | "set_budget" | "window";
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

export interface Log {
  messages: Message[];
  more: boolean;
  cursor: number;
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
  author: string;
  assignee?: string;
  holder?: string;
  foreign?: boolean;
  depends_on?: string[];
  waiting_on?: string[];
  detail?: string;
  notes: { from: string; text: string; at: string }[];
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
  at: string;
}

export interface Runner {
  name: string;
  halt: string | null;
  problem: string | null;
  in_turn: boolean;
  output: string;
}

export interface UsageRow {
  name: string | null;
  turns: number;
  input_tokens: number | null;
  output_tokens: number | null;
  cost_usd: number | null;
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
  is_online: boolean;
  seen_at: string;
  paired_at: string;
}

export interface Token {
  id: string;
  scope: string;
  agent: string | null;
  team: string | null;
  created_at: string;
  expires_at?: string;
}

/** Where the person is, which the address holds after its `#`. */
export interface Place {
  view: string;
  team: string;
  thread: string;
  search: string;
  /** Whose budget is to be changed. */
  agent: string;
}

/** What every view is given. */
export interface App {
  place: Place;
  overview: Overview;
  /** The address of this place with some of it changed. */
  href(change: Partial<Place>): string;
  /** Calls an operation in the team that is shown, unless the input names another. */
  call<T>(operation: string, input?: object, signal?: AbortSignal): Promise<T>;
  /** Does what a person asked for, and says how that went. Gives whether it worked. */
  act(operation: string, input: object, done: string): Promise<boolean>;
  draw(): void;
  refresh(): Promise<void>;
}

export interface View {
  /** Fetches what it shows. It is called again and again. */
  load(): Promise<void>;
  render(): Node;
  /** Is told of mail the moment that it is stored. */
  arrived?(messages: Message[]): void;
}
