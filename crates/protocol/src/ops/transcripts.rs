//! What an agent said and did, as its client recorded it, and the usage of windows.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::none_if_blank;
use crate::{AgentId, ClientId, Name};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReadTranscript {
    pub name: String,
    /// Also list its tool calls
    pub tools: Option<bool>,
    /// Only the last this many seconds
    pub since_s: Option<f64>,
    /// How many of the newest entries; 50 by default
    pub limit: Option<u32>,
    /// The `earlier` you were given
    #[serde(default, deserialize_with = "none_if_blank")]
    pub before: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Transcript {
    pub name: Name,
    /// Oldest first.
    pub entries: Vec<TranscriptEntry>,
    /// The `before` that gives earlier entries, if there may be any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TranscriptEntry {
    #[schemars(schema_with = "crate::schema::time")]
    pub at: Timestamp,
    pub kind: EntryKind,
    /// The sender of mail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// The tool of a call, as its client names it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    pub text: String,
    /// The middle of the text is left out.
    #[serde(default, skip_serializing_if = "super::is_false")]
    pub truncated: bool,
}

crate::words! {
    pub enum EntryKind {
        /// The person's own words, typed or sent as `human`.
        Prompt = "prompt",
        Mail = "mail",
        Answer = "answer",
        Call = "call",
        Output = "output",
        /// An error that ended a turn.
        Error = "error",
    }
}

/// Finds one of the caller's owner's agents, even if it has been removed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FindConversations {
    pub name: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Conversations {
    pub agent: AgentId,
    pub name: Name,
    pub team: Name,
    /// Its conversations on the calling device, newest first.
    pub here: Vec<(ClientId, String)>,
    pub has_any_elsewhere: bool,
    /// The agent has a mailbox that takes other owners' text.
    pub takes_foreign: bool,
}

/// Records the usage that a station has read from a window's transcript.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReportWindowUsage {
    pub agent: AgentId,
    pub conversation: String,
    pub counts: Vec<WindowUsage>,
}

/// The usage of one model in one turn, or in the part of a turn that had run when it was read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WindowUsage {
    pub event_id: String,
    pub turn: String,
    pub at: Timestamp,
    pub model: Option<String>,
    pub input_tokens: i64,
    pub output_tokens: i64,
    pub cached_tokens: i64,
    pub cost_usd: Option<f64>,
}
