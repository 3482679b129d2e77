//! Operations on tmux panes: naming, inspecting, and migrating from tmux-team.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Registered;
use crate::{Code, Error, Name, Result, limits};

/// Checks that a requested number of pane lines is in range.
pub fn check_lines(lines: u32) -> Result<u32> {
    if (1..=limits::LINES).contains(&lines) {
        return Ok(lines);
    }
    Err(Error::new(Code::InvalidInput, format!("`lines` must be from 1 to {}", limits::LINES)))
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct AddPane {
    pub name: String,
    /// %12, 1.0, main:1.0 or main.1.0; the caller's own by default
    pub pane: Option<String>,
    pub remark: Option<String>,
    pub role: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct UpdateAgent {
    pub name: String,
    pub pane: Option<String>,
    /// An empty string clears the remark
    pub remark: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Added {
    #[serde(flatten)]
    pub registered: Registered,
    /// The pane's `%id`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pane: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListPanes {
    /// List only this pane
    pub pane: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Panes {
    /// For each named team, the names that its panes have.
    pub teams: BTreeMap<String, Vec<Name>>,
    pub panes: Vec<ListedPane>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ListedPane {
    pub pane: String,
    pub target: String,
    pub cwd: String,
    pub command: String,
    /// The socket of the pane's tmux server.
    pub socket: String,
    pub registrations: Vec<Registration>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Registration {
    pub scope_type: ScopeType,
    /// A named team's name, or a repository's folder.
    pub scope: String,
    pub team: Name,
    pub agent: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
}

crate::words! {
    pub enum ScopeType { Team = "team", Workspace = "workspace" }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct CheckPane {
    pub name: String,
    /// 100 by default
    pub lines: Option<u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Checked {
    pub target: String,
    /// The pane's `%id`, or `headless`.
    pub pane: String,
    /// The socket of the pane's tmux server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub socket: Option<String>,
    pub lines: usize,
    pub output: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Migrate {
    /// Change nothing
    pub dry_run: Option<bool>,
    /// Remove the migrated entries from tmux-team's stores
    pub cleanup: Option<bool>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Migrated {
    pub dry_run: bool,
    pub agents: Vec<MigratedAgent>,
    pub settings: BTreeMap<String, Value>,
    /// What the migration dropped or changed.
    pub notes: Vec<String>,
    /// What could not be migrated, and why. These entries stay in tmux-team's stores.
    pub skipped: Vec<String>,
    /// The stores that `cleanup` changed, or would change in a dry run.
    pub cleaned: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct MigratedAgent {
    pub name: Name,
    /// A named team's name, or a repository's folder.
    pub scope: String,
    /// Null if the agent's pane does not exist.
    pub pane: Option<String>,
    pub source: String,
}
