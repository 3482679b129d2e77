//! Locks on Git's folders. They also work between runners in different processes.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use crewline_protocol::{Error, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// An exclusive lock on a folder, released on drop.
///
/// A repository's lock is held only to add or remove a worktree or a branch, which is quick. It is
/// never held while files are checked out, checked or deleted.
pub struct FolderLock {
    _folder: File,
}

impl FolderLock {
    pub async fn take(path: &Path) -> Result<Self> {
        let folder = File::open(path).map_err(|cause| Error::file("lock", path, cause))?;
        while let Err(TryLockError::WouldBlock) = folder.try_lock() {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        // On a file system that cannot lock a folder, Git's own locks still guard its files.
        Ok(Self { _folder: folder })
    }
}
