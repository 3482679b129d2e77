//! A runner's private, locked folder: whose it is, and what the hub has yet to hear.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use crewline_protocol::ops::Mode;
use crewline_protocol::{Code, Error, Result};
use serde::{Deserialize, Serialize};

use crate::home::Home;
use crate::sys::files::{load, make_private, save};

const STATE_FILE: &str = "state.json";
const LOCK: &str = "lock";

/// What a folder is for. It is never used for another.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// Its address, or `local`. For a listener's runner it is the device's id.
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
    /// By this the hub knows a runner that has been started again.
    pub(super) holder: String,
    /// The kernel frees it when its process dies.
    _lock: File,
}

impl Identity {
    pub fn usual_dir(&self, home: &Home) -> PathBuf {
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
            let cause = format!("{shown} holds files that are no runner's");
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
                let cause = format!("{shown} is that of {team}/{name}, {mode}, on the hub {hub}");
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

    /// A private folder within this one.
    pub(super) fn folder(&self, name: &str) -> Result<PathBuf> {
        let dir = self.dir.join(name);
        make_private(&dir).map(|()| dir)
    }

    /// Keeps a call until [`StateDir::kept`] has been dealt with. `name` decides the order.
    pub(super) fn keep(&self, queue: &str, name: &str, call: &impl Serialize) -> Result<()> {
        save(&self.folder(queue)?.join(format!("{name}.json")), call)
    }

    pub(super) fn kept(&self, queue: &str) -> Vec<PathBuf> {
        Self::kept_in(&self.dir, queue)
    }

    pub(super) fn kept_in(dir: &Path, queue: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(dir.join(queue)).into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|it| it == "json"));
        paths.sort();
        paths
    }
}
