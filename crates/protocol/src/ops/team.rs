//! Names, and who is in a team.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ManualFields, is_false};
use crate::{AgentAddress, AgentId, ClientId, Name};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct RegisterAgent {
    pub name: String,
    pub role: Option<String>,
    pub remark: Option<String>,
    #[serde(flatten)]
    pub manual: ManualFields,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Registered {
    pub agent_id: AgentId,
    pub name: Name,
    pub team: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// For Codex registered by hand: its thread, and the app-server that has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ws_url: Option<String>,
    /// The pane that the call bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tmux_pane_id: Option<String>,
}

impl Registered {
    pub fn new(agent_id: AgentId, name: Name, team: Name) -> Self {
        Self { agent_id, name, team, hint: None, thread_id: None, ws_url: None, tmux_pane_id: None }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListAgents {
    /// The next_offset you were given
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Roster {
    pub you: AgentAddress,
    pub team: Name,
    pub agents: Vec<Listed>,
    /// Where the rest of the agents begin. Only a model's list is cut short.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
    /// The owner's other teams in which an agent is running. Write to one as `team/name`.
    pub other_teams: Vec<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Listed {
    pub name: Name,
    pub role: Option<String>,
    /// Null for an agent that has never had a seat, and has not said what it is.
    pub client: Option<ClientId>,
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
    /// The `%id` of its registered pane.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pane: Option<String>,
    /// What it may do, if it is headless.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headless: Option<super::Mode>,
    /// Why its turns are blocked, stopped, paused or failing, or what one was denied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// What keeps its client from running turns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<super::FailureCause>,
    /// When its usage limit lifts, if its client says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::schema::time")]
    pub limited_until: Option<jiff::Timestamp>,
    /// As it gave them to `register_agent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Whose it is, in a team that owners share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Name>,
    /// It is another owner's.
    #[serde(default, skip_serializing_if = "is_false")]
    pub foreign: bool,
    /// Other owners' agents may write to it.
    #[serde(default, skip_serializing_if = "is_false")]
    pub include_cross_owner: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct RemoveAgent {
    pub name: String,
    /// Also remove the worktree and branch that `spawn` made for it; not over HTTP
    pub worktree: Option<bool>,
    /// Even if they hold work that is nowhere else
    pub force: Option<bool>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct RemoveTeam {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Removed {
    pub team: Name,
    pub agents: Vec<Name>,
    /// What became of a worktree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListTeams {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Teams {
    pub teams: Vec<ListedTeam>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ListedTeam {
    pub name: Name,
    pub agents: Vec<Name>,
    /// Those who share it, if any do. Whoever made it comes first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<Name>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetPreambles {
    /// Only this agent's
    pub name: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SetPreamble {
    pub name: String,
    /// Leave it out to clear the preamble
    pub text: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Preambles {
    pub team: Name,
    pub preambles: Vec<Preamble>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Preamble {
    pub agent: Name,
    pub preamble: String,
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
