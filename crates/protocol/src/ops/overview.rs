//! What the dashboard needs beyond the other operations: signing in, and what needs its owner.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_false;
use crate::{AgentAddress, MessageId, Name};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct MakeSignInLink {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SignInLink {
    /// It follows the hub's address.
    pub path: String,
    /// That address, for a hub behind a proxy.
    pub hub: Option<String>,
    #[schemars(schema_with = "crate::schema::time")]
    pub expires_at: Timestamp,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetOverview {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Overview {
    pub owner: Name,
    /// Those that have an agent or a record, the most recently written in first.
    pub teams: Vec<Name>,
    /// In all of them. Questions come first, and the newest unread mail last.
    pub needs: Vec<Need>,
    /// There are more needs than one result takes.
    pub more: bool,
    /// How many needs there are, including those that are not listed.
    #[serde(default)]
    pub count: usize,
    /// More agents are in need than are counted.
    #[serde(default)]
    pub is_count_partial: bool,
    /// With `team`: the questions that are open there.
    pub waits: Vec<Wait>,
    /// With `team`: the paired device that each of the owner's agents is on, by the agent's name.
    pub machines: BTreeMap<String, String>,
}

crate::words! {
    pub enum NeedKind {
        Question = "question",
        /// An agent that is waiting on a person.
        Waiting = "waiting",
        Held = "held",
        Loop = "loop",
        Budget = "budget",
        /// Mail to the owner that they have not read.
        Mail = "mail",
    }
}

crate::words! {
    /// The operation that clears a need.
    pub enum Remedy {
        Reply = "reply",
        Resume = "resume",
        Poke = "poke",
        SetBudget = "set_budget",
        /// `get_inbox`, with its id in `ack`.
        Read = "read",
        /// None does: it takes a person at the agent's own window.
        Window = "window",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Need {
    pub kind: NeedKind,
    pub remedy: Remedy,
    pub team: Name,
    /// Null for a whole team's budget.
    pub agent: Option<AgentAddress>,
    /// The reason, or the start of the question.
    pub text: String,
    /// For a question or mail: its id, and its start as `read_log` gives it with `html`.
    pub id: Option<MessageId>,
    pub html: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::schema::time")]
    pub since: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub foreign: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Wait {
    pub id: MessageId,
    pub from: AgentAddress,
    pub on: AgentAddress,
}
