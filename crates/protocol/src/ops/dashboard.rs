//! The dashboard's operations: pages with exact totals, and actions that fail on stale data.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{GetDiff, Landing, Logged, ReadTranscript, Receipt, Task, TaskStatus};
use crate::MessageId;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListThreads {
    /// How many; 30 by default, and at most 100
    pub limit: Option<u32>,
    /// The `next` of an earlier result
    pub before: Option<i64>,
    /// False leaves out Crewline's notices to agents
    pub notices: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Threads {
    /// The most recently active thread comes first.
    pub threads: Vec<ListedThread>,
    /// Pass this as `before` to get older threads. Null if there are none.
    pub next: Option<i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ListedThread {
    /// The thread's latest message, with only the start of its body.
    pub last: Logged,
    /// The number of messages in the thread.
    pub count: usize,
    /// The number of messages that the owner has not read, excluding questions.
    pub unread: i64,
    /// The thread has an open question.
    pub is_open: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReadThread {
    /// Any message in the thread
    pub thread: String,
    /// Return the page that contains this message. The default is the last page
    pub at: Option<String>,
    /// Return the page that starts after this many messages
    pub offset: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ThreadPage {
    /// Oldest first, in the form that `read_log` returns with `html`.
    pub messages: Vec<Logged>,
    /// How many messages come before these.
    pub offset: usize,
    pub page_size: usize,
    pub total: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct AnswerQuestion {
    pub id: String,
    pub body: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Answered {
    pub id: MessageId,
    pub deliveries: Vec<Receipt>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetTaskBoard {
    /// How many tasks to skip, for each status
    pub offsets: Option<BTreeMap<String, usize>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TaskBoard {
    /// One column for each status.
    pub columns: Vec<TaskColumn>,
    pub page_size: usize,
    /// The titles of the listed tasks' dependencies, by id.
    pub titles: BTreeMap<String, String>,
    /// The latest of the owner's landings of each listed task, by the task's id.
    pub landings: BTreeMap<String, Landing>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TaskColumn {
    pub status: TaskStatus,
    pub total: usize,
    pub offset: usize,
    pub tasks: Vec<Task>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetMergeQueue {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct MergeQueue {
    /// Oldest first.
    pub under_way: Vec<QueueEntry>,
    /// The latest landing of each agent that is still in the team with work that has not landed.
    pub not_landed: Vec<QueueEntry>,
    /// The last ten, newest first.
    pub landed: Vec<QueueEntry>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct QueueEntry {
    #[serde(flatten)]
    pub landing: Landing,
    #[schemars(schema_with = "crate::schema::time")]
    pub updated_at: Timestamp,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ViewTranscript {
    #[serde(flatten)]
    pub read: ReadTranscript,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ViewDiff {
    #[serde(flatten)]
    pub diff: GetDiff,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ViewSnapshots {
    pub name: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct LandReady {
    /// The landing that ended as `ready`
    pub id: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetPairing {
    /// The code that `crewline start` shows
    pub code: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PairingRequest {
    pub code: String,
    /// The name that the device gave.
    pub name: String,
    /// The network address that the request came from.
    pub address: String,
    /// The fingerprint of the hub's key, which the device also shows.
    pub hub_key: String,
    /// The device has stopped polling for approval, for example because its command was ended.
    pub is_abandoned: bool,
    /// The caller's credential is enough for `approve_device`.
    pub may_approve: bool,
}
