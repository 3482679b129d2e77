//! Records for `doctor`: when each part of a client last worked, and whether alerts are shown.
//!
//! A sign is the modification time of an empty file in the home, so it needs no synced write.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::SystemTime;

use crewline_protocol::ClientId;

use super::Home;

const FAILED_ALERT: &str = "failed-alert";

crewline_protocol::words! {
    pub enum Sign {
        Window = "window",
        Tool = "tool",
        Wake = "wake",
        Hook = "hook",
        /// A window was in a turn, but none of its hooks had called.
        NoHook = "no-hook",
    }
}

#[derive(Debug, Clone)]
pub struct Signs(PathBuf);

impl Signs {
    pub fn of(home: &Home) -> Self {
        Self(home.seen())
    }

    fn file(&self, client: ClientId, sign: Sign) -> PathBuf {
        self.0.join(format!("{client}-{sign}"))
    }

    /// Records that `sign` was seen now. Errors are ignored, since `doctor` then only reports less.
    pub fn note(&self, client: ClientId, sign: Sign) {
        let open = || File::options().append(true).create(true).open(self.file(client, sign));
        let file = open().or_else(|_| fs::create_dir(&self.0).and_then(|()| open()));
        let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
    }

    pub fn last(&self, client: ClientId, sign: Sign) -> Option<SystemTime> {
        fs::metadata(self.file(client, sign)).and_then(|file| file.modified()).ok()
    }

    /// Records why the latest alert was not shown, or clears the record if it was.
    pub fn note_alert(&self, failure: Option<&str>) {
        let file = self.0.join(FAILED_ALERT);
        let _ = match failure {
            Some(cause) => fs::create_dir_all(&self.0).and_then(|()| fs::write(file, cause)),
            None => fs::remove_file(file),
        };
    }

    pub fn failed_alert(&self) -> Option<String> {
        fs::read_to_string(self.0.join(FAILED_ALERT)).ok()
    }

    /// Clears a client's signs. Evidence about old entries says nothing about newly installed ones.
    pub fn forget(&self, client: ClientId) {
        Sign::ALL.iter().for_each(|sign| drop(fs::remove_file(self.file(client, *sign))));
        let _ = fs::remove_dir(&self.0);
    }
}
