//! Registering by hand, for a client that Crewline does not find by itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::unless_blank;
use crate::Route;

/// The fields of `register_agent` that say where the agent is, and how to wake it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ManualFields {
    /// claude-code, codex, gemini, opencode or custom
    #[serde(deserialize_with = "unless_blank")]
    pub client: Option<String>,
    /// What a custom client is called
    #[serde(deserialize_with = "unless_blank")]
    pub client_name: Option<String>,
    #[serde(deserialize_with = "unless_blank")]
    pub model: Option<String>,
    /// The folder whose team to join
    #[serde(deserialize_with = "unless_blank")]
    pub project_dir: Option<String>,
    /// The client's process, whose tmux pane is then bound
    pub ui_pid: Option<u32>,
    /// As `crewline mcp --channel` announced it
    #[serde(deserialize_with = "unless_blank")]
    pub channel_session_id: Option<String>,
    /// Codex's thread, a UUID
    #[serde(deserialize_with = "unless_blank")]
    pub thread_id: Option<String>,
    /// Codex's app-server, as ws:// or wss://
    #[serde(deserialize_with = "unless_blank")]
    pub ws_url: Option<String>,
    /// The name of the daemon's variable that holds its token
    #[serde(deserialize_with = "unless_blank")]
    pub auth_token_ref: Option<String>,
    /// The one route to wake by
    pub delivery: Option<OnlyRoute>,
}

impl ManualFields {
    /// Whether they say what the agent is, and nothing of a machine.
    pub fn only_describe(self) -> bool {
        Self { client: None, client_name: None, model: None, ..self } == Self::default()
    }

    pub(super) fn names() -> Vec<String> {
        let schema = crate::schema::flat::<Self>();
        schema["properties"].as_object().into_iter().flat_map(|it| it.keys().cloned()).collect()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(inline)]
pub struct OnlyRoute {
    /// codex-appserver or claude-channel
    #[serde(deserialize_with = "unless_blank")]
    pub kind: Option<String>,
    #[serde(deserialize_with = "unless_blank")]
    pub thread_id: Option<String>,
    #[serde(deserialize_with = "unless_blank")]
    pub ws_url: Option<String>,
    #[serde(deserialize_with = "unless_blank")]
    pub auth_token_ref: Option<String>,
    #[serde(deserialize_with = "unless_blank")]
    pub channel_session_id: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct RegisterClaudeSelf {
    pub name: String,
    pub role: Option<String>,
    /// The folder whose team to join
    pub project_dir: Option<String>,
    pub channel_session_id: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct BindRuntimeIdentity {
    /// claude-code, codex, gemini, opencode or custom
    pub agent: String,
    /// The client's process
    pub ui_pid: Option<u32>,
    #[serde(default, deserialize_with = "unless_blank")]
    pub ui_tty: Option<String>,
    #[serde(default, deserialize_with = "unless_blank")]
    pub tmux_pane_id: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PaneBound {
    pub ok: bool,
    pub tmux_pane_id: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct BindChannel {
    pub channel_session_id: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Done {
    pub ok: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct DetectTmuxPane {
    /// claude-code, codex, gemini, opencode, or custom for any other program
    pub agent: String,
    /// Only panes in this folder or below it
    #[serde(default, deserialize_with = "unless_blank")]
    pub cwd: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Detected {
    pub candidates: Vec<Candidate>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Candidate {
    pub tmux_pane_id: String,
    pub target: String,
    pub ui_pid: u32,
    pub ui_tty: String,
    pub cwd: String,
    pub command: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Poke {
    /// A name
    pub to: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Poked {
    pub ok: bool,
    pub transport_used: Route,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread_id: Option<String>,
}
