//! Tasks, which one agent at a time holds under a lease.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{is_false, unless_blank};
use crate::{AgentAddress, TaskId};

crate::words! {
    pub enum TaskStatus {
        Open = "open",
        Claimed = "claimed",
        Blocked = "blocked",
        Done = "done",
        Failed = "failed",
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct TaskAdd {
    /// One line
    pub title: String,
    #[serde(default, deserialize_with = "unless_blank")]
    pub detail: Option<String>,
    /// Ids of tasks that must be done first
    pub depends_on: Option<Vec<String>>,
    /// The only agent that may claim it, which is woken
    #[serde(default, deserialize_with = "unless_blank")]
    pub assignee: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TaskAdded {
    pub id: TaskId,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct TaskClaim {
    /// The next ready one by default
    #[serde(default, deserialize_with = "unless_blank")]
    pub id: Option<String>,
    /// How long you may be idle and keep it; 600 by default
    pub lease_s: Option<f64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct TaskUpdate {
    pub id: String,
    /// The number that task_claim gave
    pub lease: i64,
    /// done, failed, blocked, claimed (no longer blocked) or open (give it up)
    #[serde(default, deserialize_with = "unless_blank")]
    pub status: Option<String>,
    /// Kept for its author and its next holder
    #[serde(default, deserialize_with = "unless_blank")]
    pub note: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct TaskEdit {
    pub id: String,
    /// Replaces what it depends on
    pub depends_on: Option<Vec<String>>,
    /// Empty is anyone
    pub assignee: Option<String>,
    /// open takes it from its holder, or retries it; failed calls it off
    pub status: Option<String>,
    pub note: Option<String>,
    /// Refuse unless it still has this status
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub if_status: Option<String>,
    /// Refuse unless this is still the number of its latest claim
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub if_lease: Option<i64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct TaskList {
    /// open, claimed, blocked, done or failed
    #[serde(default, deserialize_with = "unless_blank")]
    pub status: Option<String>,
    /// How many to pass over
    pub skip: Option<u32>,
    /// Only this one, with its detail and notes
    #[serde(default, deserialize_with = "unless_blank")]
    pub id: Option<String>,
    /// Where to read on in its detail
    pub offset: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Tasks {
    /// Those that are unfinished, oldest first, and then the rest, latest first.
    pub tasks: Vec<Task>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub more: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Task {
    pub id: TaskId,
    pub title: String,
    pub status: TaskStatus,
    pub author: AgentAddress,
    /// Its author is another owner's.
    #[serde(default, skip_serializing_if = "is_false")]
    pub foreign: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assignee: Option<AgentAddress>,
    /// Who has it, or finished it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holder: Option<AgentAddress>,
    /// The number of its latest claim, or 0.
    pub lease: i64,
    /// When its lease lapses, if its holder is idle from now on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::schema::time")]
    pub expires_at: Option<Timestamp>,
    /// When someone last changed it or added a note. Renewal by presence does not count.
    #[schemars(schema_with = "crate::schema::time")]
    pub updated_at: Timestamp,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<TaskId>,
    /// Those of them that are not done.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waiting_on: Vec<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Oldest first.
    pub notes: Vec<TaskNote>,
    /// Where its detail goes on, if that was cut short.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
    /// How many earlier notes did not fit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier_notes: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TaskNote {
    pub from: AgentAddress,
    pub text: String,
    /// It is another owner's, and its text is left out unless the reader takes such.
    #[serde(default, skip_serializing_if = "is_false")]
    pub foreign: bool,
    #[schemars(schema_with = "crate::schema::time")]
    pub at: Timestamp,
}
