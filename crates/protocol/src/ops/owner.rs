//! Running a hub and its daemon.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ListedBinding, Listening, PairedDevice};
use crate::{Name, Setting};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct IssueToken {
    pub name: String,
    /// Keep it to this one team
    pub only_team: Option<bool>,
    /// How long it is good for; for ever by default
    pub expires_s: Option<f64>,
    /// Also let the agent be sent other owners' mail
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
    /// Move a spawned agent, with its conversation, to the account of the caller's variables
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub switch_account: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Resumed {
    /// Says that the agent has kept an account which is not the caller's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    pub agents: Vec<Name>,
    /// Those of them that have no window or runner, and so still cannot be woken.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_running: Vec<Name>,
    /// How many held messages were let go.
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
    /// The team's values are under `[teams.SECTION]`. This is given when that is not its name.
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

/// Made as the caller.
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
    /// A headless turn is running under it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_turn: bool,
    /// Set if this home is paired with a hub.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device: Option<PairedDevice>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bindings: Vec<ListedBinding>,
    /// Set if it is paired, or has bindings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub listener: Option<Listening>,
}
