//! Moving an agent's work to another agent.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ClientAccount, Mode, none_if_blank};
use crate::{AgentId, MessageId, Name, TaskId};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct HandOff {
    /// The agent that has the work
    pub name: String,
    /// An agent that is running, or else a client to spawn
    pub to: String,
    /// Your own words to the new holder
    #[serde(default, deserialize_with = "none_if_blank")]
    pub note: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct HandedOff {
    pub from: Name,
    pub to: Name,
    pub tasks: Vec<TaskId>,
    /// The questions that the new holder now has to answer.
    pub questions: Vec<MessageId>,
    /// The old holder has been removed, because its worktree has moved.
    pub is_removed: bool,
    /// The new holder's mode, if it was spawned for this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spawned: Option<Mode>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<ClientAccount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

/// Ends a headless agent's turn and starts no other, without telling its askers. Returns whether it
/// is out of its turn.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BeginHandoff {
    pub from: AgentId,
}

/// Lets the agent run again, after a handoff has failed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CancelHandoff {
    pub from: AgentId,
    /// Why it failed, if the owner is not there to see the error.
    pub problem: Option<String>,
}

/// Moves an agent's tasks and questions.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MoveWork {
    pub from: AgentId,
    pub to: AgentId,
    /// The mark by which the station finds the briefing. The hub never has the briefing itself.
    pub briefing: String,
    pub note: Option<String>,
    /// `to` was spawned for this.
    pub is_new: bool,
    /// `to` has the worktree of `from`, which is therefore removed.
    pub takes_worktree: bool,
    /// A usage limit has caused the handoff, and not the owner.
    pub is_automatic: bool,
}
