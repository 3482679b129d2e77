//! Pages with true totals, and actions that are refused if what the owner saw has changed.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Logged, Receipt, Task, TaskStatus};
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
    /// The most recently written in first.
    pub threads: Vec<ListedThread>,
    /// Give it as `before` for older threads, if there are any.
    pub next: Option<i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ListedThread {
    /// Its latest message, with only the start of the body.
    pub last: Logged,
    /// How many messages it has.
    pub count: usize,
    /// How many of them the owner has yet to read, other than questions.
    pub unread: i64,
    /// It has a question that has not ended.
    pub is_open: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReadThread {
    /// Any message in the thread
    pub thread: String,
    /// Give the page that has this message. The default is the last page
    pub at: Option<String>,
    /// Give the page that starts after this many messages
    pub offset: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ThreadPage {
    /// Oldest first, as `read_log` gives them with `html`.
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
    /// For each status, how many of its tasks to pass over
    pub offsets: Option<BTreeMap<String, usize>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TaskBoard {
    /// One for each status.
    pub columns: Vec<TaskColumn>,
    pub page_size: usize,
    /// The titles of the tasks that those depend on, by id.
    pub titles: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TaskColumn {
    pub status: TaskStatus,
    pub total: usize,
    pub offset: usize,
    pub tasks: Vec<Task>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetPairing {
    /// What `crewline start` shows
    pub code: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PairingRequest {
    pub code: String,
    /// What the device calls itself.
    pub name: String,
    /// Where its request came from.
    pub address: String,
    /// The fingerprint that the device shows too.
    pub hub_key: String,
    /// The device has stopped asking for the verdict, as when its command was ended.
    pub is_abandoned: bool,
    /// The caller's credential is enough for `approve_device`.
    pub may_approve: bool,
}
