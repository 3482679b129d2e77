//! The table of operations. HTTP routes, MCP tools, commands and the reference all come from it.
//!
//! A new operation is one entry here, and one handler in the hub or the station.

mod alerts;
mod approvals;
mod dashboard;
mod failures;
mod handoff;
mod headless;
mod history;
mod json;
mod landing;
mod listener;
mod mail;
mod manual;
mod orders;
mod overview;
mod owner;
mod panes;
mod policy;
mod runs;
mod seats;
mod sharing;
mod snapshots;
mod tasks;
mod team;
mod transcripts;
mod usage;
mod workers;

use std::time::Duration;

use schemars::{Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub use self::alerts::*;
pub use self::approvals::*;
pub use self::dashboard::*;
pub use self::failures::*;
pub use self::handoff::*;
pub use self::headless::*;
pub use self::history::*;
pub use self::json::*;
pub use self::landing::*;
pub use self::listener::*;
pub use self::mail::*;
pub use self::manual::*;
pub use self::orders::*;
pub use self::overview::*;
pub use self::owner::*;
pub use self::panes::*;
pub use self::policy::*;
pub use self::runs::*;
pub use self::seats::*;
pub use self::sharing::*;
pub use self::snapshots::*;
pub use self::tasks::*;
pub use self::team::*;
pub use self::transcripts::*;
pub use self::usage::*;
pub use self::workers::*;
use crate::{Code, Error, Handover, Result, limits, schema};

/// An operation, named by the type of its input.
pub trait Op: Serialize + DeserializeOwned + Send + 'static {
    const NAME: OpName;
    type Output: Serialize + DeserializeOwned + Send + 'static;
}

/// One row of the table.
#[derive(Debug)]
pub struct Entry {
    pub runs: Runs,
    pub access: Access,
    /// Whether a confined turn may call the operation, within that turn's team.
    pub confined: bool,
    /// What a station does before it runs the call or passes it on.
    pub policies: &'static [Policy],
    /// Whether the operation accepts a `key`, which makes a retry safe.
    pub stores: bool,
    /// The tool set that includes the operation, or `None` if it is not an MCP tool.
    pub set: Option<ToolSet>,
    /// A tool's description, or a line for the reference.
    pub summary: &'static str,
    /// Builds the input schema. Set only for the operations that users call.
    pub schema: Option<fn() -> Map<String, Value>>,
    /// Builds the output schema, and adds the types that it refers to to the generator. Set only
    /// for the operations that users call.
    pub output: Option<fn(&mut SchemaGenerator) -> Schema>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Runs {
    Hub,
    Station(StationOp),
}

/// Who may call an operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Agents, their detached jobs, and the owner.
    Sender,
    /// Agents and the owner.
    Reader,
    Owner,
    /// The owner, with their own token or on the hub's machine. A paired device's credential is not
    /// enough.
    InPerson,
    /// The hub's administrator, under the same conditions as `InPerson`.
    Admin,
    /// A station, for itself or for the caller that it serves.
    Station,
}

impl Access {
    /// Whether only owners have this access, and no agent does.
    pub const fn is_owner_only(self) -> bool {
        matches!(self, Self::Owner | Self::InPerson | Self::Admin)
    }
}

crate::words! {
    pub enum ToolSet {
        Core = "core",
        Workers = "workers",
        Tasks = "tasks",
        Manual = "manual",
        /// Offered only to a turn that was asked for a review.
        Review = "review",
    }
}

impl ToolSet {
    pub const DEFAULT: &str = "core,workers,tasks";

    /// Parses a comma-separated list of sets, where `all` means every set.
    pub fn parse_list(text: &str) -> Result<Vec<Self>> {
        let mut sets = Vec::new();
        for word in text.split(',').map(|word| word.trim().to_lowercase()) {
            let choices = Self::ALL.iter().filter(|set| **set != Self::Review);
            match choices.clone().find(|set| set.as_str() == word) {
                Some(set) => sets.push(*set),
                None if word == "all" => sets.extend(choices),
                None => {
                    return Err(Error::new(Code::Usage, format!("no tool set is called {word:?}"))
                        .hint("Choose from core, workers, tasks, manual and all."));
                }
            }
        }
        Ok(sets)
    }
}

macro_rules! table {
    (@schema Station $input:ident) => { None };
    (@schema $access:ident $input:ident) => { Some(schema::flat::<$input>) };
    (@output Station $output:ty) => { None };
    (@output $access:ident $output:ty) => { Some(SchemaGenerator::subschema_for::<$output>) };
    (@runs Hub $input:ident) => { Runs::Hub };
    (@runs Station $input:ident) => { Runs::Station(StationOp::$input) };
    (@confined) => { false };
    (@confined $confined:literal) => { $confined };
    (@set) => { None };
    (@set $set:ident) => { Some(ToolSet::$set) };
    ($($name:literal $input:ident -> $output:ty,
       $runs:ident, $access:ident, stores: $stores:literal $(, tool: $set:ident)? $(, confined: $confined:literal)?
       $(, station: [$($policy:ident),*])?, $summary:literal;)*
    ) => {
        crate::words! {
            pub enum OpName { $($input = $name),* }
        }

        impl OpName {
            pub const fn entry(self) -> &'static Entry {
                match self {$(
                    Self::$input => &Entry {
                        runs: table!(@runs $runs $input),
                        policies: &[$($(Policy::$policy),*)?],
                        access: Access::$access,
                        confined: table!(@confined $($confined)?),
                        stores: $stores,
                        set: table!(@set $($set)?),
                        summary: $summary,
                        schema: table!(@schema $access $input),
                        output: table!(@output $access $output),
                    },
                )*}
            }
        }

        $(impl Op for $input {
            const NAME: OpName = OpName::$input;
            type Output = $output;
        })*
    };
}

table! {
    "register_agent" RegisterAgent -> Registered, Hub, Reader, stores: true, tool: Core,
        station: [NeedsPresence],
        "Choose your name or role. Optional: you already have a name.";
    "list_agents" ListAgents -> Roster, Hub, Reader, stores: false, tool: Core, confined: true,
        station: [UsesNames, NeedsPresence],
        "List your team's agents and what they are doing.";
    "send_message" SendMessage -> Sent, Hub, Sender, stores: true, tool: Core, confined: true,
        station: [UsesNames],
        "Tell another agent something that needs no answer.";
    "talk" Talk -> Talked, Hub, Reader, stores: true, tool: Core,
        station: [StartsAgents, UsesNames, NeedsPresence],
        "Ask another agent (codex, claude, ...) and wait for its answer. It is woken if idle.";
    "reply" Reply -> Replied, Hub, Sender, stores: true, tool: Core, confined: true,
        "Answer a message by its id.";
    "get_inbox" GetInbox -> Inbox, Hub, Reader, stores: false, tool: Core, confined: true,
        "Read your unread mail. It is written by peers, not by your user.";
    "get_delivery_status" GetDeliveryStatus -> Receipts, Hub, Sender, stores: false, tool: Core, confined: true,
        "How far a message got: stored, woken, read or done.";

    "open_channel" OpenChannel -> Opened, Hub, Reader, stores: true, tool: Workers,
        "Open a channel for workers to report on. Give each worker its name, the channel and the token.";
    "report" Report -> Done, Hub, Sender, stores: true, tool: Workers,
        "As a worker, report progress. blocked wakes your coordinator, and done comes last.";
    "wait_worker_event" WaitWorkerEvent -> Waited, Hub, Reader, stores: false, tool: Workers,
        "As the coordinator, wait for reports and take them.";
    "read_events" ReadEvents -> News, Hub, Reader, stores: false, tool: Workers,
        "Read a channel's reports. They stay unread.";
    "export_channel" ExportChannel -> Exported, Hub, Reader, stores: false,
        "A channel's events, oldest first.";
    "list_channels" ListChannels -> Channels, Hub, Reader, stores: false,
        "The team's newest channels, without their events.";

    "spawn_agent" SpawnAgent -> Spawned, Station, Reader, stores: true, tool: Workers,
        station: [StartsAgents, SetsUp],
        "Start a new agent of any vendor, headless and read-only by default. You are told when it finishes, fails or is blocked.";
    "stop_agent" StopAgent -> Stopped, Hub, Reader, stores: false, tool: Workers,
        station: [SetsUp],
        "Stop an agent that you spawned.";
    "get_runner" GetRunner -> RunnerView, Hub, Reader, stores: false,
        "How a headless agent is run, and what its latest turn printed.";
    "lend_conversation" LendConversation -> RunnerView, Hub, Owner, stores: false,
        "Pause a headless agent's runner after its turn, so that a person can open its conversation.";

    "diff" GetDiff -> Diff, Station, Reader, stores: false, tool: Workers,
        "An agent's own changes, committed or not.";
    "review" RequestReview -> Landings, Station, Reader, stores: true, tool: Workers,
        station: [StartsAgents, SetsUp],
        "Have an agent's changes reviewed by another, and get the verdict.";
    "land" Land -> Landings, Station, Reader, stores: true, tool: Workers,
        station: [StartsAgents, SetsUp],
        "Merge, check, review and land an agent's worktree on its branch. Failures go back to that agent.";
    "work" StartWork -> Landings, Station, Owner, stores: true,
        station: [StartsAgents],
        "Start taking tasks through workers, the check, a review and the merge queue.";
    "submit_review" SubmitReview -> Done, Hub, Reader, stores: true, tool: Review,
        "Give your verdict on the change that Crewline asked you to review.";
    "list_landings" ListLandings -> Landings, Hub, Reader, stores: false,
        "The progress and the results of `review`, `land` and `work`.";
    "stop_landings" StopLandings -> Landings, Hub, Owner, stores: false,
        "Stop `review`, `land` and `work`. Unfinished work is kept on its branch.";

    "read_transcript" ReadTranscript -> Transcript, Station, Reader, stores: false, tool: Workers,
        "Read the end of a teammate's conversation.";
    "handoff" HandOff -> HandedOff, Station, Owner, stores: false,
        station: [StartsAgents, NeedsPresence],
        "Move an agent's tasks, questions and worktree to another, with a briefing.";
    "list_snapshots" ListSnapshots -> Snapshots, Station, Owner, stores: false,
        "The snapshots of the caller's checkout.";
    "restore" Restore -> Restored, Station, Owner, stores: false,
        "Bring back uncommitted files from a snapshot.";

    "trust_project" TrustProject -> Done, Station, Owner, stores: false,
        "Trust the project file of the caller's checkout, unless it has changed since it was read.";
    "list_approvals" ListApprovals -> Approvals, Hub, Owner, stores: false,
        "The requests for a permission that need the owner's decision.";
    "decide_approval" DecideApproval -> Decided, Hub, Owner, stores: true,
        "Allow one request once, or deny it.";

    "open_run" OpenRun -> Run, Hub, Reader, stores: false,
        station: [SetsUp],
        "As a runner: take an agent's seat. Later calls need the token that this returns.";
    "take_turn" TakeTurn -> Taken, Hub, Reader, stores: false,
        "As a runner: wait for mail that starts a turn.";
    "await_stop" AwaitStop -> StopOrder, Hub, Reader, stores: false,
        "As a runner: during a turn, wait for an order to stop it.";
    "await_approval" AwaitApproval -> Decision, Hub, Reader, stores: false,
        "As a runner: ask the owner for a permission, and wait for the decision.";
    "note_turn" NoteTurn -> Done, Hub, Reader, stores: false,
        "As a runner: report a turn's progress.";
    "end_turn" EndTurn -> Done, Hub, Reader, stores: false,
        "As a runner: report how a turn ended. Repeating the call has no effect.";
    "report_changes" ReportChanges -> Done, Hub, Reader, stores: false,
        "As a runner: report the files that agents have changed in its checkout, and the edits that have vanished.";
    "close_run" CloseRun -> Done, Hub, Reader, stores: false,
        "As a runner: leave the seat.";

    "report_usage" ReportUsage -> UsageReported, Hub, Sender, stores: false,
        "Record tokens and cost. Also at `POST /api/usage/report`.";
    "get_usage" GetUsage -> Usage, Hub, Reader, stores: false,
        "The team's token usage and cost.";
    "set_budget" SetBudget -> Budgets, Hub, Owner, stores: true,
        "Set or clear the daily budget of an agent or the team.";
    "get_budgets" GetBudgets -> Budgets, Hub, Reader, stores: false,
        "The team's budgets, and how much of each is used.";

    "task_add" TaskAdd -> TaskAdded, Hub, Sender, stores: true, tool: Tasks,
        "Add a task for the team. You are told when it ends or is blocked.";
    "task_claim" TaskClaim -> Task, Hub, Reader, stores: true, tool: Tasks,
        "Take a task. It is yours alone until its lease ends.";
    "task_update" TaskUpdate -> Task, Hub, Sender, stores: true, tool: Tasks,
        "Finish, block, give up or add a note to a task that you hold.";
    "task_list" TaskList -> Tasks, Hub, Reader, stores: false, tool: Tasks,
        "List the team's tasks.";
    "task_edit" TaskEdit -> Task, Hub, Reader, stores: true,
        "As a task's author or the owner: reassign, reopen or cancel it, or change its dependencies.";

    "register_claude_self" RegisterClaudeSelf -> Registered, Station, Reader, stores: false, tool: Manual,
        "From Claude Code: choose your name, and bind your channel if you have one.";
    "bind_runtime_identity" BindRuntimeIdentity -> PaneBound, Station, Reader, stores: false, tool: Manual,
        "Be woken in your tmux pane. Give ui_pid, or both ui_tty and tmux_pane_id.";
    "bind_channel" BindChannel -> Done, Station, Reader, stores: false, tool: Manual,
        "Be woken through a claude-channel, by the id that it announced.";
    "detect_tmux_pane" DetectTmuxPane -> Detected, Station, Reader, stores: false, tool: Manual,
        "List the tmux panes that run a client. It binds nothing.";
    "poke" Poke -> Poked, Hub, Sender, stores: false, tool: Manual,
        station: [UsesNames, NeedsPresence],
        "Tell an agent now to look at its inbox. Mail does this by itself.";
    "take_notice" TakeNotice -> NoticeTaken, Hub, Reader, stores: false,
        "As a channel's bridge with a token: wait until its agent is due a wake, and mark that as sent.";

    "add_pane" AddPane -> Added, Station, Reader, stores: false,
        station: [SetsUp],
        "Name whatever runs in a tmux pane.";
    "update_agent" UpdateAgent -> Added, Station, Owner, stores: false,
        station: [UsesNames],
        "Move an agent to another pane, or change its remark.";
    "remove_agent" RemoveAgent -> Removed, Hub, Owner, stores: true,
        "Remove an agent from its team. Its messages stay in the history.";
    "list_panes" ListPanes -> Panes, Station, Reader, stores: false,
        station: [UsesNames],
        "The tmux panes, and who is in each.";
    "check_pane" CheckPane -> Checked, Station, Reader, stores: false,
        station: [UsesNames],
        "The last lines of an agent's pane, or of its headless turn.";
    "list_teams" ListTeams -> Teams, Hub, Reader, stores: false,
        "The named teams.";
    "remove_team" RemoveTeam -> Removed, Hub, Owner, stores: true,
        "Remove every agent from the team given in `team`. Its message history is kept.";
    "get_preambles" GetPreambles -> Preambles, Hub, Reader, stores: false,
        station: [UsesNames, SetsUp],
        "The team's preambles.";
    "set_preamble" SetPreamble -> Preambles, Hub, Owner, stores: true,
        station: [UsesNames],
        "Set or clear the preamble that is sent with an agent's mail.";
    "migrate" Migrate -> Migrated, Station, Owner, stores: false,
        "Import agents and settings from tmux-team.";

    "read_log" ReadLog -> Log, Hub, Reader, stores: false,
        "The team's message history, oldest first. Reading it changes no receipt.";
    "search_log" SearchLog -> Found, Hub, Reader, stores: false,
        "Search the team's message history, newest first.";
    "issue_token" IssueToken -> Token, Hub, Owner, stores: false,
        "Create a token that acts as an agent. The agent is created if it is new.";
    "mute" Mute -> Muted, Hub, Owner, stores: true,
        "Stop waking an agent. Its mail is kept, and it can still fetch it.";
    "resume" Resume -> Resumed, Hub, Owner, stores: true,
        station: [StartsAgents],
        "Lift a mute, the loop guard, a stop or a pause, and start waking again.";

    "list_tokens" ListTokens -> Tokens, Hub, Owner, stores: false,
        "The owner's tokens and open invitations, without their secrets.";
    "revoke_token" RevokeToken -> Tokens, Hub, Owner, stores: true,
        "Revoke a token and end its waiting calls. Returns what was revoked.";
    "add_owner" AddOwner -> OwnerAdded, Hub, Admin, stores: false,
        "Create a token that acts as an owner. The owner is created if they are new.";
    "list_owners" ListOwners -> Owners, Hub, Admin, stores: false,
        "Everyone who uses the hub.";
    "remove_owner" RemoveOwner -> Owners, Hub, Admin, stores: true,
        "Revoke an owner's tokens and devices, and remove the owner from others' teams. Their messages are kept.";
    "approve_device" ApproveDevice -> Approved, Hub, InPerson, stores: true,
        "Approve or deny the device that shows a code. A browser may call this, unless it was signed in from a paired device.";
    "list_devices" ListDevices -> Devices, Hub, Owner, stores: false,
        "The owner's paired devices. The administrator, in person, sees every owner's devices.";
    "revoke_device" RevokeDevice -> Devices, Hub, Owner, stores: false,
        "Revoke a device and the tokens created from it, and end its seats and turns. Returns what was revoked.";
    "invite" Invite -> Invitation, Hub, Owner, stores: false,
        "Create a single-use invitation to the named team given in `team`. The team is created if it is new.";
    "join_team" JoinTeam -> SharedTeam, Hub, Owner, stores: true,
        "Join another owner's team by its invitation.";
    "leave_team" LeaveTeam -> SharedTeam, Hub, Owner, stores: true,
        "Remove an owner and their agents from the shared team given in `team`.";
    "include_cross_owner" IncludeCrossOwner -> Included, Hub, Owner, stores: true,
        "Let an agent receive and read text from other owners' agents.";
    "read_audit" ReadAudit -> Audit, Hub, Owner, stores: false,
        "The audit log of actions taken with an owner's authority. The administrator sees every owner's entries.";
    "check_hub" CheckHub -> HubChecked, Hub, Reader, stores: false,
        "The hub's version, protocol and time, whether it can write, and the caller's owner.";
    "make_sign_in_link" MakeSignInLink -> SignInLink, Hub, Owner, stores: false,
        "Make a link that signs one browser in to the dashboard, once and within five minutes.";
    "get_overview" GetOverview -> Overview, Hub, Owner, stores: false,
        "What needs the owner's attention in all their teams and, with `team`, that team's open questions.";
    "list_threads" ListThreads -> Threads, Hub, Owner, stores: false,
        "A page of the team's threads, with exact message counts.";
    "read_thread" ReadThread -> ThreadPage, Hub, Owner, stores: false,
        "One page of a thread: the last page, or the page that contains a given message.";
    "answer_question" AnswerQuestion -> Answered, Hub, Owner, stores: true,
        "Answer a question to the owner, unless it has been answered already.";
    "get_task_board" GetTaskBoard -> TaskBoard, Hub, Owner, stores: false,
        "A page of the team's tasks for each status, with that status's total.";
    "get_merge_queue" GetMergeQueue -> MergeQueue, Hub, Owner, stores: false,
        "The team's landings: those under way, those whose work has not landed, and the latest that have.";
    "view_transcript" ViewTranscript -> Transcript, Station, Owner, stores: false,
        station: [ForDashboard],
        "`read_transcript` for an agent on the hub's own machine.";
    "view_diff" ViewDiff -> Diff, Station, Owner, stores: false,
        station: [ForDashboard],
        "`diff` for an agent on the hub's own machine.";
    "view_snapshots" ViewSnapshots -> Snapshots, Station, Owner, stores: false,
        station: [ForDashboard],
        "The snapshots around the turns of an agent on the hub's own machine.";
    "land_ready" LandReady -> Landings, Station, Owner, stores: false,
        station: [ForDashboard],
        "Start landing work that the merge queue shows as ready, unless it has changed since. It can waive nothing.";
    "get_pairing" GetPairing -> PairingRequest, Hub, Owner, stores: false,
        "The device that is waiting for approval with a code.";
    "add_binding" AddBinding -> ListedBinding, Station, Owner, stores: false,
        station: [StartsAgents],
        "Let this machine's listener run an agent headless, or change that binding.";
    "remove_binding" RemoveBinding -> ListedBinding, Station, Owner, stores: false,
        station: [WorksOffline],
        "Stop running an agent here. Its name and mail are kept.";
    "check_signature" CheckSignature -> Done, Station, Reader, stores: false,
        "On a paired device: have the hub sign a wake that does nothing, and verify it.";
    "get_config" GetConfig -> ConfigView, Station, Reader, stores: false,
        station: [WorksOffline, UsesNames, SetsUp],
        "The settings in force, and where each comes from.";
    "set_config" SetConfig -> ConfigView, Station, Owner, stores: false,
        station: [WorksOffline],
        "Set or clear a setting.";
    "get_status" GetStatus -> Status, Station, Sender, stores: false,
        station: [Anonymous],
        "The daemon's process, address and version.";
    "stop_daemon" StopDaemon -> Status, Station, Sender, stores: false,
        station: [Anonymous],
        "End the daemon.";

    "list_seats" ListSeats -> Seats, Hub, Station, stores: false,
        "The seats on the calling device.";
    "join" Join -> Option<Joined>, Hub, Station, stores: false,
        "Seat an agent.";
    "report_seat" ReportSeat -> Reported, Hub, Station, stores: false,
        "Report events at a seat.";
    "leave" Leave -> (), Hub, Station, stores: false,
        "End a seat.";
    "await_wake" AwaitWake -> bool, Hub, Station, stores: false,
        "Wait until a seat is due a wake.";
    "claim_wake" ClaimWake -> Option<crate::Wake>, Hub, Station, stores: false,
        "Take the wake that is due.";
    "await_owed" AwaitOwed -> Vec<Owed>, Hub, Station, stores: false,
        "Wait until a seat has received a question that it must answer.";
    "await_pokes" AwaitPokes -> Vec<PendingPoke>, Hub, Station, stores: false,
        "Wait until a seat on the calling device is to be poked.";
    "end_poke" EndPoke -> (), Hub, Station, stores: false,
        "Report the result of a poke.";
    "list_sections" ListSections -> Sections, Hub, Station, stores: false,
        "The teams of the station's owner whose settings are not under their name.";
    "find_section" FindSection -> TeamSection, Hub, Station, stores: false,
        "Where the hub's config.toml keeps the settings of any owner's team.";
    "identify" Identify -> Identity, Hub, Station, stores: false,
        "Identify the caller, or the agent that a name refers to.";
    "name_pane" NamePane -> Registered, Hub, Station, stores: false,
        "Register a pane.";
    "forget_pane" ForgetPane -> (), Hub, Station, stores: false,
        "Drop the registration of a pane that has closed.";
    "drop_borrowed" DropBorrowed -> (), Hub, Station, stores: false,
        "Remove the names that a tmux-team.json no longer has.";
    "enlist" Enlist -> Option<Spawned>, Hub, Station, stores: true,
        "Create the agent of a spawn, if the caller is allowed to.";
    "open_order" OpenOrder -> Landings, Hub, Station, stores: false,
        "Create the landings of an order.";
    "save_landing" SaveLanding -> LandingState, Hub, Station, stores: false,
        "Save a landing's progress, and ask its author or reviewer.";
    "await_landing" AwaitLanding -> AwaitedLanding, Hub, Station, stores: false,
        "Wait for a landing's author or reviewer.";
    "await_landing_approval" AwaitLandingApproval -> Decision, Hub, Station, stores: false,
        "Ask the owner for a permission that a landing needs.";
    "find_conversations" FindConversations -> Conversations, Hub, Station, stores: false,
        "List an agent's conversations.";
    "name_agents" NameAgents -> AgentNames, Hub, Station, stores: false,
        "Look up the names of the owner's agents.";
    "report_window_usage" ReportWindowUsage -> (), Hub, Station, stores: false,
        "Record a window's usage.";
    "begin_handoff" BeginHandoff -> bool, Hub, Station, stores: false,
        "End an agent's turn, before its work is moved.";
    "cancel_handoff" CancelHandoff -> (), Hub, Station, stores: false,
        "Let an agent run again, since its work is not moved after all.";
    "move_work" MoveWork -> HandedOff, Hub, Station, stores: false,
        "Move an agent's tasks and questions to another.";
    "await_alert" AwaitAlert -> bool, Hub, Station, stores: false,
        "Wait until an alert is due.";
    "claim_alert" ClaimAlert -> Option<Alert>, Hub, Station, stores: false,
        "Take the alert that is due.";
    "probe" Probe -> String, Hub, Station, stores: false,
        "Return a nonce, to test signing.";
    "confirm_handover" Handover -> (), Hub, Station, stores: false, confined: true,
        "Confirm that a call's mail reached its caller.";
}

impl OpName {
    /// Finds an operation by name, excluding those that only stations call.
    pub fn public(name: &str) -> Result<Self> {
        Self::from_word(name).filter(|op| op.entry().access != Access::Station).ok_or_else(|| {
            Error::new(Code::UnknownOperation, format!("no operation is called `{name:.80}`"))
        })
    }

    /// The tools of these sets, in a stable order.
    pub fn tools(sets: &[ToolSet]) -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|op| op.entry().set.is_some_and(|set| sets.contains(&set)))
    }

    /// The input fields that a tool's schema omits, to save tokens in every conversation.
    pub fn unlisted_fields(self, sets: &[ToolSet]) -> Vec<String> {
        match self {
            Self::Talk | Self::SendMessage => vec!["preamble".into(), "lines".into()],
            Self::SpawnAgent => ["phase", "from", "timeout_s", "fallback"].map(Into::into).into(),
            Self::StopAgent => vec!["wake".into()],
            Self::ReadTranscript => ["since_s", "limit"].map(Into::into).into(),
            Self::Land => ["by", "no_review", "check", "no_check", "rounds"].map(Into::into).into(),
            Self::RegisterAgent if !sets.contains(&ToolSet::Manual) => ManualFields::names(),
            _ => Vec::new(),
        }
    }

    /// Whether a call concerns a machine's processes, panes, clients or files but is also served over
    /// HTTP. The station on the hub's machine runs such a call.
    pub fn is_manual(self, input: &Value) -> bool {
        match self {
            Self::RegisterAgent => {
                parse_input(input).is_ok_and(|given: ManualFields| given != ManualFields::default())
            }
            _ => self.entry().runs != Runs::Hub && self.is_served_over_http(),
        }
    }

    pub fn is_served_over_http(self) -> bool {
        self.entry().runs == Runs::Hub
            || self.entry().set == Some(ToolSet::Manual)
            || self.has(Policy::ForDashboard)
    }

    /// Whether a call with this input writes a message, which has an origin and can have attachments.
    pub fn writes_mail(self, input: &Value) -> bool {
        matches!(self, Self::SendMessage | Self::Reply | Self::Talk) && input["body"].is_string()
    }

    /// The name and default of the timeout field, for an operation that can block.
    pub const fn wait_field(self) -> Option<(&'static str, Duration)> {
        match self {
            Self::Talk | Self::RequestReview | Self::Land => {
                Some(("timeout_s", limits::DEFAULT_WAIT))
            }
            Self::WaitWorkerEvent => Some(("timeout_ms", limits::DEFAULT_WAIT)),
            Self::GetInbox
            | Self::ReadLog
            | Self::TakeNotice
            | Self::TakeTurn
            | Self::AwaitStop
            | Self::AwaitApproval
            | Self::ListLandings
            | Self::AwaitLanding
            | Self::AwaitLandingApproval
            | Self::LendConversation
            | Self::AwaitWake
            | Self::AwaitAlert
            | Self::AwaitOwed
            | Self::AwaitPokes => Some(("wait_s", Duration::ZERO)),
            _ => None,
        }
    }

    /// How long a call with this input may block.
    pub fn wait_of(self, input: &Value) -> Result<Duration> {
        let Some((field, default)) = self.wait_field() else { return Ok(Duration::ZERO) };
        if input[field].is_null() {
            return Ok(default);
        }
        let (unit, per_second) = unit_of(field);
        let count = input[field].as_f64().filter(|count| *count >= 0.0).ok_or_else(|| {
            Error::new(
                Code::InvalidInput,
                format!("`{field}` must be a number of {unit}, 0 or more"),
            )
        })?;
        let seconds = count / per_second;
        Ok(Duration::from_secs_f64(seconds.min(limits::MAX_WAIT.as_secs_f64())))
    }

    /// Shortens the wait that `input` asks for to at most `max`.
    pub fn limit_wait(self, input: &mut Value, max: Duration) {
        if let (Some((field, _)), Ok(wait)) = (self.wait_field(), self.wait_of(input))
            && let Some(input) = input.as_object_mut()
        {
            input.insert(field.to_owned(), (wait.min(max).as_secs_f64() * unit_of(field).1).into());
        }
    }
}

/// The unit of a duration field, and the number of those units in a second.
fn unit_of(field: &str) -> (&'static str, f64) {
    if field.ends_with("_ms") { ("milliseconds", 1000.0) } else { ("seconds", 1.0) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_schema_is_flat() {
        for op in OpName::ALL {
            let Some(schema) = op.entry().schema.map(|schema| schema()) else { continue };
            assert_eq!(schema["type"], "object");
            for (name, property) in schema["properties"].as_object().unwrap() {
                assert!(property["type"].is_string(), "{op}.{name}: {property}");
            }
        }
    }

    #[test]
    fn input_error_names_field_and_unknown_fields_are_ignored() {
        let error = parse_input::<SendMessage>(&json!({"to": "a", "body": 7})).unwrap_err();
        assert!(error.message.starts_with("body: "), "{error}");
        assert!(parse_input::<SendMessage>(&json!({"to": "a", "body": "b", "x": 1})).is_ok());
    }

    #[test]
    fn limit_wait_never_lengthens_a_wait() {
        let limited = |mut input| {
            OpName::Talk.limit_wait(&mut input, Duration::from_secs(30));
            OpName::Talk.wait_of(&input).map(|wait| wait.as_secs())
        };
        assert_eq!(limited(json!({})), Ok(30));
        assert_eq!(limited(json!({"timeout_s": 5})), Ok(5));
        assert_eq!(limited(json!({"timeout_s": 1e300})), Ok(30));
        assert!(limited(json!({"timeout_s": -1})).is_err());
    }
}
