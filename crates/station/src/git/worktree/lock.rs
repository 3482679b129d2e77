//! Locks on Git's folders, which hold between runners in different processes too.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use crewline_protocol::{Error, Result};

const POLL: Duration = Duration::from_millis(20);

/// Held until it is dropped.
///
/// A repository's is held only while a worktree or a branch is added or removed, which is quick,
/// and never while files are checked out, checked or deleted.
pub struct FolderLock {
    _folder: File,
}

impl FolderLock {
    pub async fn take(path: &Path) -> Result<Self> {
        let folder = File::open(path).map_err(|cause| Error::file("lock", path, cause))?;
        while let Err(TryLockError::WouldBlock) = folder.try_lock() {
            tokio::time::sleep(POLL).await;
        }
        // On a file system that cannot lock a folder, Git's own locks still guard its files.
        Ok(Self { _folder: folder })
    }
}
