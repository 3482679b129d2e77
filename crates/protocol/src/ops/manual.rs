//! Manual registration, for clients that Crewline does not detect automatically.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{RegisterAgent, none_if_blank};
use crate::{Name, Route, WakeId};

/// The fields of `register_agent` that say where the agent is, and how to wake it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ManualFields {
    /// A client, such as claude-code or codex, or custom
    #[serde(deserialize_with = "none_if_blank", alias = "agent_type")]
    pub client: Option<String>,
    /// The name of a custom client
    #[serde(deserialize_with = "none_if_blank", alias = "agent_type_name")]
    pub client_name: Option<String>,
    #[serde(deserialize_with = "none_if_blank")]
    pub model: Option<String>,
    /// The folder whose team to join
    #[serde(deserialize_with = "none_if_blank")]
    pub project_dir: Option<String>,
    /// The client's process, whose tmux pane is then bound
    pub ui_pid: Option<u32>,
    /// The tmux pane to bind, such as %12
    #[serde(deserialize_with = "none_if_blank")]
    pub tmux_pane_id: Option<String>,
    /// The id that `crewline mcp --channel` announced
    #[serde(deserialize_with = "none_if_blank")]
    pub channel_session_id: Option<String>,
    /// Codex's thread, a UUID
    #[serde(deserialize_with = "none_if_blank")]
    pub thread_id: Option<String>,
    /// Codex's app-server, as ws:// or wss://
    #[serde(deserialize_with = "none_if_blank")]
    pub ws_url: Option<String>,
    /// The daemon's environment variable that holds the app-server's token
    #[serde(deserialize_with = "none_if_blank")]
    pub auth_token_ref: Option<String>,
    /// The only route to wake the agent by
    pub delivery: Option<OnlyRoute>,
}

impl ManualFields {
    /// Whether the fields only describe the agent, and refer to no process, pane or route.
    pub fn is_description_only(self) -> bool {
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
    #[serde(deserialize_with = "none_if_blank")]
    pub kind: Option<String>,
    #[serde(deserialize_with = "none_if_blank")]
    pub thread_id: Option<String>,
    #[serde(deserialize_with = "none_if_blank")]
    pub ws_url: Option<String>,
    #[serde(deserialize_with = "none_if_blank")]
    pub auth_token_ref: Option<String>,
    #[serde(deserialize_with = "none_if_blank")]
    pub channel_session_id: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct RegisterClaudeSelf {
    pub name: String,
    pub role: Option<String>,
    /// The folder whose team to join
    pub project_dir: Option<String>,
    pub channel_session_id: Option<String>,
    pub model: Option<String>,
    /// Claude Code's process, whose tmux pane is then bound
    pub ui_pid: Option<u32>,
}

/// `register_claude_self` is `register_agent` with its client filled in.
impl From<RegisterClaudeSelf> for RegisterAgent {
    fn from(input: RegisterClaudeSelf) -> Self {
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        let manual = ManualFields {
            client: Some("claude-code".to_owned()),
            model: given(input.model),
            project_dir: given(input.project_dir),
            ui_pid: input.ui_pid,
            channel_session_id: given(input.channel_session_id),
            ..ManualFields::default()
        };
        Self { name: input.name, role: input.role, remark: None, manual }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct BindRuntimeIdentity {
    /// A client, such as claude-code or codex, or custom
    pub agent: String,
    /// The client's process
    pub ui_pid: Option<u32>,
    #[serde(default, deserialize_with = "none_if_blank")]
    pub ui_tty: Option<String>,
    #[serde(default, deserialize_with = "none_if_blank")]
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
    /// A client, such as claude-code or codex, or custom for any other program
    pub agent: String,
    /// Only panes in this folder or below it
    #[serde(default, deserialize_with = "none_if_blank")]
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

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct TakeNotice {
    /// The id that the caller generated and announces for its channel
    pub channel_session_id: String,
    /// The id of the last notice that the caller received
    #[schemars(with = "Option<String>")]
    pub after: Option<WakeId>,
    /// The caller's client bypasses approvals, so only the owner's mail may wake it
    pub unrestricted: Option<bool>,
    pub wait_s: Option<f64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct NoticeTaken {
    /// Null if the wait timed out.
    pub notice: Option<Notice>,
}

/// A notice that an agent has mail to fetch. It contains no text from peers.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Notice {
    pub id: WakeId,
    pub to: Name,
    pub unread: i64,
}
