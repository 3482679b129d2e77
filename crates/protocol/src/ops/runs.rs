//! What a runner and its hub tell each other.
//!
//! A run is one runner's hold on an agent's seat. `open_run` gives the token for the other calls.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Message, Mode, is_false};
use crate::{
    AgentId, ClientId, DeviceId, MessageId, Name, Origin, TaskId, WakeId, envelope::Grant,
};

/// How the token of one turn begins.
pub const TURN_TOKEN: &str = "turn";
/// And that of a turn on foreign mail.
pub const CONFINED_TOKEN: &str = "turn_confined";
/// How a runner's does.
pub const RUN_TOKEN: &str = "run";

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct OpenRun {
    /// From the owner: the agent, which is made if it is new
    pub name: Option<String>,
    /// Go on with this agent's run, after a restart or an outage, and lift nothing
    #[schemars(with = "Option<String>")]
    pub agent_id: Option<AgentId>,
    /// The same at each start of one runner, which then takes over from its last run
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
    /// Prefer the folder of a conversation that is under way
    pub cwd_is_default: Option<bool>,
    /// Lift a pause
    pub retry_failed: Option<bool>,
    /// From the owner: whether foreign mail is to start turns, which the runner then confines
    pub include_cross_owner: Option<bool>,
    /// With agent_id: a turn that went on through the outage
    pub running: Option<RunningTurn>,
    /// The runner commits after each turn, so a task is done only once that commit exists
    pub commits: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct RunningTurn {
    #[schemars(with = "String")]
    pub id: WakeId,
    /// It works again from now on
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
    /// It acts as the agent until the run is closed.
    pub token: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct TakeTurn {
    /// Call again within a minute, or the run is taken for dead
    pub wait_s: Option<f64>,
    /// The `held` that the last call gave. The wait ends when it changes.
    pub held: Option<String>,
    /// On a paired device: the run's `holder`, which a turn must be signed for
    pub holder: Option<String>,
    /// Why the turn that the last call gave was not run. It is tried again later
    pub dropped: Option<String>,
    /// Change nothing, and show the turn of the oldest mail after this `position`
    pub dry_run_after: Option<i64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Taken {
    pub turn: Option<Turn>,
    /// Why no turn starts, whatever mail comes.
    pub held: Option<String>,
    /// The run has been closed, since the agent is needed no more.
    #[serde(default, skip_serializing_if = "is_false")]
    pub is_over: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Turn {
    pub id: WakeId,
    /// It acts as the agent until the turn ends.
    pub token: String,
    pub name: Name,
    /// Without one, a new one is to be made.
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
    /// The run that it is for.
    #[serde(default)]
    pub holder: String,
    /// What it may do. A runner refuses any that its binding does not allow.
    #[serde(default)]
    pub access: Option<Grant>,
    /// The place in the mailbox of its last message.
    #[serde(default)]
    pub position: i64,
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
    /// Once the client has taken the prompt in, which makes its mail `read`
    pub conversation: Option<String>,
    /// The end of what it has printed
    pub output: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct EndTurn {
    #[schemars(with = "String")]
    pub turn: WakeId,
    /// completed, denied, failed, interrupted, or lost if the client no longer has the conversation
    #[schemars(with = "String")]
    pub ending: TurnEnding,
    /// The ids of its mail
    #[schemars(with = "Vec<String>")]
    pub messages: Vec<MessageId>,
    pub conversation: Option<String>,
    pub last_message: Option<String>,
    /// What went wrong or, if it completed, what it was denied
    pub problem: Option<String>,
    /// What made it fail, if trying again at once would not help
    pub blocker: Option<super::Blocker>,
    pub output: String,
    /// What has changed in its folder, in a line
    pub diffstat: Option<String>,
    /// The runner has committed its work
    pub committed: Option<bool>,
    /// Why the runner could not commit its work
    pub commit_problem: Option<String>,
    /// Its folder, as it is now
    #[schemars(skip)]
    pub origin: Option<Origin>,
}

crate::words! {
    pub enum TurnEnding {
        Completed = "completed",
        /// It got nowhere for want of a permission.
        Denied = "denied",
        Failed = "failed",
        Interrupted = "interrupted",
        Lost = "lost",
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct CloseRun {}
