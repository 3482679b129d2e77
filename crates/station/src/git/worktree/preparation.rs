//! The record of what Crewline itself has put into a worktree, which tells that apart from work.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crewline_protocol::{Code, Error, Result, TaskId};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::records::entries;
use super::{Worktree, quote_paths};
use crate::sys::files;

/// A file in the worktree's Git directory. While it exists, no agent has worked in the worktree.
pub(super) const PREPARING: &str = "crewline-preparing";

/// A hash for each of some paths in the worktree.
pub type Hashes = BTreeMap<PathBuf, String>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Preparation {
    /// The files that were copied from the user's checkout.
    pub(super) copied: Hashes,
    /// The submodules that were checked out.
    pub(super) submodules: Hashes,
    /// The tasks whose code has been merged, or could not be found.
    pub(super) included: BTreeSet<TaskId>,
    /// Whether a setup has downloaded dependencies into Crewline's caches instead of the user's.
    pub has_own_downloads: bool,
    /// Set from before other agents' code is merged until the result has been checked.
    pub unchecked: Option<Unchecked>,
}

/// The state of a worktree before other agents' code was merged.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Unchecked {
    pub commit: String,
    pub settings: Hashes,
}

impl Worktree {
    /// Marks everything in the worktree as disposable, so that a failed spawn can delete it.
    pub fn start_preparing(&self) -> Result<()> {
        files::write_private(&self.git_dir.join(PREPARING), "")
    }

    pub fn finish_preparing(&mut self) -> Result<()> {
        self.record_submodules();
        self.save_record()?;
        files::remove_all(&self.git_dir.join(PREPARING))
    }

    /// Whether a change to `path` adds a submodule, or moves one that is checked out.
    pub fn affects_submodules(&self, path: &Path) -> bool {
        path == Path::new(".gitmodules") || self.preparation.submodules.contains_key(path)
    }

    /// Hashes every file in or under `paths`, which are relative to the top.
    pub fn hash_files(&self, paths: &[PathBuf]) -> Hashes {
        hash_files(&self.path, paths)
    }

    /// Fails if a file in or under `paths` is neither as it was `before`, nor as the user has it.
    pub fn check_unchanged(&self, paths: &[PathBuf], before: &Hashes) -> Result<()> {
        let (mut now, users) = (self.hash_files(paths), hash_files(&self.source, paths));
        now.retain(|path, hash| ![before, &users].iter().any(|it| it.get(path) == Some(hash)));
        // A client's sandbox can leave an empty file in place of one that it protects.
        now.retain(|path, _| self.path.join(path).symlink_metadata().is_ok_and(|it| it.len() > 0));
        if now.is_empty() {
            return Ok(());
        }
        let files = quote_paths(&Vec::from_iter(now.into_keys()));
        let cause =
            format!("an agent's code has changed the client's settings in the worktree: {files}");
        let hint =
            "Such settings can run commands. Undo the change, or make it in your own checkout too.";
        Err(Error::new(Code::CannotRestrict, cause).hint(hint))
    }
}

fn hash_files(top: &Path, paths: &[PathBuf]) -> Hashes {
    let all = paths.iter().flat_map(|path| files_under(&top.join(path)));
    let hashed = |file: PathBuf| {
        // What a link leads to counts too, since the client follows it.
        let target = file.canonicalize().ok().filter(|_| file.is_symlink());
        let link = fs::read_link(&file).unwrap_or_default();
        let hash = hash_of(target.as_ref().unwrap_or(&file)).unwrap_or_default();
        let path = file.strip_prefix(top).ok()?.to_string_lossy().into_owned();
        Some((path.into(), format!("{hash}{}", link.display())))
    };
    all.filter_map(hashed).collect()
}

/// Lists everything but folders in or under `top`, in order. It follows no link.
pub(super) fn files_under(top: &Path) -> Vec<PathBuf> {
    let (mut files, mut to_visit) = (Vec::new(), vec![top.to_owned()]);
    while let Some(path) = to_visit.pop() {
        match path.symlink_metadata() {
            Ok(metadata) if metadata.is_dir() => to_visit.extend(entries(&path)),
            Ok(_) => files.push(path),
            Err(_) => {}
        }
    }
    files.sort();
    files
}

pub(super) fn hash_of(path: &Path) -> Option<String> {
    // An agent could have replaced the file with a pipe, which would block.
    path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    let mut hasher = Sha256::new();
    std::io::copy(&mut fs::File::open(path).ok()?, &mut hasher).ok()?;
    Some(format!("{:x}", hasher.finalize()))
}
