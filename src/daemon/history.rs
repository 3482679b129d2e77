//! The port and database that earlier daemons of this home used, so that the next can detect
//! changes.

use std::path::{Path, PathBuf};

use crewline_protocol::ops::to_json;
use crewline_protocol::{Code, Error, Result};
use crewline_station::home::Home;
use crewline_station::sys::files::{read_json, write_private};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// The free port that was last picked, because the configured one was taken or is 0.
    pub picked_port: Option<u16>,
    /// The SQLite file that was last served.
    database: Option<PathBuf>,
    /// When that file was found to be missing and was recreated.
    pub database_lost_at: Option<Timestamp>,
}

impl History {
    /// Loads the history. A damaged file is treated as missing, because it must not stop a daemon
    /// from starting.
    pub fn load(home: &Home) -> Self {
        read_json(&home.history(), "").ok().flatten().unwrap_or_default()
    }

    pub fn save(&self, home: &Home) -> Result<()> {
        match Self::load(home) == *self {
            true => Ok(()),
            false => write_private(&home.history(), &format!("{}\n", to_json(self))),
        }
    }

    /// Checks the database file before it is opened. Refuses a file that was served before and is
    /// now empty: only damage causes that, and opening it would delete its write-ahead log. A
    /// missing file is only recorded, because deleting it is how a user starts afresh.
    pub(super) fn check_database(&mut self, path: &Path) -> Result<()> {
        if self.database.replace(path.to_owned()).as_deref() != Some(path) {
            self.database_lost_at = None;
        } else if !path.exists() {
            tracing::warn!(path = %path.display(), "the database is missing, so a new one is made");
            self.database_lost_at = Some(Timestamp::now());
        } else if path.metadata().is_ok_and(|file| file.len() == 0) {
            let cause = format!("{} has been emptied since the daemon last ran", path.display());
            return Err(Error::new(Code::NotADatabase, cause).hint(
                "Delete it, with its -wal and -shm, to start with an empty hub. Then `crewline \
                 import FILE` restores a backup.",
            ));
        }
        Ok(())
    }

    /// Returns a description and a remedy, if the database was found missing at or after `time`.
    pub fn loss_since(&self, time: Timestamp) -> Option<(String, &'static str)> {
        let (path, at) = self.database.as_ref().zip(self.database_lost_at)?;
        let when = crate::output::local_time(at);
        let cause = format!("{} was missing at {when}, so the hub started empty", path.display());
        let remedy = "If you deleted it on purpose, do nothing. To restore a backup, run `crewline \
                      daemon stop`, move that file away with its -wal and -shm, and run `crewline \
                      import FILE`.";
        (at >= time).then_some((cause, remedy))
    }
}
