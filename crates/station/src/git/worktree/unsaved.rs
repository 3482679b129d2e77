//! Finding anything that removing a worktree and its branch would lose.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;

use crewline_protocol::{Code, Error, Result};

use super::git::{IndexEntry, as_path, entries};
use super::{Registration, Worktree, linked_worktrees, quote_paths};
use crate::sys::process::Vars;

impl Worktree {
    /// Fails with `unsaved_work` if removing the worktree would lose anything.
    pub async fn check_saved(&self, vars: &Vars) -> Result<()> {
        let path = self.path.display();
        let mut tips = BTreeSet::new();
        match self.registration() {
            Registration::Moved(to) => {
                let to = to.display();
                return Err(unsaved(format!("{path} has been moved to {to}")).hint(
                    "Move it back with `git worktree move`, or remove it with `git worktree \
                     remove`. With --force, the moved checkout is left as it is.",
                ));
            }
            Registration::Missing if self.path.exists() => {
                let cause = format!("Git no longer has {path}, so its files cannot be checked");
                return Err(unsaved(cause).hint("Copy what you need, and delete it with --force."));
            }
            Registration::Missing if !self.common_dir.exists() => return Ok(()),
            Registration::Missing => {}
            Registration::InPlace => {
                self.check_git_state()?;
                self.check_files_saved(vars).await?;
                tips.extend(self.own_refs(vars).await?);
            }
        }
        let branch_tip = self.tip(vars).await?;
        tips.retain(|tip| Some(tip) != branch_tip.as_ref());
        for tip in branch_tip.iter().chain(&tips) {
            let commits = self.unmerged(tip, vars).await?;
            let Some(newest) = commits.first() else { continue };
            let holder = if tips.contains(tip) { path.to_string() } else { self.branch.clone() };
            let cause = format!("{holder} has commits that no other branch has: {}", commits.len());
            return Err(unsaved(cause).hint(format!(
                "Merge them, keep them with `git branch NAME {newest:.12}`, or discard them with --force."
            )));
        }
        Ok(())
    }

    pub(super) fn check_git_state(&self) -> Result<()> {
        let path = self.path.display();
        if self.git_dir.join("locked").exists() {
            return Err(unsaved(format!("{path} is locked"))
                .hint("Unlock it with `git worktree unlock`, or remove it anyway with --force."));
        }
        if let Some(operation) = self.operation_in_progress() {
            return Err(unsaved(format!("{operation} is in progress in {path}"))
                .hint("Finish or abort it, or discard it with --force."));
        }
        let mut inner = linked_worktrees(&self.common_dir).filter(|it| it.0 != self.git_dir);
        match inner.find(|(_, dir)| dir.starts_with(&self.path) && dir.exists()) {
            Some((_, dir)) => {
                Err(unsaved(format!("{} is another worktree within it", dir.display()))
                    .hint("Move or remove that one first, or delete both with --force."))
            }
            None => Ok(()),
        }
    }

    /// Fails if any file differs from `HEAD`, apart from dependencies and build output.
    pub(super) async fn check_files_saved(&self, vars: &Vars) -> Result<()> {
        let path = self.path.display();
        let staged = ["diff-index", "--cached", "-z", "--name-only", "HEAD", "--"];
        let mut changed = self.metadata(vars).paths(&staged).await?;
        let mut ignored = Vec::new();
        if self.path.exists() {
            let git = self.git(vars);
            let index = git.index().await?;
            let untracked = self.untracked(&index, &[], vars).await?;
            if let Some(dir) = untracked.repositories.first() {
                let cause = format!("{} is a repository of its own", self.path.join(dir).display());
                return Err(unsaved(cause).hint("Move it elsewhere, or delete it with --force."));
            }
            changed.extend(untracked.handmade_dependencies(&self.path));
            changed.extend(self.modified(vars).await?);
            changed.extend(self.hidden_edits(&index, vars).await?);
            changed.extend(
                [untracked.to_commit, untracked.credentials, untracked.outside_links].concat(),
            );
            ignored = untracked.ignored;
        }
        changed.sort();
        changed.dedup();
        if !changed.is_empty() {
            let files = quote_paths(&changed);
            return Err(unsaved(format!("{path} has changes that are not committed: {files}")));
        }
        if !ignored.is_empty() {
            return Err(unsaved(format!(
                "{path} has files that Git ignores: {}",
                quote_paths(&ignored)
            ))
            .hint("Move or delete them, or discard them with --force."));
        }
        // A submodule's commits stay here after `git submodule deinit` has emptied its folder.
        if fs::read_dir(self.git_dir.join("modules")).is_ok_and(|mut it| it.next().is_some()) {
            return Err(unsaved(format!("{path} has its own copy of a submodule's repository"))
                .hint("Push any commits made in the submodule, and then use --force."));
        }
        Ok(())
    }

    /// Fails if the worktree has changes that the commit after a headless turn would include.
    pub async fn check_committed(&self, vars: &Vars) -> Result<()> {
        let index = self.git(vars).index().await?;
        let mut changed = self.modified(vars).await?;
        changed.extend(self.untracked(&index, &[], vars).await?.to_commit);
        if changed.is_empty() {
            return Ok(());
        }
        let (path, files) = (self.path.display(), quote_paths(&changed));
        Err(unsaved(format!("{path} has changes that are not committed: {files}")))
    }

    /// The tracked files that differ from `HEAD`, staged or not.
    async fn modified(&self, vars: &Vars) -> Result<Vec<PathBuf>> {
        self.check_filters(vars).await.map_err(|error| unsaved(error.message))?;
        let status =
            ["status", "--porcelain", "-z", "--no-renames", "-uno", "--ignore-submodules=all"];
        let status = self.git(vars).bytes(&status, &[]).await?;
        Ok(entries(&status).filter_map(|entry| entry.get(3..)).map(as_path).collect())
    }

    /// Lists the edited files that are marked `assume-unchanged` or `skip-worktree`.
    pub(super) async fn hidden_edits(
        &self,
        index: &[IndexEntry],
        vars: &Vars,
    ) -> Result<Vec<PathBuf>> {
        const BATCH: usize = 200;
        let is_a_file = |entry: &IndexEntry| {
            self.path.join(&entry.path).symlink_metadata().is_ok_and(|it| it.is_file())
        };
        let unwatched: Vec<_> =
            index.iter().filter(|it| it.is_unwatched && is_a_file(it)).collect();
        let mut edited = Vec::new();
        for batch in unwatched.chunks(BATCH) {
            let mut hash = vec![OsStr::new("hash-object"), OsStr::new("--")];
            hash.extend(batch.iter().map(|entry| entry.path.as_os_str()));
            let objects = self.git(vars).lines(&hash).await?;
            let pairs = batch.iter().zip(objects);
            edited
                .extend(pairs.filter(|(it, now)| it.object != *now).map(|(it, _)| it.path.clone()));
        }
        Ok(edited)
    }

    /// The commits that only the worktree's Git directory may point to.
    pub(super) async fn own_refs(&self, vars: &Vars) -> Result<Vec<String>> {
        let git = self.metadata(vars);
        let refs = [
            "for-each-ref",
            "--format=%(objectname)",
            "refs/worktree/",
            "refs/bisect/",
            "refs/rewritten/",
        ];
        let mut tips = git.lines(&refs).await?;
        tips.push(git.text(&["rev-parse", "HEAD"]).await?);
        // A detached commit that was left behind by a checkout is only in this worktree's reflog.
        let log = git
            .lines(&["log", "--walk-reflogs", "--no-show-signature", "--format=%gs", "HEAD", "--"])
            .await?;
        for entry in &log {
            let left =
                entry.strip_prefix("checkout: moving from ").and_then(|it| it.split(' ').next());
            let is_a_commit =
                |it: &&str| it.len() >= 40 && it.bytes().all(|it| it.is_ascii_hexdigit());
            tips.extend(left.filter(is_a_commit).map(str::to_owned));
        }
        Ok(tips)
    }
}

fn unsaved(cause: String) -> Error {
    Error::new(Code::UnsavedWork, cause)
}
