//! What passes between a station and its hub. All of it is serialisable, so that the two can be on
//! different machines.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ops::OpName;
use crate::{DeviceId, MessageId};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Call {
    pub op: OpName,
    pub input: Value,
    pub acting: Acting,
}

/// For whom a call is made. A station fills this in from the calling process, and the HTTP server
/// from the credential. It never comes from a caller's arguments.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Acting {
    pub who: Who,
    pub device: Option<DeviceId>,
    pub folder: Option<Folder>,
    /// `CREWLINE_TEAM`, which stands in for the folder's team.
    pub team: Option<String>,
    /// Set when a model reads the result: the most that it is to be shown at once.
    pub page_bytes: Option<usize>,
    /// The Codex thread that the call's own metadata names.
    #[serde(default)]
    pub thread: Option<String>,
}

impl Acting {
    pub fn new(who: Who) -> Self {
        Self { who, device: None, folder: None, team: None, page_bytes: None, thread: None }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Who {
    Token(String),
    /// A model that shows the owner's token, and is the agent that `binding` has registered as.
    Bound {
        token: String,
        binding: String,
    },
    /// The seat with this key on the calling device.
    Seat(String),
    /// A detached job of that seat, which may send but not read.
    Job(String),
    /// A command on the terminal of the registered pane with this key.
    Pane(String),
    Owner,
    /// The station itself.
    Station,
}

impl Who {
    /// Whether it shows the token of a headless turn, which acts from its agent's seat.
    pub fn is_a_turn(&self) -> bool {
        self.has_token_of(crate::ops::TURN_TOKEN)
    }

    pub fn is_a_runner(&self) -> bool {
        self.has_token_of(crate::ops::RUN_TOKEN)
    }

    /// Whether it shows the token of a turn on foreign mail.
    pub fn is_confined(&self) -> bool {
        matches!(self, Self::Token(token) if token.starts_with(crate::ops::CONFINED_TOKEN))
    }

    fn has_token_of(&self, kind: &str) -> bool {
        matches!(self, Self::Token(token) if token.split_once('_').is_some_and(|it| it.0 == kind))
    }
}

/// What makes a folder's team.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Folder {
    /// The Git common directory or, outside Git, the folder itself.
    pub root: String,
    pub name: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Answer {
    pub output: Value,
    /// The mail or events in `output`. They stay unread until whoever passes the output on confirms this.
    pub handover: Option<Handover>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handover {
    pub messages: Vec<MessageId>,
    /// The reader needs none of it again.
    pub ack: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub news: Option<HandedNews>,
}

/// What a wait on a channel has returned.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HandedNews {
    pub channel: crate::ChannelId,
    pub events: Vec<i64>,
    /// The workers whose silence ended it.
    pub silent: Vec<crate::Name>,
}
