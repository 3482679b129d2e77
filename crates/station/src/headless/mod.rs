//! The runner: one agent's headless turns, under the daemon or in the foreground.
//!
//! The hub decides when a turn starts and what its ending means. This starts the client, reads what
//! it prints, ends its processes, and keeps what is to be told until the hub has heard it.

pub(crate) mod account;
pub(crate) mod adapter;
mod commands;
pub(crate) mod confinement;
pub(crate) mod environment;
mod filing;
mod lease;
mod lines;
mod prompt;
mod runner;
pub(crate) mod state;
mod turn;
pub(crate) mod worktree;

use std::path::PathBuf;
use std::time::Duration;

use crewline_protocol::ops::{Message, Mode, Phase, TurnEnding};
use crewline_protocol::{ClientKind, Error, MessageId, Name};
use serde::{Deserialize, Serialize};

pub use self::adapter::{Window, check, window};
pub use self::commands::check_commands;
pub use self::confinement::check_confinable;
pub use self::environment::{Inherited, RUN_VAR, own_vars};
pub use self::lease::Lease;
pub use self::runner::{Parting, Runner, Start};
pub use self::state::{Identity, State};
use self::worktree::Worktree;
use crate::Home;

/// What a runner may run, and where. No hub can raise it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Binding {
    pub client: ClientKind,
    pub mode: Mode,
    pub cwd: PathBuf,
    pub model: Option<String>,
    pub phase: Option<Phase>,
    /// In place of the team's `turnTimeout`.
    pub timeout: Option<Duration>,
    pub worktree: Option<Worktree>,
}

/// How a turn's own calls reach Crewline.
#[derive(Debug, Clone)]
pub struct WayBack {
    pub home: Home,
    /// The binary that is its bridge.
    pub program: PathBuf,
    /// `CREWLINE_HUB`, for a runner that has no daemon.
    pub hub: Option<String>,
}

/// What a runner has to tell whoever started it.
#[derive(Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum News<'a> {
    Ready {
        name: &'a Name,
        team: &'a Name,
        cwd: &'a str,
    },
    /// No turn starts, whatever mail comes.
    Held {
        reason: &'a str,
    },
    TurnStarted {
        messages: Vec<MessageId>,
    },
    TurnEnded {
        ending: TurnEnding,
        problem: Option<&'a str>,
    },
    /// A watcher has written a message to a file.
    Message {
        #[serde(flatten)]
        message: Filed<'a>,
    },
    LeaseStale {
        task: &'a str,
        reason: &'a str,
    },
    /// Something failed, and is tried again.
    Trouble {
        error: &'a Error,
    },
}

#[derive(Debug, Serialize)]
pub struct Filed<'a> {
    pub id: MessageId,
    pub from: &'a str,
    pub team: &'a Name,
    pub needs_reply: bool,
    pub path: PathBuf,
}

impl<'a> Filed<'a> {
    fn of(message: &'a Message, path: PathBuf) -> Self {
        let Message { id, from, team, needs_reply, .. } = message;
        Self { id: *id, from: from.as_str(), team, needs_reply: *needs_reply, path }
    }
}

pub type Listener = Box<dyn Fn(News) + Send + Sync>;
