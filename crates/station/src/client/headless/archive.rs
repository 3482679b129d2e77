//! Keeping an agent's conversation apart from the user's between turns.
//!
//! A client's `--continue` opens its latest conversation, with the user's full rights.

use std::path::Path;

use crewline_protocol::{Error, Result};

use crate::sys::files::make_private;

/// Moves a conversation's file or folder into `folder`, unless it is there already.
pub fn move_into(path: &Path, folder: &Path) -> Result<()> {
    make_private(folder)?;
    let moved = std::fs::rename(path, folder.join(path.file_name().unwrap_or_default()));
    moved.map_err(|cause| Error::file("move", path, cause))
}

/// Whether a conversation's id is safe to use as a file's name. An id can come from a hub.
pub fn is_plain_id(id: &str) -> bool {
    !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}
