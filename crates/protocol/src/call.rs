//! The calls and results that pass between a station and its hub.
//!
//! All of them are serialisable, so that the station and the hub can be on different machines.

use std::pin::Pin;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ops::OpName;
use crate::{DeviceId, MessageId, Result};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Call {
    pub op: OpName,
    pub input: Value,
    pub acting: Acting,
}

/// The caller's identity and context. A station fills this in from the calling process, and the
/// HTTP server from the credential. It never comes from a caller's arguments.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Acting {
    pub who: Who,
    pub device: Option<DeviceId>,
    pub folder: Option<Folder>,
    /// The value of `CREWLINE_TEAM`, which overrides the folder's team.
    pub team: Option<String>,
    /// The maximum size of one result. Set only when a model reads the result.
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
    /// A model that presents the owner's token. It acts as the agent that its MCP session or
    /// thread, `binding`, registered as.
    Bound {
        token: String,
        binding: String,
    },
    /// The seat with this key on the calling device.
    Seat(String),
    /// A detached job of the seat with this key. A job may send mail but not read it.
    Job(String),
    /// A command on the terminal of the registered pane with this key.
    Pane(String),
    Owner,
    /// The station itself.
    Station,
}

impl Who {
    /// Whether the caller has a headless turn's token. Such a turn acts from its agent's seat.
    pub fn is_turn(&self) -> bool {
        self.has_token_prefix(crate::ops::TURN_TOKEN)
    }

    pub fn is_runner(&self) -> bool {
        self.has_token_prefix(crate::ops::RUN_TOKEN)
    }

    /// Whether the caller has the token of a confined turn, which is a turn on foreign mail.
    pub fn is_confined(&self) -> bool {
        matches!(self, Self::Token(token) if token.starts_with(crate::ops::CONFINED_TOKEN))
    }

    fn has_token_prefix(&self, kind: &str) -> bool {
        matches!(self, Self::Token(token) if token.split_once('_').is_some_and(|it| it.0 == kind))
    }
}

/// The folder that determines a caller's default team.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Folder {
    /// The Git common directory or, outside Git, the folder itself.
    pub root: String,
    pub name: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Answer {
    pub output: Value,
    /// The mail or events in `output`. They stay unread until the caller of the hub confirms that
    /// it has passed the output on.
    pub handover: Option<Handover>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handover {
    pub messages: Vec<MessageId>,
    /// Whether to also acknowledge the messages, so that they are not shown again.
    pub ack: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub news: Option<HandedEvents>,
}

/// The events that a wait on a channel returned.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HandedEvents {
    pub channel: crate::ChannelId,
    pub events: Vec<i64>,
    /// The workers that the wait reported as silent.
    pub silent: Vec<crate::Name>,
}

/// Carries calls to a hub or a station, in this process or elsewhere. Dropping the future cancels a
/// wait.
pub trait Link: Send + Sync + 'static {
    fn call(&self, call: Call) -> PendingAnswer<'_>;
}

pub type PendingAnswer<'a> = Pin<Box<dyn Future<Output = Result<Answer>> + Send + 'a>>;
