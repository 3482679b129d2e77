//! Checking out a new worktree's submodules.
//!
//! Each is cloned from the user's own checkout of it. That needs no network and no credentials, and
//! ignores `.gitmodules`, whose addresses an agent could have written.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crewline_protocol::Result;
use sha2::{Digest, Sha256};

use super::preparation::files_under;
use super::{Git, Worktree, quote_paths};
use crate::sys::files;
use crate::sys::process::Vars;

impl Worktree {
    /// Checks out the submodules, nested ones too. Returns a sentence about any that are missing.
    pub async fn check_out_submodules(&mut self, vars: &Vars) -> Result<Option<String>> {
        if !self.path.join(".gitmodules").exists() {
            return Ok(None);
        }
        let mut to_do = submodules_of(&self.git(vars), Path::new("")).await?;
        let (outermost, mut missing) =
            (Vec::from_iter(to_do.iter().map(|it| it.0.clone())), Vec::new());
        while let Some((path, commit)) = to_do.pop() {
            let (from, to) = (self.source.join(&path), self.path.join(&path));
            // A sparse checkout has no folder for a submodule that it leaves out.
            if !to.is_dir() {
                continue;
            }
            let clone = ["clone", "--quiet", "--shared", "--no-checkout", "--template=", "--"]
                .map(OsStr::new);
            let git = Git::at(&to, vars);
            let checked_out = from.join(".git").exists()
                && git
                    .text(&[&clone[..], &[from.as_os_str(), OsStr::new(".")]].concat())
                    .await
                    .is_ok()
                && git
                    .text(&["checkout", "--quiet", "--no-recurse-submodules", "--detach", &commit])
                    .await
                    .is_ok();
            if !checked_out {
                files::remove_all(&to.join(".git"))?;
                missing.push(path);
                continue;
            }
            to_do.extend(submodules_of(&git, &path).await?);
            if outermost.contains(&path) && path.to_str().is_some() {
                self.preparation.submodules.insert(path, String::new());
            }
        }
        Ok((!missing.is_empty()).then(|| {
            format!(
                "Its worktree lacks submodules that your checkout does not have at that commit: {}. \
                 `git submodule update --init --recursive` fetches them.",
                quote_paths(&missing)
            )
        }))
    }

    /// Records the submodules as they are now, after the setup may have built them.
    pub(super) fn record_submodules(&mut self) {
        for (path, recorded) in &mut self.preparation.submodules {
            *recorded = fingerprint(&self.path.join(path));
        }
    }

    /// Whether Crewline checked this submodule out, and nothing in it has changed since.
    pub(super) fn is_unchanged_submodule(&self, path: &Path) -> bool {
        self.preparation
            .submodules
            .get(path)
            .is_some_and(|it| *it == fingerprint(&self.path.join(path)))
    }
}

/// Lists the path and the commit of each submodule in the repository at `prefix`.
async fn submodules_of(git: &Git<'_>, prefix: &Path) -> Result<Vec<(PathBuf, String)>> {
    let submodules = git.index().await?.into_iter().filter(|entry| entry.is_submodule);
    Ok(submodules.map(|entry| (prefix.join(entry.path), entry.object)).collect())
}

/// Hashes the names, sizes and times of a repository's files. Git cannot be asked what has changed,
/// since an agent could have written that repository's settings.
fn fingerprint(folder: &Path) -> String {
    let mut hasher = Sha256::new();
    // Even `git status` rewrites the index.
    let is_disposable =
        |path: &PathBuf| path.ends_with(".git/index") || path.iter().any(|it| it == "__pycache__");
    for path in files_under(folder).iter().filter(|path| !is_disposable(path)) {
        let stamp = path
            .symlink_metadata()
            .ok()
            .map(|it| (it.len(), it.mtime(), it.mtime_nsec(), it.mode()));
        hasher.update(format!("{path:?} {stamp:?}"));
    }
    format!("{:x}", hasher.finalize())
}
