//! The file in which each Claude Code process says what it is doing.
//!
//! It is the only sign of an open dialog, and of a turn ended by Esc, for which no hook fires. It
//! is not a documented interface, so everything still works, less precisely, without it.

use std::path::Path;

use crewline_protocol::ops::Presence;
use serde::Deserialize;

use crate::sys::process::Process;

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SessionFile {
    pub session_id: String,
    pub started_at: i64,
    /// When the process started, in the operating system's format. Clock changes do not affect it.
    pub proc_start: serde_json::Value,
    status: String,
    pub status_updated_at: i64,
}

pub fn read(config_dir: &Path, process: Process) -> Option<SessionFile> {
    let bytes = std::fs::read(config_dir.join(format!("sessions/{}.json", process.pid))).ok()?;
    serde_json::from_slice(&bytes).ok().filter(|file: &SessionFile| !file.session_id.is_empty())
}

impl SessionFile {
    pub fn presence(&self) -> Option<Presence> {
        match self.status.as_str() {
            // `shell` is idle with a command running in the background.
            "idle" | "shell" => Some(Presence::Idle),
            "busy" => Some(Presence::Busy),
            "waiting" => Some(Presence::Waiting),
            _ => None,
        }
    }
}
