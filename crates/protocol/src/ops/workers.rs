//! Worker channels: workers report events, and their coordinator waits for them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{is_false, none_if_blank};
use crate::Name;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct OpenChannel {
    #[serde(default, deserialize_with = "none_if_blank")]
    pub slug: Option<String>,
    /// Their names, to detect any that never report
    pub workers: Option<Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Opened {
    pub channel: Name,
    pub token: String,
}

crate::words! {
    pub enum ReportKind { Milestone = "milestone", Blocked = "blocked", Done = "done" }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub channel: String,
    pub token: String,
    /// Your name
    pub worker: String,
    /// One line, up to 200 characters
    pub summary: String,
    /// milestone (default), blocked or done
    #[serde(default, deserialize_with = "none_if_blank")]
    pub kind: Option<String>,
    /// Any detail
    #[serde(default, deserialize_with = "none_if_blank")]
    pub message: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct WaitWorkerEvent {
    pub channel: String,
    pub token: String,
    /// 45000 by default; 0 does not wait
    pub timeout_ms: Option<f64>,
    /// Only this worker
    #[serde(default, deserialize_with = "none_if_blank")]
    pub worker: Option<String>,
    /// Also return once an unfinished worker has been quiet this long
    pub silence_ms: Option<f64>,
}

crate::words! {
    pub enum WaitStatus { Events = "events", Timeout = "timeout", Silent = "silent" }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Waited {
    pub status: WaitStatus,
    #[serde(flatten)]
    pub news: News,
    /// The unfinished workers that have been quiet for `silence_ms`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub silent: Vec<Name>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReadEvents {
    pub channel: String,
    pub token: String,
    /// The newest 50 by default
    pub limit: Option<u32>,
    /// Only this event
    pub seq: Option<i64>,
    /// Where to resume in its message
    pub offset: Option<usize>,
}

/// A page of a channel's events, and the channel's status.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct News {
    pub events: Vec<WorkerEvent>,
    /// The number of events that no wait has returned yet.
    pub unread_count: i64,
    pub worker_last_event: BTreeMap<String, LastEvent>,
    /// Workers were declared, and every worker is done.
    pub finished: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WorkerEvent {
    /// The event's position in the channel, starting at 1.
    pub seq: i64,
    pub worker: Name,
    pub kind: ReportKind,
    pub summary: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[schemars(schema_with = "crate::schema::time")]
    pub at: Timestamp,
    /// No wait has returned this event.
    #[serde(default, skip_serializing_if = "is_false")]
    pub unread: bool,
    /// The offset in bytes of the rest of the message, if it was truncated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct LastEvent {
    /// Null if the worker has never reported. `age_ms` is then the channel's age.
    pub kind: Option<ReportKind>,
    pub age_ms: i64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ExportChannel {
    pub channel: String,
    /// Required, except for the owner
    pub token: Option<String>,
    /// The last seq that has been exported
    pub after: Option<i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Exported {
    pub events: Vec<WorkerEvent>,
    pub more: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListChannels {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Channels {
    pub channels: Vec<ListedChannel>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ListedChannel {
    pub channel: Name,
    pub coordinator: crate::AgentAddress,
    pub unread_count: i64,
    pub worker_last_event: BTreeMap<String, LastEvent>,
    pub finished: bool,
}
