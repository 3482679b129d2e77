//! Dashboard sign-in, and the overview of what needs the owner's attention.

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
    /// The link's path, to append to the hub's address.
    pub path: String,
    /// The hub's public address, if it is behind a proxy.
    pub hub: Option<String>,
    #[schemars(schema_with = "crate::schema::time")]
    pub expires_at: Timestamp,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetOverview {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Overview {
    pub owner: Name,
    /// The teams that have agents or messages, most recently active first.
    pub teams: Vec<Name>,
    /// What needs the owner in all teams. Questions come first, and the newest unread mail last.
    pub needs: Vec<Need>,
    /// There are more needs than fit in one result.
    pub more: bool,
    /// How many needs there are, including those that are not listed.
    #[serde(default)]
    pub count: usize,
    /// `count` is too low, because there were too many agents to check.
    #[serde(default)]
    pub is_count_partial: bool,
    /// The requests for a permission, as `list_approvals` gives them. `count` includes them.
    #[serde(default)]
    pub approvals: Vec<super::Approval>,
    /// With `team`: that team's open questions.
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
        /// No operation helps. A person must act in the agent's own window.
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
    /// For a question or mail: the message's id. `html` is then the start of its body as HTML.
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
