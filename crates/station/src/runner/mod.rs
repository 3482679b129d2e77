//! The runner: one agent's headless turns, under the daemon or in the foreground.
//!
//! The hub decides when a turn starts and what its ending means. The runner starts the client,
//! reads its output, ends its processes, and stores the results until the hub has received them.

mod activity;
mod approvals;
pub(crate) mod confinement;
mod execute;
mod inheritance;
mod launch;
mod lease;
mod outbox;
#[cfg(test)]
mod output_properties;
pub mod preparing;
mod probe;
mod prompt;
mod run;
mod state;
mod turn;
mod watcher;

use std::path::PathBuf;

use crewline_protocol::envelope::{Grant, dropped};
use crewline_protocol::ops::{Message, PermissionRequest, Turn, TurnEnding};
use crewline_protocol::{Error, MessageId, Name, Result};
use serde::Serialize;

pub use self::confinement::check_confinable;
pub use self::launch::{check, check_window};
pub use self::lease::Lease;
pub use self::probe::{
    WindowCommand, account, check_account, check_commands, check_policy, window,
};
pub use self::run::{Runner, RunnerOptions, ShutdownMode};
pub use self::state::{Identity, StateDir};
use crate::client::headless::Binding;
use crate::home::Home;

impl Binding {
    /// Fails if a turn asks for different access than this binding gives.
    fn allows(&self, turn: &Turn) -> Result<()> {
        let has_foreign = turn.messages.iter().any(|message| message.foreign);
        match turn.access {
            Grant::Confined if self.include_cross_owner == Some(true) => Ok(()),
            Grant::Confined => Err(dropped("its binding takes no foreign mail")),
            access if access != self.mode.into() => {
                Err(dropped("its access is not that of its binding"))
            }
            access if has_foreign && access != Grant::Watch => {
                Err(dropped("it has foreign mail, and is not confined"))
            }
            _ => Ok(()),
        }
    }
}

/// How a turn's own calls reach Crewline.
#[derive(Debug, Clone)]
pub struct BridgeConfig {
    pub home: Home,
    /// The binary that a turn runs as its bridge.
    pub program: PathBuf,
    /// `CREWLINE_HUB`, for a runner that has no daemon.
    pub hub: Option<String>,
    /// `CREWLINE_CA`, for a runner that has no daemon.
    pub authority: Option<PathBuf>,
}

/// An event that a runner reports to the code that started it.
#[derive(Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum RunnerEvent<'a> {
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
    /// A dry run has been given a turn that it would have started.
    WouldStart {
        messages: Vec<MessageId>,
        access: Grant,
    },
    /// The turn has paused until its owner decides.
    ApprovalNeeded {
        #[serde(flatten)]
        request: &'a PermissionRequest,
    },
    TurnEnded {
        ending: TurnEnding,
        problem: Option<&'a str>,
    },
    /// A watcher has written a message to a file.
    Message {
        #[serde(flatten)]
        message: SavedMessage<'a>,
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
pub struct SavedMessage<'a> {
    pub id: MessageId,
    pub from: &'a str,
    pub team: &'a Name,
    pub needs_reply: bool,
    pub path: PathBuf,
}

impl<'a> SavedMessage<'a> {
    fn of(message: &'a Message, path: PathBuf) -> Self {
        let Message { id, from, team, needs_reply, .. } = message;
        Self { id: *id, from: from.as_str(), team, needs_reply: *needs_reply, path }
    }
}

pub type EventHandler = Box<dyn Fn(RunnerEvent) + Send + Sync>;
