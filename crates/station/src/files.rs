//! Reading and writing small files.

use std::fs::{self, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crewline_protocol::{Error, Result};

pub fn on_path(path: &str, program: &str) -> Option<PathBuf> {
    std::env::split_paths(path).map(|dir| dir.join(program)).find(|path| path.is_file())
}

/// The text of a file, or `None` if there is none.
pub fn read_optional(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text)),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) if cause.kind() == ErrorKind::InvalidData => {
            Err(Error::file("read", path, cause).hint("Save the file as UTF-8."))
        }
        Err(cause) => Err(Error::file("read", path, cause)),
    }
}

/// Replaces a file in one step, so that a reader or a crash never meets half of it.
///
/// A new file is private. An existing one keeps its mode and owner, and a symlink stays one.
pub fn write_private(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let target = follow_links(path);
        let old = fs::metadata(&target).ok();
        let mut file = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(Path::new(".")))?;
        file.write_all(text.as_bytes())?;
        let mode = old.as_ref().map_or(Permissions::from_mode(0o600), |old| old.permissions());
        file.as_file().set_permissions(mode)?;
        if let Some(old) = old {
            // Only root can need this, and only root can do it.
            let _ = std::os::unix::fs::fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
        }
        file.as_file().sync_all()?;
        file.persist(&target).map(drop).map_err(|failed| failed.error)
    };
    write().map_err(|cause| Error::file("write", path, cause))
}

/// Where `path` leads, even if nothing is there yet.
pub fn follow_links(path: &Path) -> PathBuf {
    let next = |path: &PathBuf| Some(path.parent()?.join(fs::read_link(path).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(40).last().unwrap_or_default()
}

/// Enough about a file to notice that it has changed.
pub type Stamp = Option<(SystemTime, u64, u64)>;

pub fn stamp(path: &Path) -> Stamp {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.modified().ok()?, metadata.len(), metadata.ino()))
}

/// Deletes a file or a folder of Crewline's own, if it is there.
pub fn remove_all(path: &Path) -> Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(cause) if cause.kind() != ErrorKind::NotFound => {
            Err(Error::file("delete", path, cause))
        }
        _ => Ok(()),
    }
}
