//! What agents did: their transcripts, their usage, briefings on their work, and snapshots of their
//! edits. All of it stays on this machine, apart from counts and the names of changed files.

pub(crate) mod briefing;
mod calls;
pub mod conversations;
mod entries;
mod restoring;
mod rows;
pub(crate) mod turns;
mod usage;
mod watcher;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::client::transcript::paths_in;
use crate::git::snapshots;
use crate::home::Home;
use crate::link::Hub;
use crate::seats::Seats;
use crate::sys::files::remove_all;
use crate::util::keyed_lock::KeyedLock;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Follows this machine's windows, and runs the operations that read what agents did.
pub(crate) struct Activity {
    hub: Hub,
    seats: Arc<Seats>,
    home: Home,
    /// Keeps the moments of one checkout in order.
    checkouts: KeyedLock<std::path::PathBuf>,
    counter: usage::Counter,
}

impl Activity {
    pub fn new(hub: Hub, seats: Arc<Seats>) -> Self {
        let home = seats.shared.home.clone();
        Self { hub, seats, home, checkouts: Default::default(), counter: Default::default() }
    }
}

/// Deletes the records, briefings and snapshots that have not been used for long.
fn delete_old(home: &Home, now: SystemTime) {
    let max_ages = [
        (conversations::folder(home), 90 * DAY),
        (briefing::folder(home), 30 * DAY),
        (snapshots::folder(home), snapshots::MAX_AGE),
    ];
    for (folder, max_age) in max_ages {
        for path in paths_in(folder) {
            let changed = path.metadata().and_then(|it| it.modified());
            if changed.is_ok_and(|at| at + max_age < now)
                && let Err(error) = remove_all(&path)
            {
                tracing::warn!(%error, "an old file was not deleted");
            }
        }
    }
}
