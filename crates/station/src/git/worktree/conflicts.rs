//! Telling whether a worktree's conflicts have been resolved.
//!
//! A sandboxed client cannot run `git add`, so it resolves a conflict by editing the file.

use std::collections::{BTreeSet, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crewline_protocol::Result;

use super::Worktree;
use super::git::{IndexEntry, as_path, entries};
use crate::sys::process::Vars;

impl Worktree {
    /// Lists the files that still have conflict markers, or are untouched since the conflict.
    pub(super) async fn unresolved(
        &self,
        index: &[IndexEntry],
        is_merging: bool,
        vars: &Vars,
    ) -> Result<Vec<PathBuf>> {
        let conflicted: BTreeSet<_> =
            index.iter().filter(|it| it.stage > 0).map(|it| it.path.clone()).collect();
        if conflicted.is_empty() && !is_merging {
            return Ok(Vec::new());
        }
        let git = self.git(vars);
        let grep = [
            "grep",
            "--no-recurse-submodules",
            "--no-color",
            "-z",
            "-l",
            "-E",
            "^(<{7,}|>{7,})( |$)",
        ];
        let marked = git.find_bytes(&grep).await?.unwrap_or_default();
        let marked: HashSet<_> = entries(&marked).map(as_path).collect();

        // A conflict in a binary file, or with a deletion, leaves no markers.
        let started =
            changed_at(&self.git_dir.join(if is_merging { "MERGE_HEAD" } else { "index" }));
        let on_a_side: HashSet<_> =
            index.iter().filter(|it| it.stage > 1).map(|it| &it.path).collect();
        let is_untouched = |path: &PathBuf| match changed_at(&self.path.join(path)) {
            None => !on_a_side.contains(path),
            changed => changed <= started,
        };
        let mut unresolved: BTreeSet<_> =
            conflicted.into_iter().filter(|it| marked.contains(it) || is_untouched(it)).collect();

        if is_merging && !marked.is_empty() {
            // Markers may have been staged. In a file that is the same as on one side, they are
            // content.
            let diff = |side| ["diff", "-z", "--name-only", "--ignore-submodules=all", side, "--"];
            let ours: HashSet<_> = git.paths(&diff("HEAD")).await?.into_iter().collect();
            let theirs = git.paths(&diff("MERGE_HEAD")).await?;
            unresolved
                .extend(theirs.into_iter().filter(|it| ours.contains(it) && marked.contains(it)));
        }
        Ok(unresolved.into_iter().collect())
    }
}

fn changed_at(path: &Path) -> Option<(i64, i64)> {
    path.symlink_metadata().ok().map(|it| (it.ctime(), it.ctime_nsec()))
}
