//! Deleting a worktree and its branch, in steps that can be interrupted and run again.
//!
//! Nothing here checks what would be lost. [`unsaved`](super::unsaved) does that first.

use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crewline_protocol::{Error, Result};

use super::records::{entries, folder_of_record};
use super::{FolderLock, Registration, Worktree};
use crate::home::Home;
use crate::sys::files;
use crate::sys::process::Vars;

/// The name prefix of a folder in `worktrees/` that is being deleted.
const TRASH_PREFIX: &str = ".deleting-";
/// How long a caller waits for the files to be deleted. Deletion then continues in the background.
const DELETE_TIMEOUT: Duration = Duration::from_secs(5);

impl Worktree {
    /// Deletes the worktree whatever it contains, and returns a sentence that says what was done.
    ///
    /// It never deletes a checkout that has been moved, or a branch that is checked out elsewhere.
    pub async fn remove(&self, vars: &Vars) -> Result<String> {
        // `git worktree remove` is not used, because it fails if a turn has changed `.git`.
        let registration = self.registration();
        let trash = self.move_to_trash()?;
        let deleting = trash.map(delete_in_background);
        // The repository may be gone.
        let repository_lock = FolderLock::take(&self.common_dir).await.ok();
        if !matches!(registration, Registration::Moved(_)) && self.git_dir.is_dir() {
            // Delete `gitdir` first: without it Git forgets the worktree, whatever else is left.
            files::remove_all(&self.git_dir.join("gitdir"))?;
            files::remove_all(&self.git_dir)?;
        }
        let branch_checkout = self.delete_branch(vars).await?;
        self.delete_record()?;
        drop(repository_lock);
        if let Some(deleting) = deleting
            && let Ok(Ok(deleted)) = tokio::time::timeout(DELETE_TIMEOUT, deleting).await
        {
            deleted?;
        }
        // This fails while other worktrees remain. Git recreates the folders for a new worktree.
        let _ = self.path.ancestors().skip(1).take(2).try_for_each(fs::remove_dir);

        let (path, branch) = (self.path.display(), &self.branch);
        let branch_outcome = match &branch_checkout {
            Some(dir) => format!("The branch {branch} is kept, since it is checked out in {dir}."),
            None if !self.common_dir.exists() => {
                let repository = self.common_dir.display();
                format!("The branch {branch} was not deleted, since {repository} is missing.")
            }
            None => format!("The branch {branch} is gone."),
        };
        Ok(match (registration, branch_checkout) {
            (Registration::Moved(to), _) => {
                format!(
                    "Its worktree was moved to {}, and is left as it is. {branch_outcome}",
                    to.display()
                )
            }
            (_, None) if self.common_dir.exists() => {
                format!("Its worktree {path} and the branch {branch} are gone.")
            }
            _ => format!("Its worktree {path} is gone. {branch_outcome}"),
        })
    }

    /// Renames the folder for deletion. A half-deleted folder would look like uncommitted
    /// deletions.
    fn move_to_trash(&self) -> Result<Option<PathBuf>> {
        let root = self.path.ancestors().nth(2).unwrap_or(&self.path);
        let trash = root.join(format!("{TRASH_PREFIX}{:016x}", fastrand::u64(..)));
        match fs::rename(&self.path, &trash) {
            Ok(()) => Ok(Some(trash)),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Error::file("delete", &self.path, cause)),
        }
    }

    /// Deletes the branch. If it is checked out elsewhere, keeps it and returns that checkout.
    async fn delete_branch(&self, vars: &Vars) -> Result<Option<String>> {
        if !self.common_dir.exists() || self.tip(vars).await?.is_none() {
            return Ok(None);
        }
        let git = self.repository(vars);
        let user =
            git.text(&["for-each-ref", "--format=%(worktreepath)", &self.reference()]).await?;
        if !user.is_empty() {
            return Ok(Some(user));
        }
        git.text(&["branch", "--quiet", "-D", &self.branch]).await.map(|_| None)
    }
}

/// Finishes the deletions that the last daemon began.
pub fn empty_trash(home: &Home) {
    trash(home).for_each(|dir| drop(delete_in_background(dir)));
}

/// Deletes what is left of worktrees that are gone, and each folder that is then empty.
pub fn delete_leftovers(home: &Home) -> Result<()> {
    trash(home).try_for_each(|dir| files::remove_all(&dir))?;
    for team_dir in entries(&home.worktrees()) {
        let is_stale = |record: &PathBuf| folder_of_record(record).is_some_and(|it| !it.exists());
        entries(&team_dir).filter(is_stale).try_for_each(|record| files::remove_all(&record))?;
        let _ = fs::remove_dir(team_dir);
    }
    let _ = fs::remove_dir(home.worktrees());
    Ok(())
}

fn trash(home: &Home) -> impl Iterator<Item = PathBuf> {
    let is_trash = |name: &OsStr| name.to_string_lossy().starts_with(TRASH_PREFIX);
    entries(&home.worktrees()).filter(move |dir| dir.file_name().is_some_and(is_trash))
}

/// Deletes `dir` on its own thread, so that neither other calls nor the daemon's exit wait for it.
fn delete_in_background(dir: PathBuf) -> tokio::sync::oneshot::Receiver<Result<()>> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || {
        if let Err(Err(error)) = sender.send(delete_folder(&dir)) {
            tracing::warn!(%error, "a removed worktree's files were not all deleted");
        }
    });
    receiver
}

/// Deletes a folder, even if it has read-only folders in it.
pub fn delete_folder(dir: &Path) -> Result<()> {
    files::remove_all(dir).or_else(|_| {
        make_writable(dir);
        files::remove_all(dir)
    })
}

/// Makes every folder under `top` writable. Some package managers, such as Go's, install into
/// read-only folders.
fn make_writable(top: &Path) {
    let mut to_visit = vec![top.to_owned()];
    while let Some(dir) = to_visit.pop() {
        if dir.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            let _ = fs::set_permissions(&dir, fs::Permissions::from_mode(0o700));
            to_visit.extend(entries(&dir));
        }
    }
}
