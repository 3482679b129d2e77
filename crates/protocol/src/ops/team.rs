//! Operations on names, team membership and preambles.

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
    /// The offset of the next page of agents. Only lists for models are truncated.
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
    /// Null for an agent that has never had a seat and has not named its client.
    pub client: Option<ClientId>,
    pub state: Presence,
    pub unread: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The last conversation of a window that is gone, which `crewline open` resumes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
    /// The uncommitted files that the agent has changed, as of the latest snapshot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<super::ChangedFiles>,
    /// The start of the agent's latest prompt or question.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_asked: Option<String>,
    /// Why the agent's mail is held instead of waking it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held: Option<String>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub muted: bool,
    /// The `%id` of the agent's registered pane.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pane: Option<String>,
    /// The agent's mode, if it is headless.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headless: Option<super::Mode>,
    /// Why the agent's turns are blocked, stopped, paused or failing, or what a turn was denied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// The reason that the agent's client cannot run turns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<super::FailureCause>,
    /// When the usage limit resets, if the client reports it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::schema::time")]
    pub limited_until: Option<jiff::Timestamp>,
    /// `client_name` and `model` are the values that the agent gave to `register_agent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The agent's owner, in a shared team.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Name>,
    /// The agent belongs to another owner.
    #[serde(default, skip_serializing_if = "is_false")]
    pub foreign: bool,
    /// Other owners' agents may write to this agent.
    #[serde(default, skip_serializing_if = "is_false")]
    pub include_cross_owner: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct RemoveAgent {
    pub name: String,
    /// Also remove the worktree and branch that `spawn` made for it; not over HTTP
    pub worktree: Option<bool>,
    /// Remove the worktree and branch even if they hold unsaved work
    pub force: Option<bool>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct RemoveTeam {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Removed {
    pub team: Name,
    pub agents: Vec<Name>,
    /// What happened to the agent's worktree.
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
    /// The team's owners, if it is shared. Its creator comes first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<Name>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetPreambles {
    /// Only this agent's preamble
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
