// Generated from the table of operations. docs/internals/testing.md says how.

export interface Results {
  list_agents: {
    you: string;
    team: string;
    agents: Array<{
      name: string;
      role: string | null;
      client: string | null;
      state: "idle" | "busy" | "waiting" | "gone" | "unknown";
      unread: number;
      remark?: string | null;
      cwd?: string | null;
      branch?: string | null;
      conversation?: string | null;
      changed?: {
        files: Array<string>;
        total: number;
      } | null;
      last_asked?: string | null;
      held?: string | null;
      muted?: boolean;
      pane?: string | null;
      headless?: "read-only" | "write" | "watch" | null;
      problem?: string | null;
      cause?: "usage_limit" | "login_expired" | "context_full" | null;
      limited_until?: string;
      client_name?: string | null;
      model?: string | null;
      owner?: string | null;
      foreign?: boolean;
      include_cross_owner?: boolean;
    }>;
    next_offset?: number | null;
    other_teams: Array<string>;
    hint?: string | null;
  };
  talk: {
    id: string;
    target: string;
    status: "completed" | "unanswered" | "gone" | "timeout" | "interrupted";
    response?: string | null;
    response_id?: string | null;
    next_offset?: number | null;
    implicit?: boolean;
    truncated?: boolean;
    foreign?: boolean;
    origin?: {
      cwd: string;
      branch?: string | null;
      commit?: string | null;
    } | null;
    state?: "stored" | "woken" | "read" | "done" | null;
    reason?: string | null;
    cause?: "usage_limit" | "login_expired" | "context_full" | null;
    results?: Array<{
      id: string;
      target: string;
      status: "completed" | "unanswered" | "gone" | "timeout" | "interrupted";
      response?: string | null;
      response_id?: string | null;
      next_offset?: number | null;
      implicit?: boolean;
      truncated?: boolean;
      foreign?: boolean;
      origin?: {
        cwd: string;
        branch?: string | null;
        commit?: string | null;
      } | null;
      state?: "stored" | "woken" | "read" | "done" | null;
      reason?: string | null;
      cause?: "usage_limit" | "login_expired" | "context_full" | null;
    }>;
    mailbox_full?: Array<string>;
    not_shown?: Record<string, number>;
    messages?: Array<{
      id: string;
      from: string;
      team: string;
      preamble?: string | null;
      body: string;
      sent_at: string;
      needs_reply: boolean;
      reply_to?: string | null;
      origin?: {
        cwd: string;
        branch?: string | null;
        commit?: string | null;
      } | null;
      redelivered?: boolean;
      foreign?: boolean;
      implicit?: boolean;
      truncated?: boolean;
      next_offset?: number | null;
    }>;
    hint?: string | null;
    spawned?: string | null;
    attached?: {
      files: Array<string>;
      left_out: Array<{
        path: string;
        reason: string;
      }>;
      sources?: Array<string>;
      more_files?: number | null;
      more_left_out?: number | null;
    } | null;
  };
  export_channel: {
    events: Array<{
      seq: number;
      worker: string;
      kind: "milestone" | "blocked" | "done";
      summary: string;
      message?: string | null;
      at: string;
      unread?: boolean;
      next_offset?: number | null;
    }>;
    more: boolean;
  };
  list_channels: {
    channels: Array<{
      channel: string;
      coordinator: string;
      unread_count: number;
      worker_last_event: Record<string, {
        kind: "milestone" | "blocked" | "done" | null;
        age_ms: number;
      }>;
      finished: boolean;
    }>;
  };
  decide_approval: {
    id: string;
    agent: string;
    team: string;
    cwd: string;
    tool: string;
    command?: string | null;
    paths?: Array<string>;
    details?: string | null;
    reason?: string | null;
    status: "waiting" | "approved" | "denied" | "expired";
    asked_at: string;
    is_late: boolean;
  };
  get_usage: {
    team: string;
    by: "agent" | "model" | "task" | "phase" | "turn" | "day";
    totals: {
      turns: number;
      input_tokens: number | null;
      output_tokens: number | null;
      cached_tokens: number | null;
      cost_usd: number | null;
      without_tokens: number;
      without_cost: number;
    };
    rows: Array<{
      name: string | null;
      turns: number;
      input_tokens: number | null;
      output_tokens: number | null;
      cached_tokens: number | null;
      cost_usd: number | null;
      without_tokens: number;
      without_cost: number;
      last_at: string;
    }>;
    more: boolean;
  };
  get_budgets: {
    team: string;
    budgets: Array<{
      agent: string | null;
      tokens: number | null;
      cost_usd: number | null;
      used_tokens: number;
      used_cost_usd: number;
      is_spent: boolean;
    }>;
    resets_at: string;
  };
  search_log: {
    messages: Array<{
      id: string;
      from: string;
      to: string;
      sent_at: string;
      thread: string;
      excerpt: string;
      highlights: Array<Array<number>>;
      foreign?: boolean;
    }>;
    more: boolean;
  };
  list_tokens: {
    tokens: Array<{
      id: string;
      scope: "owner" | "agent" | "team" | "device" | "invite" | "link" | "browser";
      agent: string | null;
      team: string | null;
      is_callers?: boolean;
      device: string | null;
      created_at: string;
      expires_at?: string;
    }>;
  };
  list_devices: {
    devices: Array<{
      id: string;
      name: string;
      owner: string;
      is_online: boolean;
      paired_at: string;
      seen_at: string;
      tokens: Array<string>;
      kept?: Array<string>;
      invited?: Array<{
        owner: string;
        team: string;
      }>;
    }>;
  };
  get_overview: {
    owner: string;
    teams: Array<string>;
    needs: Array<{
      kind: "question" | "waiting" | "held" | "loop" | "budget" | "mail";
      remedy: "reply" | "resume" | "poke" | "set_budget" | "read" | "window";
      team: string;
      agent: string | null;
      text: string;
      id: string | null;
      html: string | null;
      since?: string;
      foreign?: boolean;
    }>;
    more: boolean;
    count: number;
    is_count_partial: boolean;
    approvals: Array<{
      id: string;
      agent: string;
      team: string;
      cwd: string;
      tool: string;
      command?: string | null;
      paths?: Array<string>;
      details?: string | null;
      reason?: string | null;
      status: "waiting" | "approved" | "denied" | "expired";
      asked_at: string;
    }>;
    waits: Array<{
      id: string;
      from: string;
      on: string;
    }>;
    machines: Record<string, string>;
  };
  list_threads: {
    threads: Array<{
      last: {
        id: string;
        from: string;
        team: string;
        preamble?: string | null;
        body: string;
        sent_at: string;
        needs_reply: boolean;
        reply_to?: string | null;
        origin?: {
          cwd: string;
          branch?: string | null;
          commit?: string | null;
        } | null;
        redelivered?: boolean;
        foreign?: boolean;
        implicit?: boolean;
        truncated?: boolean;
        next_offset?: number | null;
        to: string;
        thread: string;
        deliveries: Array<{
          to: string;
          state: "stored" | "woken" | "read" | "done";
          transport_used?: string | null;
          reason?: string | null;
          cause?: "usage_limit" | "login_expired" | "context_full" | null;
          woken_at?: string;
          read_at?: string;
          done_at?: string;
        }>;
        html?: string | null;
      };
      count: number;
      unread: number;
      is_open: boolean;
    }>;
    next: number | null;
  };
  read_thread: {
    messages: Array<{
      id: string;
      from: string;
      team: string;
      preamble?: string | null;
      body: string;
      sent_at: string;
      needs_reply: boolean;
      reply_to?: string | null;
      origin?: {
        cwd: string;
        branch?: string | null;
        commit?: string | null;
      } | null;
      redelivered?: boolean;
      foreign?: boolean;
      implicit?: boolean;
      truncated?: boolean;
      next_offset?: number | null;
      to: string;
      thread: string;
      deliveries: Array<{
        to: string;
        state: "stored" | "woken" | "read" | "done";
        transport_used?: string | null;
        reason?: string | null;
        cause?: "usage_limit" | "login_expired" | "context_full" | null;
        woken_at?: string;
        read_at?: string;
        done_at?: string;
      }>;
      html?: string | null;
    }>;
    offset: number;
    page_size: number;
    total: number;
  };
  get_task_board: {
    columns: Array<{
      status: "open" | "claimed" | "blocked" | "done" | "failed";
      total: number;
      offset: number;
      tasks: Array<{
        id: string;
        title: string;
        status: "open" | "claimed" | "blocked" | "done" | "failed";
        author: string;
        foreign?: boolean;
        assignee?: string | null;
        holder?: string | null;
        lease: number;
        expires_at?: string;
        updated_at: string;
        depends_on?: Array<string>;
        waiting_on?: Array<string>;
        detail?: string | null;
        notes: Array<{
          from: string;
          text: string;
          foreign?: boolean;
          at: string;
        }>;
        evidence?: Array<{
          kind: "setup" | "hook" | "check" | "review";
          at: string;
          tree: string;
          passed: boolean;
          result: string;
          command?: string | null;
          reviewer?: string | null;
          output: string;
        }>;
        next_offset?: number | null;
        earlier_notes?: number | null;
        hint?: string | null;
      }>;
    }>;
    page_size: number;
    titles: Record<string, string>;
    landings: Record<string, {
      id: string;
      agent: string | null;
      client?: string | null;
      task?: string | null;
      title?: string | null;
      into: string;
      stage: "waiting" | "starting" | "working" | "queued" | "checking" | "reviewing" | "fixing" | "landing" | "cleaning" | "done";
      status: "landed" | "ready" | "no_changes" | "check_failed" | "conflict" | "changes_requested" | "review_unavailable" | "blocked" | null;
      commit?: string | null;
      ready_commit?: string | null;
      reason?: string | null;
      rounds: Array<"landed" | "ready" | "no_changes" | "check_failed" | "conflict" | "changes_requested" | "review_unavailable" | "blocked">;
      is_checked: boolean;
      reviewer?: string | null;
      reviewer_client?: string | null;
      verdict?: "approve" | "changes" | null;
      summary?: string | null;
      findings?: Array<string>;
      warnings?: Array<string>;
      waiting_on?: Array<string>;
      obstacle?: string | null;
      needs_approval?: boolean;
      usage?: {
        turns: number;
        input_tokens: number | null;
        output_tokens: number | null;
        cached_tokens: number | null;
        cost_usd: number | null;
        without_tokens: number;
        without_cost: number;
      } | null;
    }>;
  };
  get_merge_queue: {
    under_way: Array<{
      id: string;
      agent: string | null;
      client?: string | null;
      task?: string | null;
      title?: string | null;
      into: string;
      stage: "waiting" | "starting" | "working" | "queued" | "checking" | "reviewing" | "fixing" | "landing" | "cleaning" | "done";
      status: "landed" | "ready" | "no_changes" | "check_failed" | "conflict" | "changes_requested" | "review_unavailable" | "blocked" | null;
      commit?: string | null;
      ready_commit?: string | null;
      reason?: string | null;
      rounds: Array<"landed" | "ready" | "no_changes" | "check_failed" | "conflict" | "changes_requested" | "review_unavailable" | "blocked">;
      is_checked: boolean;
      reviewer?: string | null;
      reviewer_client?: string | null;
      verdict?: "approve" | "changes" | null;
      summary?: string | null;
      findings?: Array<string>;
      warnings?: Array<string>;
      waiting_on?: Array<string>;
      obstacle?: string | null;
      needs_approval?: boolean;
      usage?: {
        turns: number;
        input_tokens: number | null;
        output_tokens: number | null;
        cached_tokens: number | null;
        cost_usd: number | null;
        without_tokens: number;
        without_cost: number;
      } | null;
      updated_at: string;
    }>;
    not_landed: Array<{
      id: string;
      agent: string | null;
      client?: string | null;
      task?: string | null;
      title?: string | null;
      into: string;
      stage: "waiting" | "starting" | "working" | "queued" | "checking" | "reviewing" | "fixing" | "landing" | "cleaning" | "done";
      status: "landed" | "ready" | "no_changes" | "check_failed" | "conflict" | "changes_requested" | "review_unavailable" | "blocked" | null;
      commit?: string | null;
      ready_commit?: string | null;
      reason?: string | null;
      rounds: Array<"landed" | "ready" | "no_changes" | "check_failed" | "conflict" | "changes_requested" | "review_unavailable" | "blocked">;
      is_checked: boolean;
      reviewer?: string | null;
      reviewer_client?: string | null;
      verdict?: "approve" | "changes" | null;
      summary?: string | null;
      findings?: Array<string>;
      warnings?: Array<string>;
      waiting_on?: Array<string>;
      obstacle?: string | null;
      needs_approval?: boolean;
      usage?: {
        turns: number;
        input_tokens: number | null;
        output_tokens: number | null;
        cached_tokens: number | null;
        cost_usd: number | null;
        without_tokens: number;
        without_cost: number;
      } | null;
      updated_at: string;
    }>;
    landed: Array<{
      id: string;
      agent: string | null;
      client?: string | null;
      task?: string | null;
      title?: string | null;
      into: string;
      stage: "waiting" | "starting" | "working" | "queued" | "checking" | "reviewing" | "fixing" | "landing" | "cleaning" | "done";
      status: "landed" | "ready" | "no_changes" | "check_failed" | "conflict" | "changes_requested" | "review_unavailable" | "blocked" | null;
      commit?: string | null;
      ready_commit?: string | null;
      reason?: string | null;
      rounds: Array<"landed" | "ready" | "no_changes" | "check_failed" | "conflict" | "changes_requested" | "review_unavailable" | "blocked">;
      is_checked: boolean;
      reviewer?: string | null;
      reviewer_client?: string | null;
      verdict?: "approve" | "changes" | null;
      summary?: string | null;
      findings?: Array<string>;
      warnings?: Array<string>;
      waiting_on?: Array<string>;
      obstacle?: string | null;
      needs_approval?: boolean;
      usage?: {
        turns: number;
        input_tokens: number | null;
        output_tokens: number | null;
        cached_tokens: number | null;
        cost_usd: number | null;
        without_tokens: number;
        without_cost: number;
      } | null;
      updated_at: string;
    }>;
  };
  view_transcript: {
    name: string;
    entries: Array<{
      at: string;
      kind: "prompt" | "mail" | "answer" | "call" | "output" | "error";
      from?: string | null;
      tool?: string | null;
      text: string;
      truncated?: boolean;
    }>;
    earlier?: string | null;
    hint?: string | null;
  };
  view_diff: {
    base: string;
    diff: string;
    changed?: {
      files: Array<string>;
      total: number;
    } | null;
    left_out?: Array<string>;
    next_offset?: number | null;
  };
  view_snapshots: {
    checkout: string;
    snapshots: Array<{
      id: string;
      at: string;
      occasion: string;
      files: number;
      skipped: Array<string>;
    }>;
  };
  get_pairing: {
    code: string;
    name: string;
    address: string;
    hub_key: string;
    is_abandoned: boolean;
    may_approve: boolean;
  };
}
