//! A record of each conversation that has run on this machine, which says where to find it.
//!
//! Only a conversation that has a record is read, so no hub can name another.

use std::path::PathBuf;

use crewline_protocol::{ClientId, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::process::Command;

use super::usage::Progress;
use crate::client::transcript::paths_in;
use crate::clients;
use crate::home::Home;
use crate::sys::files;
use crate::sys::process::Vars;

/// A client, and its id for a conversation.
pub type Key = (ClientId, String);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub client: ClientId,
    pub id: String,
    pub cwd: PathBuf,
    /// The variables that locate the client and its files. None is a secret.
    pub vars: Vars,
    pub(super) usage: Progress,
}

pub(super) fn folder(home: &Home) -> PathBuf {
    home.activity().join("conversations")
}

fn path_of(home: &Home, (client, id): &Key) -> PathBuf {
    folder(home).join(format!("{:.32x}.json", Sha256::digest(format!("{client} {id}"))))
}

impl Conversation {
    /// Returns `None` if Crewline cannot read this client's conversations.
    pub(super) fn new((client, id): Key, cwd: PathBuf, all: &Vars) -> Option<Self> {
        // The id becomes part of a path, and an argument.
        let is_plain = id.starts_with(|c: char| c.is_ascii_alphanumeric())
            && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let format = clients::transcript_format(client).filter(|_| is_plain)?;
        let mut vars = all.clone();
        vars.retain(|name, _| {
            ["HOME", "PATH"].iter().chain(format.location_vars).any(|it| it == name)
        });
        Some(Self { client, id, cwd, vars, usage: Progress::default() })
    }

    pub fn load(home: &Home, key: &Key) -> Result<Option<Self>> {
        files::load(&path_of(home, key))
    }

    pub(super) fn all(home: &Home) -> impl Iterator<Item = Self> {
        paths_in(folder(home)).filter_map(|path| files::load(&path).ok()?)
    }

    pub(super) fn key(&self) -> Key {
        (self.client, self.id.clone())
    }

    /// Saves this record. `change` is given the usage progress that is stored now, which a runner in
    /// another process may have changed.
    pub(super) fn save(mut self, home: &Home, change: impl FnOnce(&mut Progress)) -> Result<Self> {
        let stored = Self::load(home, &self.key()).ok().flatten();
        self.usage = stored.as_ref().map(|it| it.usage.clone()).unwrap_or_default();
        change(&mut self.usage);
        if stored.as_ref() != Some(&self) {
            files::make_private(&folder(home))?;
            files::save(&path_of(home, &self.key()), &self)?;
        }
        Ok(self)
    }

    /// Makes `command` resume it in a window, whatever settings folder the caller's variables name.
    pub fn resume_in(&self, command: &mut Command) {
        let Some(format) = clients::transcript_format(self.client) else { return };
        command.args([format.resume_arg, &self.id]);
        for name in format.location_vars {
            match self.vars.get(*name) {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }
}

/// Records a headless turn's conversation. `since_ms` is when the turn started.
pub(crate) fn note_headless(home: &Home, key: Key, cwd: PathBuf, vars: &Vars, since_ms: i64) {
    let Some(conversation) = Conversation::new(key, cwd, vars) else { return };
    if let Err(error) = conversation.save(home, |usage| usage.leave_to_runner(since_ms)) {
        tracing::warn!(%error, "a conversation was not recorded");
    }
}
