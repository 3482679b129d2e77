//! A watcher's turn: each message to a file, with no model.

use std::fs::File;
use std::path::Path;

use crewline_protocol::ops::Turn;
use crewline_protocol::{Error, Result};

use super::{Filed, Listener, News};
use crate::files;

/// Returns once the files are on disk. Their consumer deletes them.
pub fn file(turn: &Turn, inbox: &Path, tell: &Listener) -> Result<()> {
    for message in &turn.messages {
        let path = inbox.join(format!("{}.json", message.id));
        files::save(&path, message)?;
        let synced = File::open(inbox).and_then(|dir| dir.sync_all());
        synced.map_err(|cause| Error::file("write", inbox, cause))?;
        tell(News::Message { message: Filed::of(message, path) });
    }
    Ok(())
}
