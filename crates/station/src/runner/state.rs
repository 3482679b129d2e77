//! A runner's private, locked state folder, which holds its identity and its unsent calls.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use crewline_protocol::ops::Mode;
use crewline_protocol::{Code, Error, Result};
use serde::{Deserialize, Serialize};

use crate::home::Home;
use crate::sys::files::{load, make_private, save};

const STATE_FILE: &str = "state.json";
const LOCK: &str = "lock";

/// The runner that a state folder belongs to. The folder is never used for another runner.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// The hub's address, or `local`. For a listener's runner, this is the device's id.
    pub hub: String,
    pub team: String,
    pub name: String,
    pub mode: Mode,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    #[serde(flatten)]
    identity: Identity,
    holder: String,
}

pub struct StateDir {
    dir: PathBuf,
    /// A random id by which the hub recognizes this runner after a restart.
    pub(super) holder: String,
    /// The folder's lock, which the kernel releases when the process exits.
    _lock: File,
}

impl Identity {
    pub fn default_dir(&self, home: &Home) -> PathBuf {
        let plain = |text: &str| text.replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
        let name = format!("{}.{}", plain(&self.name), self.mode);
        home.runs().join(plain(&self.hub)).join(plain(&self.team)).join(name)
    }
}

impl StateDir {
    pub fn open(dir: &Path, identity: Identity) -> Result<Self> {
        let dir = std::path::absolute(dir).map_err(|cause| Error::file("find", dir, cause))?;
        let (shown, path) = (dir.display(), dir.join(STATE_FILE));
        let mut entries = fs::read_dir(&dir).into_iter().flatten().flatten();
        if !path.exists() && entries.any(|entry| entry.file_name() != LOCK) {
            let cause = format!("{shown} holds files that do not belong to a runner");
            return Err(
                Error::new(Code::StateMismatch, cause).hint("Give --state a new or empty folder.")
            );
        }
        make_private(&dir)?;
        let lock =
            File::create(dir.join(LOCK)).map_err(|cause| Error::file("lock", &dir, cause))?;
        lock.try_lock().map_err(|cause| match cause {
            TryLockError::WouldBlock => {
                Error::new(Code::StateInUse, format!("another runner is using {shown}"))
            }
            TryLockError::Error(cause) => Error::file("lock", &dir, cause),
        })?;
        let holder = match load::<Saved>(&path)? {
            Some(saved) if saved.identity == identity => saved.holder,
            Some(Saved { identity: Identity { hub, team, name, mode }, .. }) => {
                let cause = format!("{shown} belongs to {team}/{name}, {mode}, on the hub {hub}");
                return Err(Error::new(Code::StateMismatch, cause));
            }
            None => {
                let holder = format!("{:032x}", fastrand::u128(..));
                save(&path, &Saved { identity, holder: holder.clone() })?;
                holder
            }
        };
        Ok(Self { dir, holder, _lock: lock })
    }

    pub(super) fn dir(&self) -> &Path {
        &self.dir
    }

    /// Creates a private subfolder, and returns its path.
    pub(super) fn folder(&self, name: &str) -> Result<PathBuf> {
        let dir = self.dir.join(name);
        make_private(&dir).map(|()| dir)
    }

    /// Stores a call in a queue on disk. [`StateDir::queued`] lists the calls in order of `name`.
    pub(super) fn enqueue(&self, queue: &str, name: &str, call: &impl Serialize) -> Result<()> {
        save(&self.folder(queue)?.join(format!("{name}.json")), call)
    }

    pub(super) fn queued(&self, queue: &str) -> Vec<PathBuf> {
        Self::queued_in(&self.dir, queue)
    }

    pub(super) fn queued_in(dir: &Path, queue: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(dir.join(queue)).into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|it| it == "json"));
        paths.sort();
        paths
    }
}
