//! Names, and who is in a team.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_false;
use crate::{AgentAddress, AgentId, ClientKind, Name};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct RegisterAgent {
    pub name: String,
    pub role: Option<String>,
    pub remark: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Registered {
    pub agent_id: AgentId,
    pub name: Name,
    pub team: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListAgents {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Roster {
    pub you: AgentAddress,
    pub team: Name,
    pub agents: Vec<Listed>,
    /// The owner's other teams in which an agent is running. Write to one as `team/name`.
    pub other_teams: Vec<Name>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Listed {
    pub name: Name,
    pub role: Option<String>,
    /// Null for an agent that has never had a seat.
    pub client: Option<ClientKind>,
    pub state: Presence,
    pub unread: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The start of what a person or a peer last asked it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_asked: Option<String>,
    /// Why mail is waiting that would otherwise have woken it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held: Option<String>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub muted: bool,
}

crate::words! {
    pub enum Presence {
        Idle = "idle",
        Busy = "busy",
        /// Waiting on a person.
        Waiting = "waiting",
        Gone = "gone",
        Unknown = "unknown",
    }
}
