//! Operations for an owner who runs a hub and its daemon: tokens, mutes, settings and status.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ListedBinding, Listening, PairedDevice};
use crate::{Name, Setting};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct IssueToken {
    pub name: String,
    /// Restrict the token to this team
    pub only_team: Option<bool>,
    /// The token's lifetime; unlimited by default
    pub expires_s: Option<f64>,
    /// Also let the agent receive other owners' mail
    pub include_cross_owner: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Token {
    pub agent: Name,
    pub team: Name,
    pub token: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Mute {
    /// A name, all or @role
    pub name: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Muted {
    pub agents: Vec<Name>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Resume {
    /// A name, all or @role
    pub name: String,
    /// Move a spawned agent and its conversation to the account in the caller's environment
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub switch_account: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Resumed {
    /// A notice that the agent is still on a different account from the caller's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    pub agents: Vec<Name>,
    /// The resumed agents that have no window or runner, and so still cannot be woken.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_running: Vec<Name>,
    /// The number of held messages that were released.
    pub released: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetConfig {
    /// Leave out the team's own values
    pub global: Option<bool>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SetConfig {
    pub setting: String,
    /// Leave it out to clear the setting
    pub value: Option<String>,
    /// For every team, not only this one
    pub global: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ConfigView {
    pub path: String,
    pub team: Option<Name>,
    /// The team's section, as in `[teams.SECTION]`. Present only if it is not the team's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub section: Option<String>,
    pub settings: Vec<Setting>,
    /// Keys in the file that this version does not know.
    pub ignored: Vec<String>,
    /// Whether the folder's tmux-team.json applies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ListSections {}

/// Sections of `config.toml` by team name, for the teams whose section is not their name.
pub type Sections = BTreeMap<String, String>;

/// Looks up a team's section. The station makes this call on behalf of the caller.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FindSection {
    pub owner: String,
    pub name: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TeamSection {
    pub team: Name,
    pub section: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetStatus {}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct StopDaemon {}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    pub running: bool,
    pub pid: Option<u32>,
    pub url: Option<String>,
    /// The daemon's version or, when none runs, this binary's.
    pub version: String,
    pub home: String,
    /// A headless turn is running under the daemon.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_turn: bool,
    /// Set if this home is paired with a hub.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device: Option<PairedDevice>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bindings: Vec<ListedBinding>,
    /// Set if this home is paired or has bindings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub listener: Option<Listening>,
}
