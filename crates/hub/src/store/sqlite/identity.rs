//! Detects that the database's files were deleted, replaced, overwritten or emptied while they were open.
//!
//! SQLite keeps writing to such a file, and the next daemon would find none of those writes.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::SystemTime;

use crewline_protocol::{Code, Error, Result};

use crate::lock;

/// The database and its write-ahead log, as they were when they were opened.
#[derive(Default)]
pub struct OpenFiles {
    files: Vec<OpenFile>,
    loss: OnceLock<Loss>,
    /// When the database and its log were last modified, for as long as the writer is idle.
    idle_times: Mutex<Option<[SystemTime; 2]>>,
}

struct OpenFile {
    path: PathBuf,
    /// The file's device and inode.
    id: (u64, u64),
    /// A checkpoint can empty the log, but nothing empties the database.
    may_be_empty: bool,
}

struct Loss {
    error: Error,
    was_emptied: bool,
}

impl OpenFiles {
    pub fn of(database: &Path) -> Result<Self> {
        let failed = |cause| Error::file("read", database, cause);
        // SQLite keeps the log beside the file that a symlink leads to.
        let mut log = database.canonicalize().map_err(failed)?.into_os_string();
        log.push("-wal");
        let open = |path: PathBuf, may_be_empty| {
            let id = path.metadata().map(|it| (it.dev(), it.ino())).map_err(failed)?;
            Ok::<_, Error>(OpenFile { path, id, may_be_empty })
        };
        let files = vec![open(database.to_owned(), false)?, open(log.into(), true)?];
        Ok(Self { files, ..Self::default() })
    }

    /// Fails once a file has been lost, and from then on.
    pub fn check(&self) -> Result<()> {
        self.loss().map_or(Ok(()), |loss| Err(loss.error.clone()))
    }

    /// Notes that the log has been checkpointed in full, so that nothing of ours changes the files.
    pub fn start_idling(&self) {
        *lock(&self.idle_times) = self.modified_times();
    }

    /// Checks the files before a write, which will change them.
    pub fn stop_idling(&self) -> Result<()> {
        let checked = self.check();
        *lock(&self.idle_times) = None;
        checked
    }

    fn modified_times(&self) -> Option<[SystemTime; 2]> {
        let time = |index| {
            self.files.get(index).and_then(|it: &OpenFile| it.path.metadata().ok()?.modified().ok())
        };
        Some([time(0)?, time(1)?])
    }

    /// Detects a copy over the database, which keeps its inode. Another SQLite program would have
    /// changed the log too.
    fn overwrite(&self) -> Option<Loss> {
        let idle_times = lock(&self.idle_times);
        let ([database, log], [database_now, log_now]) = ((*idle_times)?, self.modified_times()?);
        (database != database_now && log == log_now)
            .then(|| self.files[0].lost("overwritten", false))
    }

    /// Whether the database file was emptied. A checkpoint into it would leave a corrupt database.
    pub fn was_emptied(&self) -> bool {
        self.loss().is_some_and(|loss| loss.was_emptied)
    }

    fn loss(&self) -> Option<&Loss> {
        self.loss.get().or_else(|| {
            let found = self.files.iter().find_map(OpenFile::loss).or_else(|| self.overwrite())?;
            Some(self.loss.get_or_init(|| found))
        })
    }
}

impl OpenFile {
    fn loss(&self) -> Option<Loss> {
        let (fate, was_emptied) = match self.path.metadata() {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
                ("deleted or moved", false)
            }
            Ok(now) if (now.dev(), now.ino()) != self.id => ("replaced", false),
            Ok(now) if now.len() == 0 && !self.may_be_empty => ("emptied", true),
            _ => return None,
        };
        Some(self.lost(fate, was_emptied))
    }

    fn lost(&self, fate: &str, was_emptied: bool) -> Loss {
        let cause = format!("{} was {fate} while the daemon was using it", self.path.display());
        let error = Error::new(Code::StorageFailed, cause).hint(
            "Nothing is accepted until the daemon restarts. Run `crewline daemon stop`. If the \
             database is gone, `crewline import FILE` then restores a backup.",
        );
        Loss { error, was_emptied }
    }
}
