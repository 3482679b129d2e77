//! Sending, asking, answering and reading.
//!
//! The doc comment of an input field is its description in the tool's schema, which every
//! conversation pays for. Keep those short, and leave out what the name says.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{is_false, unless_blank};
use crate::{AgentAddress, MessageId, Name, Origin, Route};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SendMessage {
    /// A name, all, @role or human
    pub to: String,
    pub body: String,
    /// diff, diff:REF or file paths
    pub attach: Option<Vec<String>>,
    /// A message id
    #[serde(default, deserialize_with = "unless_blank", skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<String>,
    /// false: leave it for later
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

/// The members of a group that a result has no entry for.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GroupNotes {
    /// Those that it was not sent to, because their mailboxes are full.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mailbox_full: Vec<AgentAddress>,
    /// How many more recipients there are in each state. Only a model's result is cut short.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub not_shown: BTreeMap<String, usize>,
}

/// Which files went with a message and which did not. Paths are from the top of the checkout.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Attached {
    pub files: Vec<String>,
    pub left_out: Vec<LeftOut>,
    /// How many more went. Only a model's lists are cut short.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub more_files: Option<usize>,
    /// How many more were left out.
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
    /// Alone: keep waiting on an earlier question
    #[serde(default, deserialize_with = "unless_blank", skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// false: without the recipient's preamble
    pub preamble: Option<bool>,
    /// The most lines of an answer that is read off a pane's screen; 100 by default
    pub lines: Option<u32>,
}

/// For one recipient, its outcome. For a group, the least finished status, and each one's outcome.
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
    /// Says that a headless agent was started to answer.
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
    /// Where the rest of a response that was cut short begins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub implicit: bool,
    /// The response was read off a screen, and its start is missing.
    #[serde(default, skip_serializing_if = "is_false")]
    pub truncated: bool,
    /// The response is another owner's text.
    #[serde(default, skip_serializing_if = "is_false")]
    pub foreign: bool,
    /// Where the response was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// How far a question that is still open has got, and what keeps it there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<DeliveryState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What keeps the recipient's client from running turns.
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
    #[serde(default, deserialize_with = "unless_blank", skip_serializing_if = "Option::is_none")]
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
    /// `[SYSTEM: …]`: what the recipient's owner has set to go with its mail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preamble: Option<String>,
    pub body: String,
    #[schemars(schema_with = "crate::schema::time")]
    pub sent_at: Timestamp,
    pub needs_reply: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<MessageId>,
    /// A model is shown it only when it differs from its own folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub redelivered: bool,
    /// It is another owner's text, or came of that.
    #[serde(default, skip_serializing_if = "is_false")]
    pub foreign: bool,
    /// It is the last message of a turn, taken as the answer.
    #[serde(default, skip_serializing_if = "is_false")]
    pub implicit: bool,
    /// It was read off a screen, and its start is missing.
    #[serde(default, skip_serializing_if = "is_false")]
    pub truncated: bool,
    /// Where the rest of a body that was cut short begins.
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
    /// How many more recipients there are in each state. Only a model's result is cut short.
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
    /// What keeps the recipient's client from running turns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<super::FailureCause>,
    /// Only the record gives these three.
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
