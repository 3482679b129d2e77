//! The calls between a runner and its hub.
//!
//! A run is one runner's hold on an agent's seat. `open_run` gives the token for the other calls.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Message, Mode, is_false};
use crate::{
    AgentId, ClientId, DeviceId, MessageId, Name, Origin, TaskId, WakeId, envelope::Grant,
};

/// The prefix of a turn's token.
pub const TURN_TOKEN: &str = "turn";
/// The prefix of a confined turn's token.
pub const CONFINED_TOKEN: &str = "turn_confined";
/// The prefix of the token of a turn whose agent has been asked for a review.
pub const REVIEW_TOKEN: &str = "turn_review";
/// The prefix of a runner's token.
pub const RUN_TOKEN: &str = "run";

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct OpenRun {
    /// For the owner: the agent's name. The agent is created if it is new
    pub name: Option<String>,
    /// Continue this agent's run after a restart or an outage, without lifting a stop or pause
    #[schemars(with = "Option<String>")]
    pub agent_id: Option<AgentId>,
    /// An id that is stable across a runner's restarts, so it can take over its previous run
    pub holder: String,
    /// The runner's machine
    #[schemars(with = "String")]
    pub device: DeviceId,
    #[schemars(with = "String")]
    pub client: ClientId,
    /// read-only, write or watch
    #[schemars(with = "String")]
    pub mode: Mode,
    pub cwd: String,
    /// Prefer the folder of an existing conversation to cwd
    pub cwd_is_default: Option<bool>,
    /// Lift a pause
    pub retry_failed: Option<bool>,
    /// For the owner: whether foreign mail starts turns, which the runner must confine
    pub include_cross_owner: Option<bool>,
    /// With agent_id: a turn that kept running during the outage
    pub running: Option<RunningTurn>,
    /// The runner commits after each turn, so a task is done only once that commit exists
    pub commits: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct RunningTurn {
    #[schemars(with = "String")]
    pub id: WakeId,
    /// The turn's token, which becomes valid again
    pub token: String,
    #[schemars(with = "Vec<String>")]
    pub messages: Vec<MessageId>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub agent_id: AgentId,
    pub name: Name,
    pub team: Name,
    pub cwd: String,
    /// A token that acts as the agent until the run is closed.
    pub token: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct TakeTurn {
    /// Call again within a minute, or the run is presumed dead
    pub wait_s: Option<f64>,
    /// The `held` from the previous call. The wait ends when that value changes.
    pub held: Option<String>,
    /// On a paired device: the run's `holder`, which a turn must be signed for
    pub holder: Option<String>,
    /// Why the turn from the previous call was not run. The turn is retried later
    pub dropped: Option<String>,
    /// Change nothing, and show the turn of the oldest mail after this `position`
    pub dry_run_after: Option<i64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Taken {
    pub turn: Option<Turn>,
    /// The reason that no turn can start, even if mail arrives.
    pub held: Option<String>,
    /// The run has been closed, because the agent is not needed any more.
    #[serde(default, skip_serializing_if = "is_false")]
    pub is_over: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Turn {
    pub id: WakeId,
    /// A token that acts as the agent until the turn ends.
    pub token: String,
    pub name: Name,
    /// The conversation to continue. If null, the runner starts a new one.
    pub conversation: Option<String>,
    /// The new conversation replaces one whose context was full.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub is_after_full_context: Option<bool>,
    /// In order. Unless the mode is `watch`, at most one is a question.
    pub messages: Vec<Message>,
    /// The question that the turn's final message answers.
    pub question: Option<MessageId>,
    /// The task that the agent holds, if it holds just one.
    pub task: Option<TaskId>,
    pub timeout_s: i64,
    /// How long `await_approval` waits for the owner.
    #[serde(default)]
    pub approval_timeout_s: i64,
    /// The finished tasks that the agent's own tasks depend on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<Dependency>,
    /// The holder of the run that this turn is for.
    #[serde(default)]
    pub holder: String,
    /// The turn's access. A runner refuses a turn that exceeds its binding.
    pub access: Grant,
    /// The mailbox position of the turn's last message.
    #[serde(default)]
    pub position: i64,
}

/// A finished task whose code another task needs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Dependency {
    pub task: TaskId,
    /// The branch of the agent that finished it, if that is known.
    pub branch: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AwaitStop {
    #[schemars(with = "String")]
    pub turn: WakeId,
    /// As for take_turn
    pub wait_s: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct StopOrder {
    pub stop: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct NoteTurn {
    #[schemars(with = "String")]
    pub turn: WakeId,
    /// Set once the client has accepted the prompt. This marks the turn's mail as `read`
    pub conversation: Option<String>,
    /// The end of the turn's output so far
    pub output: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct EndTurn {
    #[schemars(with = "String")]
    pub turn: WakeId,
    /// completed, denied, failed, interrupted, or lost if the client no longer has the conversation
    #[schemars(with = "String")]
    pub ending: TurnEnding,
    /// The ids of the turn's messages
    #[schemars(with = "Vec<String>")]
    pub messages: Vec<MessageId>,
    pub conversation: Option<String>,
    pub last_message: Option<String>,
    /// What went wrong or, for a completed turn, which permission was denied
    pub problem: Option<String>,
    /// The cause of the failure, if an immediate retry would not help
    pub blocker: Option<super::Blocker>,
    pub output: String,
    /// A one-line summary of the changes in the agent's folder
    pub diffstat: Option<String>,
    /// The runner has committed the turn's work
    pub committed: Option<bool>,
    /// Why the runner could not commit the turn's work
    pub commit_problem: Option<String>,
    /// The current state of the agent's folder
    #[schemars(skip)]
    pub origin: Option<Origin>,
}

crate::words! {
    pub enum TurnEnding {
        Completed = "completed",
        /// The turn made no progress because a permission was denied.
        Denied = "denied",
        Failed = "failed",
        Interrupted = "interrupted",
        Lost = "lost",
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct CloseRun {}
