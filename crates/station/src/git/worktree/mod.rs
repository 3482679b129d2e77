//! A spawned agent's own checkout and branch.
//!
//! Git runs here outside the turn's sandbox, on files that the turn wrote. So Git is given its
//! directory explicitly, since a turn could redirect it by editing `.git`, and it runs no hooks.
//! Git must also not enter a nested repository, whose settings a turn could have written.

mod commit;
mod conflicts;
mod copies;
mod create;
mod dependencies;
mod diffstat;
mod filters;
mod git;
mod kept;
mod lock;
mod merged;
mod preparation;
mod queue_checkout;
mod records;
mod remove;
mod snapshot;
mod submodules;
mod target;
mod unsaved;
mod untracked;

use std::fs;
use std::path::{Path, PathBuf};

use crewline_protocol::{Result, first_words};
use serde::{Deserialize, Serialize};

pub use self::commit::CommitOutcome;
pub use self::create::{Plan, Source};
pub use self::dependencies::Merge;
pub use self::git::is_git_setting;
pub(super) use self::git::{Git, entries};
use self::lock::FolderLock;
pub use self::preparation::{Hashes, Preparation, Unchecked};
pub use self::records::{folders, folders_in};
pub use self::remove::{delete_folder, delete_leftovers, empty_trash};
pub use self::snapshot::Snapshot;
pub use self::target::{Merged, Target};
use crate::home::folder;
use crate::sys::files::without_dots;
use crate::sys::process::Vars;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Worktree {
    pub path: PathBuf,
    pub branch: String,
    /// The user's checkout, which has the settings that Git does not track.
    pub source: PathBuf,
    git_dir: PathBuf,
    /// The Git directory that all of the repository's checkouts share.
    pub common_dir: PathBuf,
    /// The commit that the branch started from.
    base: String,
    /// The branch that the worktree started from, unless `HEAD` was detached.
    #[serde(default)]
    source_branch: Option<String>,
    #[serde(default)]
    pub preparation: Preparation,
    #[serde(default)]
    pub kind: Kind,
    /// An index to use in place of the worktree's own.
    #[serde(skip)]
    scratch_index: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Crewline made it for an agent.
    #[default]
    Spawned,
    /// One of the user's own checkouts, in which an agent works. It has no record, and is never removed.
    Users,
    /// A merge queue's checkout.
    Queue,
}

/// Where Git's records place the worktree. A person can move or remove it without Crewline.
enum Registration {
    /// At `path`, though the folder may have been deleted.
    InPlace,
    Moved(PathBuf),
    /// Git has forgotten it, or the repository is gone.
    Missing,
}

impl Worktree {
    /// Returns the value of `CREWLINE_RUN` in the processes that create and prepare the worktree.
    pub fn mark(&self) -> String {
        mark_of(&self.path)
    }

    fn registration(&self) -> Registration {
        match checkout_of(&self.git_dir) {
            Some(path) if is_same(&path, &self.path) => Registration::InPlace,
            Some(path) => Registration::Moved(path),
            None => Registration::Missing,
        }
    }

    fn operation_in_progress(&self) -> Option<&'static str> {
        operation_in(&self.git_dir)
    }

    /// The branch's commit, unless the branch has been deleted.
    pub async fn tip(&self, vars: &Vars) -> Result<Option<String>> {
        self.repository(vars).find(&["rev-parse", "--verify", "--quiet", &self.reference()]).await
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }

    /// Git in the worktree's folder.
    fn git<'a>(&'a self, vars: &'a Vars) -> Git<'a> {
        Git::in_checkout(&self.path, &self.git_dir, vars).with_index(self.scratch_index.as_deref())
    }

    /// Git on the worktree's own `HEAD`, index and refs. This works even if the folder is gone.
    fn metadata<'a>(&'a self, vars: &'a Vars) -> Git<'a> {
        Git::in_git_dir(&self.git_dir, vars)
    }

    fn repository<'a>(&'a self, vars: &'a Vars) -> Git<'a> {
        Git::in_git_dir(&self.common_dir, vars)
    }
}

/// Names the Git operation that is in progress in a checkout, such as "a merge".
fn operation_in(git_dir: &Path) -> Option<&'static str> {
    const MARKERS: [(&str, &str); 7] = [
        ("rebase-merge", "a rebase"),
        ("rebase-apply", "a rebase"),
        ("CHERRY_PICK_HEAD", "a cherry-pick"),
        ("REVERT_HEAD", "a revert"),
        ("sequencer", "a cherry-pick or revert"),
        ("BISECT_LOG", "a bisection"),
        ("MERGE_HEAD", MERGE),
    ];
    MARKERS.iter().find(|(file, _)| git_dir.join(file).exists()).map(|marker| marker.1)
}

fn mark_of(path: &Path) -> String {
    format!("worktree:{}", path.display())
}

const MERGE: &str = "a merge";

/// The Git directory and the folder of each linked worktree of a repository.
fn linked_worktrees(common_dir: &Path) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    let entries = fs::read_dir(common_dir.join("worktrees")).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.path(), checkout_of(&entry.path())?)))
}

/// The folder that a linked worktree's Git directory names. It may not exist.
fn checkout_of(git_dir: &Path) -> Option<PathBuf> {
    let pointer = git_dir.join(fs::read_to_string(git_dir.join("gitdir")).ok()?.trim_end());
    Some(without_dots(pointer.parent()?))
}

fn is_same(one: &Path, other: &Path) -> bool {
    one == other || folder::resolved(one) == folder::resolved(other)
}

/// Formats the first few paths for a message. They are quoted and shortened, because an agent chose
/// them and they appear in Crewline's own text.
pub fn quote_paths(paths: &[impl AsRef<Path>]) -> String {
    const MAX_PATHS: usize = 5;
    const MAX_PATH_CHARS: usize = 60;
    let quote = |path: &Path| format!("{:?}", first_words(&path.to_string_lossy(), MAX_PATH_CHARS));
    let shown: Vec<_> = paths.iter().take(MAX_PATHS).map(|path| quote(path.as_ref())).collect();
    match paths.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
