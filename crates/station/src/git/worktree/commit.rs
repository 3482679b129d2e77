//! Committing what a turn has left in a worktree.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;

use crewline_protocol::ops::Turn;
use crewline_protocol::{Code, Error, Name, Result};

use super::git::{IndexEntry, pathspec};
use super::untracked::Untracked;
use super::{FolderLock, MERGE, Registration, Worktree, quote_paths};
use crate::sys::process::Vars;

/// The address in the commits that Crewline makes for an agent.
pub(super) const AGENT_EMAIL: &str = "agent@crewline.invalid";

pub struct CommitOutcome {
    /// Whether a commit was just made.
    pub is_new: bool,
    /// The branch's own changes, and the files that were left out.
    pub diffstat: String,
}

impl Worktree {
    /// Commits the changes that a turn left. A merge is committed only if the turn `has_completed`.
    ///
    /// An error's message completes "not committed, since …".
    pub async fn commit(
        &self,
        turn: &Turn,
        has_completed: bool,
        vars: &Vars,
    ) -> Result<CommitOutcome> {
        let ids: Vec<_> = turn.messages.iter().map(|message| message.id.to_string()).collect();
        // The message quotes no mail, because every user can read a process's arguments.
        let occasion = format!("after its turn on {}", ids.join(", "));
        let (worktree, name, vars) = (self.clone(), turn.name.clone(), vars.clone());
        let work = async move { worktree.commit_for(&name, &occasion, has_completed, &vars).await };
        crate::util::slow::off_thread(work).await
    }

    /// The same, on the calling thread. `occasion` completes "Committed by Crewline …".
    pub async fn commit_for(
        &self,
        name: &Name,
        occasion: &str,
        has_completed: bool,
        vars: &Vars,
    ) -> Result<CommitOutcome> {
        let refuse = |cause: String| Err(Error::new(Code::GitFailed, cause));
        match self.registration() {
            Registration::InPlace => {}
            Registration::Moved(to) => return refuse(format!("it was moved to {}", to.display())),
            Registration::Missing => return refuse("Git no longer has the worktree".into()),
        }
        self.check_filters(vars).await?;
        // The runners of agents that share the worktree commit one at a time.
        let _lock = FolderLock::take(&self.git_dir).await?;
        let (git, operation) = (self.git(vars), self.operation_in_progress());
        if let Some(operation) = operation.filter(|it| *it != MERGE) {
            return refuse(format!("{operation} is in progress"));
        }
        if git.find(&["symbolic-ref", "--quiet", "HEAD"]).await? != Some(self.reference()) {
            return refuse(format!("it has left the branch {}", self.branch));
        }
        let (index, is_merging) = (git.index().await?, operation.is_some());
        let unresolved = self.unresolved(&index, is_merging, vars).await?;
        if !unresolved.is_empty() {
            return refuse(format!("conflicts are not resolved in {}", quote_paths(&unresolved)));
        }
        if is_merging && !has_completed {
            return refuse("a merge is in progress, and the turn did not complete".into());
        }

        let untracked = self.stage(&index, is_merging, vars).await?;
        let unchanged = ["diff-index", "--cached", "--quiet", "HEAD", "--"];
        let is_new = is_merging || git.find(&unchanged).await?.is_none();
        if is_new {
            let message = format!("Work of {name}\n\nCommitted by Crewline {occasion}.");
            let commit = ["commit", "--quiet", "--no-gpg-sign", "--message", &message];
            self.git(&as_author(name.as_str(), vars)).text(&commit).await?;
        }
        let diffstat = self.diffstat(vars).await;
        let mut diffstat = diffstat.unwrap_or_else(|it| format!("unknown, since {}", it.message));
        let left_out = untracked.left_out();
        if !left_out.is_empty() {
            diffstat += &format!("; left uncommitted in the folder: {}", left_out.join(", "));
        }
        Ok(CommitOutcome { is_new, diffstat })
    }

    pub(super) async fn stage(
        &self,
        index: &[IndexEntry],
        is_merging: bool,
        vars: &Vars,
    ) -> Result<Untracked> {
        let git = self.git(vars);
        // Also check the files that the agent staged itself, but not those that a merge brought in.
        let added_since = |commit| {
            ["diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", commit, "--"]
        };
        let mut staged = git.paths(&added_since("HEAD")).await?;
        if is_merging {
            let new: HashSet<_> =
                git.paths(&added_since("MERGE_HEAD")).await?.into_iter().collect();
            staged.retain(|path| new.contains(path));
        }
        let untracked = self.untracked(index, &staged, vars).await?;

        let wanted: HashSet<&PathBuf> = untracked.to_commit.iter().collect();
        let submodules: HashSet<_> =
            index.iter().filter(|it| it.is_submodule).map(|it| &it.path).collect();
        staged.retain(|path| !wanted.contains(path) && !submodules.contains(path));
        git.with_paths(&["update-index", "--force-remove", "-z", "--stdin"], &staged).await?;
        let mut update: Vec<OsString> = ["add", "--update", "--"].map(Into::into).into();
        let filled = submodules.iter().filter(|dir| self.path.join(dir).join(".git").exists());
        update.extend(filled.map(|dir| pathspec(":(exclude,literal)", dir)));
        git.text(&update).await?;
        let add = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        git.with_paths(&add, &untracked.to_commit).await?;
        Ok(untracked)
    }
}

/// Returns `vars` with the identity under which Crewline commits for the agent `name`.
pub(super) fn as_author(name: &str, vars: &Vars) -> Vars {
    let mut vars = vars.clone();
    for role in ["AUTHOR", "COMMITTER"] {
        vars.insert(format!("GIT_{role}_NAME"), format!("{name} (Crewline)"));
        vars.insert(format!("GIT_{role}_EMAIL"), AGENT_EMAIL.into());
    }
    vars
}
