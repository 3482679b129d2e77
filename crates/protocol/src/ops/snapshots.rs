//! Snapshots of uncommitted work, and what agents have done to each other's.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::none_if_blank;
use crate::{AgentId, Name};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListSnapshots {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Snapshots {
    pub checkout: String,
    /// Newest first.
    pub snapshots: Vec<SnapshotSummary>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SnapshotSummary {
    pub id: String,
    #[schemars(schema_with = "crate::schema::time")]
    pub at: Timestamp,
    /// When it was taken, such as "after a turn of claude".
    pub occasion: String,
    /// How many uncommitted files it has.
    pub files: usize,
    /// The files that it lacks, because of their size, number or name.
    pub skipped: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Restore {
    /// Restore the files that this agent changed, as it last left them
    #[serde(default, deserialize_with = "none_if_blank")]
    pub name: Option<String>,
    /// Restore the files of this snapshot instead
    #[serde(default, deserialize_with = "none_if_blank")]
    pub at: Option<String>,
    /// Only these files and folders, relative to the caller's folder
    pub paths: Option<Vec<String>>,
    /// Overwrite newer edits
    pub force: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Restored {
    pub checkout: String,
    /// The files that were written or deleted.
    pub files: Vec<String>,
    /// The files that no snapshot could keep.
    pub skipped: Vec<String>,
    /// The snapshot that undoes this, if anything was changed.
    pub undo: Option<String>,
}

/// The uncommitted files that an agent has changed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct ChangedFiles {
    /// The first few, relative to the top of the checkout.
    pub files: Vec<String>,
    pub total: usize,
}

/// Reports what a snapshot has shown.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReportChanges {
    /// The agents whose lists have changed
    pub changes: Vec<AgentChanges>,
    pub losses: Vec<Loss>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct AgentChanges {
    pub agent: AgentId,
    pub changed: ChangedFiles,
}

/// Uncommitted edits that vanished during a turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Loss {
    /// The agents that may have made the edits. With more than one, the author is unknown
    pub authors: Vec<AgentId>,
    /// The agents that were in a turn when they vanished
    pub suspects: Vec<AgentId>,
    pub lost: ChangedFiles,
    pub checkout: String,
}

/// Returns the name by which the owner knows an agent.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NameAgents {
    pub agents: Vec<AgentId>,
}

pub type AgentNames = Vec<(AgentId, Name)>;
