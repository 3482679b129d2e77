//! Alerts: telling a person who has walked away that they are needed.

use serde::{Deserialize, Serialize};

use crate::{AgentAddress, MessageId, Name};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AwaitAlert {
    pub wait_s: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ClaimAlert {
    /// The station has no means of showing it, and takes only what the owner's others have left.
    #[serde(default)]
    pub is_last_resort: bool,
}

/// What the `notify` command is given.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Alert {
    pub kind: AlertKind,
    pub team: Name,
    /// Who wrote, whose mail is held, or who is waiting.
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
        /// The outcome of a question, which nobody was waiting for any more.
        Outcome = "outcome",
        Loop = "loop",
        Waiting = "waiting",
        /// A usage limit, an expired login or a full context keeps an agent from running turns.
        Blocked = "blocked",
        /// A question may not wake a window that bypasses approvals.
        Held = "held",
    }
}
