//! Making a worktree, and undoing that when its spawn fails or is interrupted.

use std::path::{Path, PathBuf};

use crewline_protocol::{Code, Error, Result};
use serde::{Deserialize, Serialize};

use super::{FolderLock, Git, Worktree, is_same, linked_worktrees};
use crate::home::{Home, folder};
use crate::sys::process::{RUN_VAR, Tree, Vars};
use crate::util::slow;

/// The state of a checkout at the time that a worktree is requested.
pub struct Source {
    top: PathBuf,
    common_dir: PathBuf,
    head: String,
    branch: Option<String>,
    /// The agent names that already have a branch.
    pub taken: Vec<String>,
    /// The repository's lock, which keeps `taken` accurate until the new branch is created.
    lock: FolderLock,
}

/// A worktree that is about to be created. The plan is saved first, to allow rollback after a
/// crash.
#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    path: PathBuf,
    branch: String,
    source: PathBuf,
    common_dir: PathBuf,
    base: String,
    source_branch: Option<String>,
}

impl Source {
    pub async fn at(cwd: &Path, home: &Home, vars: &Vars) -> Result<Self> {
        let refused = |why| Error::new(Code::NotARepository, format!("{} {why}", cwd.display()));
        let host = Worktree::containing(home, cwd);
        let (top, common_dir) = match &host {
            Some(host) => (host.source.clone(), host.common_dir.clone()),
            None => {
                let top =
                    folder::checkout(cwd).ok_or_else(|| refused("is in no Git repository"))?;
                (top, folder::of(cwd).root.into())
            }
        };
        let lock = FolderLock::take(&common_dir).await?;
        let git = host.as_ref().map_or_else(|| Git::at(&top, vars), |host| host.git(vars));
        let taken = ["for-each-ref", "--format=%(refname:lstrip=3)", "refs/heads/crewline/"];
        let taken = git.lines(&taken).await?;
        let head = git.find(&["rev-parse", "--verify", "--quiet", "HEAD^{commit}"]).await?;
        let head = head.ok_or_else(|| refused("has no commit yet"))?;
        let branch = git.find(&["symbolic-ref", "--quiet", "HEAD"]).await?;
        Ok(Self { top, common_dir, head, branch, taken, lock })
    }

    /// Plans a worktree at `path`. A path in use is refused, since a rollback deletes whatever is
    /// there.
    pub fn plan(self, branch: &str, path: &Path) -> Result<(Plan, FolderLock)> {
        let Self { top: source, common_dir, head: base, branch: source_branch, lock, .. } = self;
        let (path, branch) = (path.to_owned(), branch.to_owned());
        let plan = Plan { path, branch, source, common_dir, base, source_branch };
        if plan.path.symlink_metadata().is_ok() || plan.git_dir().is_some() {
            let cause = format!("an earlier worktree still has the folder {}", plan.path.display());
            let name = plan.path.file_name().unwrap_or_default().display();
            return Err(Error::new(Code::BranchExists, cause)
                .hint(format!("Choose another name, or run `crewline rm {name} --worktree`.")));
        }
        Ok((plan, lock))
    }
}

impl Plan {
    pub async fn carry_out(&self, repository_lock: FolderLock, vars: &Vars) -> Result<Worktree> {
        let mut vars = vars.clone();
        vars.insert(RUN_VAR.into(), self.mark());
        let path = self.path.to_string_lossy();
        let add =
            ["worktree", "add", "--quiet", "--no-checkout", "-b", &self.branch, &path, &self.base];
        // Run in the checkout if it still exists, since Git copies its sparse-checkout settings.
        let git = match self.source.exists() {
            true => Git::at(&self.source, &vars),
            false => Git::in_git_dir(&self.common_dir, &vars),
        };
        git.text(&add).await?;
        let git_dir = self.git_dir().ok_or_else(|| Error::internal("Git made no worktree"))?;
        drop(repository_lock);
        let worktree = self.worktree(git_dir);
        // `git worktree add` would run this itself. It is separate so that it runs without the
        // lock.
        let check_out = ["reset", "--quiet", "--hard", "--no-recurse-submodules"];
        slow::step("checking out the worktree", worktree.git(&vars).text(&check_out)).await?;
        worktree.save_record().map(|()| worktree)
    }

    /// Removes a partly or fully created worktree, unless somebody has worked in it since.
    pub async fn undo(&self, vars: &Vars) -> Result<()> {
        // Git outlives a killed daemon and would keep writing files, so end it first.
        let mark = self.mark();
        Tree::marked(move |it| it == mark).end().await;
        // Git writes the index once it has checked everything out.
        let is_complete =
            |git_dir: &PathBuf| git_dir.join("index").exists() && !git_dir.join("locked").exists();
        let git_dir = self.git_dir();
        let worktree = self.worktree(git_dir.clone().unwrap_or_default());
        let is_used =
            worktree.tip(vars).await.is_ok_and(|tip| tip.is_some_and(|it| it != self.base))
                || git_dir.as_ref().is_some_and(is_complete)
                    && worktree.check_files_saved(vars).await.is_err();
        if is_used { worktree.save_record() } else { worktree.remove(vars).await.map(drop) }
    }

    fn git_dir(&self) -> Option<PathBuf> {
        linked_worktrees(&self.common_dir).find(|it| is_same(&it.1, &self.path)).map(|it| it.0)
    }

    fn worktree(&self, git_dir: PathBuf) -> Worktree {
        let Self { path, branch, source, common_dir, base, source_branch } = self.clone();
        Worktree { path, branch, source, git_dir, common_dir, base, source_branch }
    }

    /// The value of [`RUN_VAR`] in the Git processes that create the worktree.
    fn mark(&self) -> String {
        format!("worktree:{}", self.path.display())
    }
}
