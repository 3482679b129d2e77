//! Running a hub and its daemon.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Name, Setting};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct IssueToken {
    pub name: String,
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
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Resumed {
    pub agents: Vec<Name>,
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
    pub settings: Vec<Setting>,
    /// Keys in the file that this version does not know.
    pub ignored: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetStatus {}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct StopDaemon {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    pub running: bool,
    pub pid: Option<u32>,
    pub url: Option<String>,
    /// The daemon's version or, when none runs, this binary's.
    pub version: String,
    pub home: String,
}
