//! Tasks, which one agent at a time holds under a lease.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{is_false, none_if_blank};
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
    #[serde(default, deserialize_with = "none_if_blank")]
    pub detail: Option<String>,
    /// Ids of tasks that must be done first
    pub depends_on: Option<Vec<String>>,
    /// The only agent that may claim it, which is woken
    #[serde(default, deserialize_with = "none_if_blank")]
    pub assignee: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TaskAdded {
    pub id: TaskId,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct TaskClaim {
    /// The next ready one by default
    #[serde(default, deserialize_with = "none_if_blank")]
    pub id: Option<String>,
    /// Idle time before you lose it; 600 by default
    pub lease_s: Option<f64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct TaskUpdate {
    pub id: String,
    /// The number that task_claim gave
    pub lease: i64,
    /// done, failed, blocked, claimed (no longer blocked) or open (give it up)
    #[serde(default, deserialize_with = "none_if_blank")]
    pub status: Option<String>,
    /// Kept for its author and its next holder
    #[serde(default, deserialize_with = "none_if_blank")]
    pub note: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct TaskEdit {
    pub id: String,
    /// Replaces the task's dependencies
    pub depends_on: Option<Vec<String>>,
    /// An empty string lets anyone claim the task
    pub assignee: Option<String>,
    /// open takes the task from its holder, or retries it; failed cancels it
    pub status: Option<String>,
    pub note: Option<String>,
    /// Fail unless the task still has this status
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub if_status: Option<String>,
    /// Fail unless this is still the number of the task's latest claim
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub if_lease: Option<i64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct TaskList {
    /// open, claimed, blocked, done or failed
    #[serde(default, deserialize_with = "none_if_blank")]
    pub status: Option<String>,
    /// How many to skip
    pub skip: Option<u32>,
    /// Only this one, with its detail and notes
    #[serde(default, deserialize_with = "none_if_blank")]
    pub id: Option<String>,
    /// Where to resume in its detail
    pub offset: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Tasks {
    /// Unfinished tasks, oldest first, and then finished tasks, latest first.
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
    /// The task's author belongs to another owner.
    #[serde(default, skip_serializing_if = "is_false")]
    pub foreign: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assignee: Option<AgentAddress>,
    /// The agent that holds or finished the task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holder: Option<AgentAddress>,
    /// The number of the task's latest claim, or 0.
    pub lease: i64,
    /// When the lease expires, if the holder is idle from now on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::schema::time")]
    pub expires_at: Option<Timestamp>,
    /// When the task was last changed or given a note. Automatic lease renewal does not count.
    #[schemars(schema_with = "crate::schema::time")]
    pub updated_at: Timestamp,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<TaskId>,
    /// The dependencies that are not done.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waiting_on: Vec<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Oldest first.
    pub notes: Vec<TaskNote>,
    /// The checks and verdicts of its landings, oldest first. Only a task that is listed by its id has these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<super::Evidence>,
    /// The offset of the rest of the detail, if it was truncated.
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
    /// The note is another owner's. Its text is omitted unless the reader accepts foreign mail.
    #[serde(default, skip_serializing_if = "is_false")]
    pub foreign: bool,
    #[schemars(schema_with = "crate::schema::time")]
    pub at: Timestamp,
}
