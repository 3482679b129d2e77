//! Merging other code into a worktree: that of its task's dependencies, or of its target branch.

use std::path::PathBuf;

use crewline_protocol::Result;
use crewline_protocol::ops::Dependency;

use super::commit::as_author;
use super::{FolderLock, MERGE, Worktree, quote_paths};
use crate::sys::process::Vars;

/// How merging one dependency went. Each text completes "since …", or names files.
pub enum Merge {
    Done,
    NotFound(String),
    /// Nothing was changed, and it is tried again before the next turn.
    Refused(String),
    /// The merge is left in progress, for the agent to resolve.
    Conflicts(String),
}

impl Worktree {
    /// Whether one of `dependencies` is still to be merged, or its merge to be checked.
    pub fn lacks_any(&self, dependencies: &[Dependency]) -> bool {
        self.preparation.unchecked.is_some()
            || dependencies.iter().any(|it| !self.preparation.included.contains(&it.task))
    }

    pub async fn head(&self, vars: &Vars) -> Result<String> {
        self.git(vars).text(&["rev-parse", "HEAD"]).await
    }

    /// Lists the files whose staged content differs from `commit`.
    pub async fn changed_since(&self, commit: &str, vars: &Vars) -> Result<Vec<PathBuf>> {
        self.git(vars).paths(&["diff-index", "--cached", "-z", "--name-only", commit, "--"]).await
    }

    /// Merges the dependency's branch. If that is gone, its work has probably been merged into the
    /// branch that the worktree started from, so that one is merged instead.
    pub async fn merge(&mut self, dependency: &Dependency, vars: &Vars) -> Result<Merge> {
        if self.preparation.included.contains(&dependency.task) {
            return Ok(Merge::Done);
        }
        let own = dependency.branch.as_ref().map(|branch| format!("refs/heads/{branch}"));
        let own_tip = self.commit_of(own.as_deref(), vars).await?;
        let is_found = own_tip.is_some();
        let outcome = match own_tip.or(self.commit_of(self.source_branch.as_deref(), vars).await?) {
            Some(commit) => {
                let message = format!("Merge the code of the task {}", dependency.task);
                self.merge_commit(&commit, &message, vars).await?
            }
            None => Merge::Done,
        };
        if !matches!(outcome, Merge::Refused(_)) {
            self.preparation.included.insert(dependency.task);
            self.save_record()?;
        }
        Ok(match (outcome, &dependency.branch) {
            (Merge::Done, Some(branch)) if !is_found => {
                Merge::NotFound(format!("this repository has no branch {}", quote_paths(&[branch])))
            }
            (outcome, _) => outcome,
        })
    }

    /// Names the files in which a merge that is in progress has conflicts.
    pub async fn conflicts(&self, vars: &Vars) -> Result<Option<String>> {
        if self.operation_in_progress() != Some(MERGE) {
            return Ok(None);
        }
        let index = self.git(vars).index().await?;
        let mut paths =
            Vec::from_iter(index.into_iter().filter(|it| it.stage > 0).map(|it| it.path));
        paths.dedup();
        Ok((!paths.is_empty()).then(|| quote_paths(&paths)))
    }

    async fn commit_of(&self, reference: Option<&str>, vars: &Vars) -> Result<Option<String>> {
        let Some(reference) = reference else { return Ok(None) };
        // Unlike `rev-parse`, this takes only a whole name, and no expression.
        Ok(self.repository(vars).text(&["show-ref", "--verify", "--hash", reference]).await.ok())
    }

    /// Merges `commit` into the worktree's branch.
    pub async fn merge_commit(&self, commit: &str, message: &str, vars: &Vars) -> Result<Merge> {
        self.check_filters(vars).await?;
        let _lock = FolderLock::take(&self.git_dir).await?;
        if let Some(operation) = self.operation_in_progress() {
            return Ok(Merge::Refused(format!("{operation} is in progress")));
        }
        let vars = as_author(self.branch.trim_start_matches("crewline/"), vars);
        let git = self.git(&vars);
        let merge = [
            "-c",
            "diff.ignoreSubmodules=all",
            "-c",
            "submodule.recurse=false",
            "merge",
            "--quiet",
        ];
        let options = [
            "--ff",
            "--no-squash",
            "--commit",
            "--no-autostash",
            "--no-overwrite-ignore",
            "--no-verify-signatures",
            "--no-gpg-sign",
        ];
        let Err(error) = git.text(&[&merge[..], &options, &["-m", message, commit]].concat()).await
        else {
            return Ok(Merge::Done);
        };
        Ok(self.conflicts(&vars).await?.map_or(Merge::Refused(error.message), Merge::Conflicts))
    }
}
