//! Alerts, which tell an absent owner that something needs their attention.

use serde::{Deserialize, Serialize};

use crate::{AgentAddress, MessageId, Name};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AwaitAlert {
    pub wait_s: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ClaimAlert {
    /// The station cannot display alerts, so it claims only those the owner's other stations left.
    #[serde(default)]
    pub is_last_resort: bool,
}

/// An alert, as passed to the `notify` command.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Alert {
    pub kind: AlertKind,
    pub team: Name,
    /// The sender, the agent whose mail is held, or the agent that is waiting.
    pub agent: AgentAddress,
    /// The message or, for `waiting`, the question that is open.
    pub id: MessageId,
    pub title: String,
    pub body: String,
}

crate::words! {
    pub enum AlertKind {
        Mail = "mail",
        Question = "question",
        /// The outcome of a question that the owner had stopped waiting for.
        Outcome = "outcome",
        Loop = "loop",
        Waiting = "waiting",
        /// A usage limit, an expired login or a full context keeps an agent from running turns.
        Blocked = "blocked",
        /// A question is held because its recipient's window bypasses approvals.
        Held = "held",
        /// A headless turn or a landing asks for a permission.
        Approval = "approval",
        /// A `review`, `land` or `work` has ended, and the owner had stopped waiting for it.
        Landing = "landing",
        /// An agent's uncommitted edits have vanished during another's turn.
        Collision = "collision",
    }
}
