//! Detects that the database's files were deleted, replaced or emptied while they were open.
//!
//! SQLite keeps writing to such a file, and the next daemon would find none of those writes.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crewline_protocol::{Code, Error, Result};

/// The database and its write-ahead log, as they were when they were opened.
#[derive(Default)]
pub struct OpenFiles {
    files: Vec<OpenFile>,
    loss: OnceLock<Loss>,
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
        Ok(Self { files, loss: OnceLock::new() })
    }

    /// Fails once a file has been lost, and from then on.
    pub fn check(&self) -> Result<()> {
        self.loss().map_or(Ok(()), |loss| Err(loss.error.clone()))
    }

    /// Whether the database file was emptied. A checkpoint into it would leave a corrupt database.
    pub fn was_emptied(&self) -> bool {
        self.loss().is_some_and(|loss| loss.was_emptied)
    }

    fn loss(&self) -> Option<&Loss> {
        self.loss.get().or_else(|| {
            let found = self.files.iter().find_map(OpenFile::loss)?;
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
        let cause = format!("{} was {fate} while the daemon was using it", self.path.display());
        let error = Error::new(Code::StorageFailed, cause).hint(
            "Nothing is accepted until the daemon restarts. Run `crewline daemon stop`. If the \
             database is gone, `crewline import FILE` then restores a backup.",
        );
        Some(Loss { error, was_emptied })
    }
}
