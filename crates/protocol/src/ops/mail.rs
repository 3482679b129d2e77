//! Sending, asking, answering and reading.
//!
//! The doc comment of an input field is its description in the tool's schema, which costs tokens in
//! every conversation. Keep those comments short, and omit what the field's name says.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{is_false, none_if_blank};
use crate::{AgentAddress, MessageId, Name, Origin, Route};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SendMessage {
    /// A name, all, @role or human
    pub to: String,
    pub body: String,
    /// diff, diff:REF or file paths
    pub attach: Option<Vec<String>>,
    /// A message id
    #[serde(default, deserialize_with = "none_if_blank", skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<String>,
    /// false: do not wake them
    pub wake: Option<bool>,
    /// false: without the recipient's preamble
    pub preamble: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Sent {
    pub id: MessageId,
    pub deliveries: Vec<Receipt>,
    #[serde(flatten)]
    pub group: GroupNotes,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attached: Option<Attached>,
}

/// The members of a group that have no entry in the result.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GroupNotes {
    /// The members that were skipped because their mailboxes are full.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mailbox_full: Vec<AgentAddress>,
    /// The number of unlisted recipients in each state. Only results for models are truncated.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub not_shown: BTreeMap<String, usize>,
}

/// The files that were and were not attached. Paths are relative to the checkout's root.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Attached {
    pub files: Vec<String>,
    pub left_out: Vec<LeftOut>,
    /// A sentence for each `diff:REF`, which says whose changes those are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<String>,
    /// The number of attached files that are not listed. Only lists for models are truncated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub more_files: Option<usize>,
    /// The number of omitted files that are not listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub more_left_out: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct LeftOut {
    pub path: String,
    pub reason: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Talk {
    /// A name, all, @role or human
    pub to: Option<String>,
    /// It cannot see your conversation: give the context
    pub body: Option<String>,
    /// diff (your uncommitted work), diff:REF or file paths
    pub attach: Option<Vec<String>>,
    pub timeout_s: Option<f64>,
    /// Pass alone to keep waiting on a question
    #[serde(default, deserialize_with = "none_if_blank", skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// false: without the recipient's preamble
    pub preamble: Option<bool>,
    /// The maximum lines of an answer captured from a pane's screen; 100 by default
    pub lines: Option<u32>,
}

/// One recipient's outcome or, for a group, the least finished status and each member's outcome.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Talked {
    #[serde(flatten)]
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<Outcome>,
    #[serde(flatten)]
    pub group: GroupNotes,
    /// The questions that interrupted the wait.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<Message>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// A notice that a headless agent was started to answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spawned: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attached: Option<Attached>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Outcome {
    pub id: MessageId,
    pub target: String,
    pub status: TalkStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_id: Option<MessageId>,
    /// The offset of the rest of the response, if it was truncated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub implicit: bool,
    /// The response was captured from a screen, and its start is missing.
    #[serde(default, skip_serializing_if = "is_false")]
    pub truncated: bool,
    /// The response is another owner's text.
    #[serde(default, skip_serializing_if = "is_false")]
    pub foreign: bool,
    /// Where the response was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// The delivery state of a question that is still open. `reason` says what is delaying it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<DeliveryState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The reason that the recipient's client cannot run turns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<super::FailureCause>,
}

impl Outcome {
    pub fn new(id: MessageId, target: String, status: TalkStatus) -> Self {
        Self {
            id,
            target,
            status,
            response: None,
            response_id: None,
            next_offset: None,
            implicit: false,
            truncated: false,
            foreign: false,
            origin: None,
            state: None,
            reason: None,
            cause: None,
        }
    }
}

crate::words! {
    /// In order from the most finished to the least.
    pub enum TalkStatus {
        Completed = "completed",
        Unanswered = "unanswered",
        Gone = "gone",
        Timeout = "timeout",
        Interrupted = "interrupted",
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Reply {
    pub id: String,
    pub body: String,
    pub attach: Option<Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Replied {
    pub id: MessageId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attached: Option<Attached>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetInbox {
    pub wait_s: Option<f64>,
    pub limit: Option<u32>,
    /// Leave it unread
    pub peek: Option<bool>,
    /// Ids you have dealt with
    pub ack: Option<Vec<String>>,
    /// Read this one message
    #[serde(default, deserialize_with = "none_if_blank", skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// With id: the next_offset you were given
    pub offset: Option<usize>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Inbox {
    pub messages: Vec<Message>,
    pub more: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    pub id: MessageId,
    pub from: AgentAddress,
    pub team: Name,
    /// The text that the recipient's owner attaches to its mail, as `[SYSTEM: …]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preamble: Option<String>,
    pub body: String,
    #[schemars(schema_with = "crate::schema::time")]
    pub sent_at: Timestamp,
    pub needs_reply: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<MessageId>,
    /// Where the message was written. A model sees this only if it differs from its own folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub redelivered: bool,
    /// The message is from another owner, or from a turn on another owner's mail.
    #[serde(default, skip_serializing_if = "is_false")]
    pub foreign: bool,
    /// The message is the last of a turn, and was taken as the answer.
    #[serde(default, skip_serializing_if = "is_false")]
    pub implicit: bool,
    /// The message was captured from a screen, and its start is missing.
    #[serde(default, skip_serializing_if = "is_false")]
    pub truncated: bool,
    /// The offset of the rest of the body, if it was truncated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetDeliveryStatus {
    pub id: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Receipts {
    pub deliveries: Vec<Receipt>,
    /// The number of unlisted recipients in each state. Only results for models are truncated.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub not_shown: BTreeMap<String, usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    pub to: AgentAddress,
    pub state: DeliveryState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transport_used: Option<Route>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The reason that the recipient's client cannot run turns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<super::FailureCause>,
    /// Only the message history includes `woken_at`, `read_at` and `done_at`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::schema::time")]
    pub woken_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::schema::time")]
    pub read_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::schema::time")]
    pub done_at: Option<Timestamp>,
}

crate::words! {
    pub enum DeliveryState { Stored = "stored", Woken = "woken", Read = "read", Done = "done" }
}
