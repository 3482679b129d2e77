//! Operations that start, inspect and stop headless agents.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Checked, check_lines, is_false, none_if_blank};
use crate::{AgentAddress, AgentId, ClientId, MessageId, Name, Result, limits};

crate::words! {
    /// What a runner's turns may do.
    pub enum Mode {
        ReadOnly = "read-only",
        Write = "write",
        /// No model runs. The agent's mail is written to files.
        Watch = "watch",
    }
}

impl Mode {
    pub const fn writing_if(write: bool) -> Self {
        if write { Self::Write } else { Self::ReadOnly }
    }
}

crate::words! {
    /// The reason that a runner is not starting turns.
    pub enum Halt {
        Stopped = "stopped",
        /// Too many turns in a row failed.
        Paused = "paused",
        /// Its work is about to move to another agent.
        HandingOff = "handing-off",
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SpawnAgent {
    /// A client, such as claude, codex or gemini
    pub client: String,
    /// Its job. Its answer wakes you
    #[serde(default, deserialize_with = "none_if_blank")]
    pub prompt: Option<String>,
    #[serde(default, deserialize_with = "none_if_blank")]
    pub name: Option<String>,
    /// Let it edit files and run commands. Needs the setting spawnWrite
    pub write: Option<bool>,
    /// Give it its own checkout, on the branch crewline/NAME
    pub worktree: Option<bool>,
    /// Show it in a tmux pane
    pub pane: Option<bool>,
    /// The id of a task to give it
    #[serde(default, deserialize_with = "none_if_blank")]
    pub task: Option<String>,
    #[serde(default, deserialize_with = "none_if_blank")]
    pub model: Option<String>,
    /// implementation, review or coordination
    #[serde(default, deserialize_with = "none_if_blank")]
    pub phase: Option<String>,
    /// With worktree: the branch or commit to start from
    #[serde(default, deserialize_with = "none_if_blank")]
    pub from: Option<String>,
    /// Seconds after which each of its turns is ended
    pub timeout_s: Option<f64>,
    /// The client that takes its work over at a usage limit
    #[serde(default, deserialize_with = "none_if_blank", skip_serializing_if = "Option::is_none")]
    pub fallback: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Spawned {
    pub name: Name,
    pub team: Name,
    pub agent_id: AgentId,
    pub client: ClientId,
    pub mode: Mode,
    pub cwd: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The `%id` of the agent's pane.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pane: Option<String>,
    /// The id of the question that carries the prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<MessageId>,
    /// The provider and model that the agent will use. Omitted if its client does not report them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<ClientAccount>,
    /// A sentence for each thing that the agent's worktree lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lacks: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

/// The account that a client will use, as far as is known before it runs. Contains no secrets.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ClientAccount {
    pub provider: Option<String>,
    /// The host and port, if they are configured.
    pub endpoint: Option<String>,
    /// The kind of login, or the name of the variable that holds the key.
    pub login: Option<String>,
    /// Null if the client picks the model.
    pub model: Option<String>,
}

impl std::fmt::Display for ClientAccount {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let model = self.model.as_deref().unwrap_or("its default model");
        write!(f, "{model} from {}", self.provider.as_deref().unwrap_or("its default provider"))?;
        self.endpoint.iter().try_for_each(|endpoint| write!(f, " at {endpoint}"))?;
        self.login.iter().try_for_each(|login| write!(f, ", with {login}"))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TrustProject {
    /// The `digest` that `crewline project --json` gave
    pub digest: String,
}

/// Creates the agent of a spawn on the hub. The station makes this call on behalf of the caller.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Enlist {
    pub asked: SpawnAgent,
    /// The agent is a stand-in, and is created only if no window has the client's label.
    pub is_stand_in: bool,
    /// The agent's folder or, for a worktree, the parent folder of the worktree.
    pub cwd: String,
    /// For a worktree: the agent's folder within it.
    #[serde(default)]
    pub subfolder: Option<String>,
    /// Names whose branch exists already.
    pub taken: Vec<String>,
    /// Other stand-ins that are starting. Their labels are not free, though they have no seat yet.
    #[serde(default)]
    pub unseated: Vec<AgentId>,
    /// The landing that the agent is started for. Crewline asks it, so it has no spawner to tell.
    #[serde(default)]
    pub landing: Option<(crate::LandingId, super::Party)>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct StopAgent {
    pub name: String,
    /// For the owner: false tells the agent's spawner without waking it
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wake: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Stopped {
    pub name: Name,
    pub agent_id: AgentId,
    /// The runner has not yet confirmed that the turn ended, or the pane is on another machine.
    #[serde(default, skip_serializing_if = "is_false")]
    pub still_running: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetRunner {
    pub name: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct LendConversation {
    pub name: String,
    /// Return the conversation to the runner
    pub is_over: Option<bool>,
    /// How long to wait for a turn to end
    pub wait_s: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RunnerView {
    pub name: Name,
    pub team: Name,
    pub agent_id: AgentId,
    /// The machine that runs the agent.
    pub device: crate::DeviceId,
    pub client: ClientId,
    pub mode: Mode,
    pub cwd: String,
    pub conversation: Option<String>,
    pub spawner: Option<AgentAddress>,
    pub halt: Option<Halt>,
    pub problem: Option<String>,
    pub in_turn: bool,
    /// The runner is paused while a person has the conversation open in a window.
    pub is_lent: bool,
    /// The agent's name is a client's label, which it gives up when a window opens.
    pub is_stand_in: bool,
    /// The finished tasks that the agent's own tasks depend on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<super::Dependency>,
    /// The end of the latest turn's output.
    pub output: String,
}

impl RunnerView {
    /// The last `lines` lines of the output, as `check` shows them.
    pub fn checked(&self, target: String, lines: Option<u32>) -> Result<Checked> {
        let max = check_lines(lines.unwrap_or(limits::DEFAULT_LINES))? as usize;
        let lines: Vec<_> = self.output.lines().collect();
        let last = &lines[lines.len().saturating_sub(max)..];
        Ok(Checked {
            target,
            pane: "headless".into(),
            socket: None,
            lines: last.len(),
            output: last.join("\n"),
        })
    }
}

/// The branch of a spawned agent's worktree.
pub fn branch_of(name: &Name) -> String {
    format!("crewline/{name}")
}
