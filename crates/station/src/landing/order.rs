//! An order's file: what its landings may run, where, and with whose variables.
//!
//! None of this comes from the hub, so no hub can choose a command or a repository.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crewline_protocol::ops::{OrderKind, PartyState};
use crewline_protocol::{ClientId, Name, Result};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::client::headless::Inherited;
use crate::git::worktree::{Target, Worktree};
use crate::seats::Requester;
use crate::sys::files;
use crate::sys::process::Vars;
use crate::util::{lock, shell_word};

/// The caller's session variables that the program which signs commits needs. None is a secret.
pub const SIGNING_VARS: [&str; 2] = ["SSH_AUTH_SOCK", "GPG_TTY"];
/// How long a client is avoided if it does not say when its limit resets.
const UNKNOWN_LIMIT: SignedDuration = SignedDuration::from_hours(1);

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub id: String,
    pub kind: OrderKind,
    pub team: Name,
    /// The caller's folder. A worker starts in the same subfolder.
    pub cwd: PathBuf,
    pub caller: Caller,
    /// Where each landing's work is and goes. For `work`, every task has the first one's target.
    pub places: Vec<Place>,
    pub rules: Rules,
    pub inherited: Mutex<Inherited>,
    pub signing_vars: Vars,
    /// The worktree of each landing of `work` that is being cleaned up, by its position.
    pub cleaning: Mutex<Vec<(usize, Worktree)>>,
    /// The clients that have hit a usage limit during this order, and when each is tried again.
    #[serde(skip)]
    pub limited: Mutex<Vec<(ClientId, Timestamp)>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Caller {
    Owner,
    /// An agent whose client has asked its user whether it may make the call.
    Window,
    /// A headless turn, whose client asks nobody about Crewline's tools.
    Turn,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Place {
    /// The author's checkout, unless a worker is still to be started.
    pub worktree: Option<Worktree>,
    pub target: Target,
    /// The target's commit when the order was given. What lands after it is not the owner's own code.
    pub start: String,
}

#[derive(Serialize, Deserialize)]
pub struct Rules {
    pub check: Check,
    /// `None` if the owner has waived the review.
    pub reviewer: Option<Reviewer>,
    /// The clients that the owner has named.
    pub clients: Vec<ClientId>,
    pub rounds: usize,
    pub jobs: usize,
    pub lands: bool,
    pub keeps_worktree: bool,
    /// An agent has chosen the reviewer, so the verdict lands nothing.
    pub is_advisory: bool,
    /// The target, if the caller named it.
    pub into: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Projects,
    Command(String),
    Waived,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reviewer {
    /// A new agent of another of the order's clients, or else of the author's.
    Other,
    /// A new agent of this client.
    Client(ClientId),
    Agent(Name),
}

impl Rules {
    /// The command that lands the work of `name` where this order would.
    pub fn land_command(&self, name: impl Display) -> String {
        format!("`crewline land {name}{}`", self.target_flag())
    }

    /// The flags with which `work` goes on as this order would.
    pub fn work_flags(&self) -> String {
        self.target_flag() + if self.lands { "" } else { " --no-land" }
    }

    fn target_flag(&self) -> String {
        self.into
            .as_ref()
            .map(|branch| format!(" --into {}", shell_word(branch)))
            .unwrap_or_default()
    }
}

impl Order {
    pub fn load(path: &Path) -> Result<Option<Self>> {
        if path.extension().is_some_and(|it| it == "json") { files::load(path) } else { Ok(None) }
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        files::make_private(folder)?;
        files::save(&self.path_in(folder), self)
    }

    pub fn delete(&self, folder: &Path) -> Result<()> {
        files::remove_all(&self.path_in(folder))
    }

    fn path_in(&self, folder: &Path) -> PathBuf {
        folder.join(format!("{}.json", self.id))
    }

    pub fn place(&self, position: usize) -> Option<&Place> {
        self.places.get(if self.kind == OrderKind::Work { 0 } else { position })
    }

    pub fn note_limit(&self, client: ClientId, party: &PartyState) {
        let until = party.limited_until.unwrap_or_else(|| Timestamp::now() + UNKNOWN_LIMIT);
        lock(&self.limited).push((client, until));
    }

    /// The order's clients that are not at a usage limit, starting at `position` and wrapping round.
    pub fn usable_clients(&self, position: usize) -> Vec<ClientId> {
        let (clients, limited) = (&self.rules.clients, lock(&self.limited));
        let in_turn = clients.iter().cycle().skip(position).take(clients.len());
        in_turn
            .filter(|client| !limited.iter().any(|it| it.0 == **client && it.1 > Timestamp::now()))
            .copied()
            .collect()
    }

    /// The caller's variables, as far as they are still known.
    pub fn vars(&self) -> Vars {
        lock(&self.inherited).all().into_iter().chain(self.signing_vars.clone()).collect()
    }

    /// The owner, in the order's team and the folder `cwd`. Landings call the hub as this.
    pub fn requester(&self, cwd: &Path) -> Requester {
        Requester::owner_in(&self.team, cwd)
    }
}
