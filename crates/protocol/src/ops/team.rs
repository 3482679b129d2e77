//! Names, and who is in a team.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{AgentId, ClientKind, Name};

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
    pub you: Name,
    pub team: Name,
    pub agents: Vec<Listed>,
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
