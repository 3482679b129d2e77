//! Reading and searching a team's message history.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Message, Receipt, is_false};
use crate::{AgentAddress, MessageId};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReadLog {
    /// Only mail from or to this agent
    pub agent: Option<String>,
    /// Only the thread that holds this message
    pub thread: Option<String>,
    /// How many of the newest messages; 50 by default
    pub limit: Option<u32>,
    /// Only messages older than this one
    pub before: Option<String>,
    /// Only messages after this `cursor` from an earlier result, starting with the oldest
    pub after: Option<i64>,
    /// With after: how long to wait for a new message
    pub wait_s: Option<f64>,
    /// Return only the start of each body
    pub brief: Option<bool>,
    /// Like brief, and also render the first 128 KiB of Markdown as inert HTML
    pub html: Option<bool>,
    /// False leaves out Crewline's notices to agents
    pub notices: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Log {
    pub messages: Vec<Logged>,
    /// There are older messages or, with `after`, newer ones.
    pub more: bool,
    /// Pass this as `after` to continue from here.
    pub cursor: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Logged {
    #[serde(flatten)]
    pub message: Message,
    pub to: String,
    pub thread: MessageId,
    pub deliveries: Vec<Receipt>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub html: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SearchLog {
    /// Words that must all occur, ignoring case. Punctuation is matched literally
    pub text: String,
    /// Only mail from or to this agent
    pub agent: Option<String>,
    /// How many of the newest matches; 20 by default
    pub limit: Option<u32>,
    /// Only messages older than this one
    pub before: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Found {
    /// Newest first.
    pub messages: Vec<Match>,
    /// There are older matches.
    pub more: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Match {
    pub id: MessageId,
    pub from: AgentAddress,
    pub to: String,
    #[schemars(schema_with = "crate::schema::time")]
    pub sent_at: Timestamp,
    pub thread: MessageId,
    /// The body or, if that is long, the part around its first match.
    pub excerpt: String,
    /// Where each match starts and ends in `excerpt`, in bytes of UTF-8.
    pub highlights: Vec<[usize; 2]>,
    /// The message is from another owner, or from a turn on another owner's mail.
    #[serde(default, skip_serializing_if = "is_false")]
    pub foreign: bool,
}
