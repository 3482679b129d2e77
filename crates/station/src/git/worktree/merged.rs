//! Checking whether a commit's work would remain in the repository without a worktree's branch.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;

use crewline_protocol::Result;

use super::diffstat::command;
use super::git::pathspec;
use super::{Git, Worktree};
use crate::sys::process::Vars;

/// How many commits are tried as the squashed or rebased copy of a branch.
const MAX_CANDIDATES: usize = 100;
/// How many of the branch's files are used to find those commits.
const MAX_SEARCH_PATHS: usize = 200;

impl Worktree {
    /// The commits up to `tip` that no other branch or tag has, newest first.
    ///
    /// There are none if another branch has all their changes, as after a squash merge.
    pub(super) async fn unmerged(&self, tip: &str, vars: &Vars) -> Result<Vec<String>> {
        let git = self.repository(vars);
        let own = format!("--exclude={}", self.branch);
        let elsewhere = [&own, "--branches", "--remotes", "--tags"].map(str::to_owned);
        let listed =
            git.lines(&command(&["rev-list", "--boundary", tip, "--not"], &elsewhere)).await?;
        let (forks, commits): (Vec<_>, Vec<_>) =
            listed.into_iter().partition(|it| it.starts_with('-'));
        let Some(fork) = forks.first().map(|fork| &fork[1..]) else { return Ok(commits) };

        let paths = changed(&git, fork, tip).await?;
        if paths.is_empty() {
            // A branch that has merged its own landed commit holds nothing else.
            return Ok(if forks.len() > 1 { Vec::new() } else { commits });
        }
        let limit = format!("-n{MAX_CANDIDATES}");
        let search =
            command(&["rev-list", "--full-history", &limit, &format!("^{tip}")], &elsewhere);
        let mut search: Vec<OsString> = search.into_iter().map(Into::into).collect();
        search.push("--".into());
        search.extend(paths.iter().take(MAX_SEARCH_PATHS).map(|it| pathspec(":(top,literal)", it)));
        for candidate in git.lines(&search).await? {
            if has_changes_of(&git, &candidate, tip).await? {
                return Ok(Vec::new());
            }
        }
        Ok(commits)
    }
}

/// Whether merging `tip` into `commit` would change nothing.
async fn has_changes_of(git: &Git<'_>, commit: &str, tip: &str) -> Result<bool> {
    let Some(base) = git.find(&["merge-base", commit, tip]).await? else { return Ok(false) };
    let differing: HashSet<_> = changed(git, commit, tip).await?.into_iter().collect();
    let mut missing = changed(git, &base, tip).await?;
    missing.retain(|path| differing.contains(path));
    if missing.is_empty() {
        return Ok(true);
    }
    let also_changed: HashSet<_> = changed(git, &base, commit).await?.into_iter().collect();
    // A merge driver such as `ours` drops changes, and would make any branch look merged.
    if !missing.iter().all(|path| also_changed.contains(path))
        || git.find(&["config", "--get-regexp", r"^merge\..*\.driver$"]).await?.is_some()
            && uses_a_merge_driver(git, &missing).await?
    {
        return Ok(false);
    }
    // This fails on a conflict, and before Git 2.38.
    let Ok(tree) = git.text(&["merge-tree", "--write-tree", commit, tip]).await else {
        return Ok(false);
    };
    Ok(changed(git, commit, &tree).await?.is_empty())
}

async fn uses_a_merge_driver(git: &Git<'_>, paths: &[PathBuf]) -> Result<bool> {
    let input: Vec<_> = paths.iter().map(|path| path.as_os_str().as_encoded_bytes()).collect();
    let output = git.bytes(&["check-attr", "-z", "--stdin", "merge"], &input.join(&0)).await?;
    Ok(output.split(|byte| *byte == 0).skip(2).step_by(3).any(|value| value != b"unspecified"))
}

pub(super) async fn changed(git: &Git<'_>, from: &str, to: &str) -> Result<Vec<PathBuf>> {
    git.paths(&["diff-tree", "-r", "-z", "--name-only", from, to, "--"]).await
}
