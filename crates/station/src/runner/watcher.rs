//! A watcher's turn, which writes each message to a file and runs no model.

use std::fs::File;
use std::path::Path;

use crewline_protocol::ops::Turn;
use crewline_protocol::{Error, Result};

use super::{EventHandler, RunnerEvent, SavedMessage};
use crate::sys::files;

/// Writes each message to `inbox`, and returns once the files are synced. The program that reads
/// the files deletes them.
pub fn save_messages(turn: &Turn, inbox: &Path, emit: &EventHandler) -> Result<()> {
    for message in &turn.messages {
        let path = inbox.join(format!("{}.json", message.id));
        files::save(&path, message)?;
        let synced = File::open(inbox).and_then(|dir| dir.sync_all());
        synced.map_err(|cause| Error::file("write", inbox, cause))?;
        emit(RunnerEvent::Message { message: SavedMessage::of(message, path) });
    }
    Ok(())
}
