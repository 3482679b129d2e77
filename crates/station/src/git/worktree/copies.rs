//! Copying ignored files, such as `.env`, from the user's checkout into a new worktree.
//!
//! The worktree's record lists each copy with its hash. A copy is never committed, and one that is
//! unchanged does not count as unsaved work.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crewline_protocol::{Code, Error, Result};

use super::preparation::hash_of;
use super::{Git, Worktree};
use crate::sys::process::Vars;

const MAX_FILES: usize = 1000;
const MAX_BYTES: u64 = 256 << 20;

impl Worktree {
    /// Copies the files that match `patterns` and that the user's Git ignores.
    pub async fn copy_ignored(&mut self, patterns: &[String], vars: &Vars) -> Result<()> {
        if patterns.is_empty() || !self.source.exists() {
            return Ok(());
        }
        let git = Git::at(&self.source, vars);
        let not_ignored = git.paths(&["ls-files", "-z", "--others", "--exclude-standard"]).await?;
        let not_ignored: HashSet<PathBuf> = not_ignored.into_iter().collect();
        let mut list = Vec::from(["ls-files", "-z", "--others", "--ignored"].map(String::from));
        list.extend(patterns.iter().map(|pattern| format!("--exclude={pattern}")));
        let mut wanted = git.paths(&list).await?;
        // The record is JSON, which holds only UTF-8 paths.
        wanted.retain(|it| {
            !not_ignored.contains(it) && it.to_str().is_some() && self.source.join(it).is_file()
        });

        let bytes: u64 =
            wanted.iter().flat_map(|it| self.source.join(it).metadata()).map(|it| it.len()).sum();
        if wanted.len() > MAX_FILES || bytes > MAX_BYTES {
            let cause = format!(
                "the project asks to copy {} files of {} MiB, and the limit is {MAX_FILES} files of {} MiB",
                wanted.len(),
                bytes >> 20,
                MAX_BYTES >> 20
            );
            return Err(Error::new(Code::SetupFailed, cause)
                .hint("Copy less, and install dependencies with `setup`."));
        }
        for path in wanted {
            if let Some(hash) = self.copy(&path)? {
                self.preparation.copied.insert(path, hash);
            }
        }
        self.save_record()
    }

    /// Copies one file, and returns its hash. Nothing is written over a tracked file, or through a
    /// symlink, which the commit could aim anywhere.
    fn copy(&self, path: &Path) -> Result<Option<String>> {
        let (from, to) = (self.source.join(path), self.path.join(path));
        if to.exists() || path.ancestors().any(|it| self.path.join(it).is_symlink()) {
            return Ok(None);
        }
        let copied =
            to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::copy(&from, &to));
        copied.map_err(|cause| Error::file("copy", &from, cause))?;
        Ok(hash_of(&to))
    }

    /// Deletes the copied files, but nothing through a symlink.
    pub fn remove_copies(&mut self) -> Result<()> {
        for path in std::mem::take(&mut self.preparation.copied).into_keys() {
            if !path.ancestors().skip(1).any(|it| self.path.join(it).is_symlink()) {
                crate::sys::files::remove_all(&self.path.join(path))?;
            }
        }
        Ok(())
    }

    /// Returns the copied files, as absolute paths.
    pub fn copies(&self) -> impl Iterator<Item = PathBuf> {
        self.preparation.copied.keys().map(|path| self.path.join(path))
    }

    /// Returns the copied files that are as they were copied, as absolute paths.
    pub(super) fn unchanged_copies(&self) -> HashSet<PathBuf> {
        let copies =
            self.preparation.copied.iter().map(|(path, hash)| (self.path.join(path), hash));
        copies.filter(|(path, hash)| hash_of(path).as_ref() == Some(hash)).map(|it| it.0).collect()
    }
}
