//! Removing a worktree whose work has landed, apart from the files that no commit could hold.

use std::fs;
use std::path::{Path, PathBuf};

use crewline_protocol::{Code, Error, Result};

use super::preparation::files_under;
use super::{Registration, Worktree, quote_paths};
use crate::sys::files;
use crate::sys::process::Vars;

impl Worktree {
    /// Fails unless `landed` is all of the worktree's work, apart from files that are never committed.
    pub async fn check_all_landed(&self, landed: &str, vars: &Vars) -> Result<()> {
        let newer = || Err(Error::new(Code::UnsavedWork, "it has other work than what has landed"));
        if self.tip(vars).await?.is_some_and(|tip| tip != landed) {
            return newer();
        }
        match self.registration() {
            Registration::InPlace if self.path.exists() => {}
            Registration::Moved(_) => return self.check_saved(vars).await,
            _ => return Ok(()),
        }
        self.check_git_state()?;
        self.check_committed(vars).await?;
        let has_hidden_edits =
            !self.hidden_edits(&self.git(vars).index().await?, vars).await?.is_empty();
        let has_other_commits = self.own_refs(vars).await?.iter().any(|tip| tip != landed);
        if has_hidden_edits || has_other_commits || self.git_dir.join("modules").exists() {
            newer()
        } else {
            Ok(())
        }
    }

    /// Removes the worktree and its branch. Files that the agent made and that are in no commit stay
    /// where they are, unless `built` has them too, and the result names them.
    ///
    /// If this is interrupted, running it again finishes it.
    pub async fn remove_landed(&self, built: &Path, vars: &Vars) -> Result<Option<String>> {
        let aside = self.path.with_file_name(format!(
            ".{}.kept",
            self.path.file_name().unwrap_or_default().display()
        ));
        let is_in_place = matches!(self.registration(), Registration::InPlace);
        if is_in_place && self.path.exists() {
            for path in self.handmade(built, vars).await? {
                let (from, to) = (self.path.join(&path), aside.join(&path));
                to.parent().into_iter().try_for_each(files::make_private)?;
                fs::rename(&from, to).map_err(|cause| Error::file("move", &from, cause))?;
            }
        }
        if is_in_place || !self.path.exists() {
            self.remove(vars).await?;
        }
        if aside.exists() {
            fs::rename(&aside, &self.path).map_err(|cause| Error::file("move", &aside, cause))?;
        }
        if !self.path.exists() {
            return Ok(None);
        }
        self.save_record()?;
        let kept = files_under(&self.path);
        let names =
            Vec::from_iter(kept.iter().filter_map(|path| path.strip_prefix(&self.path).ok()));
        Ok(Some(format!(
            "Files that are in no commit are kept in {}: {}.",
            self.path.display(),
            quote_paths(&names)
        )))
    }

    async fn handmade(&self, built: &Path, vars: &Vars) -> Result<Vec<PathBuf>> {
        let untracked = self.untracked(&self.git(vars).index().await?, &[], vars).await?;
        let unchanged = self.unchanged_copies();
        let is_handmade = |path: &PathBuf| match self.preparation.copied.contains_key(path) {
            true => !unchanged.contains(&self.path.join(path)),
            false => built.join(path).symlink_metadata().is_err(),
        };
        let ignored = untracked.ignored.iter().flat_map(|path| files_under(&self.path.join(path)));
        let ignored =
            ignored.filter_map(|path| Some(path.strip_prefix(&self.path).ok()?.to_owned()));
        let mut paths = Vec::from_iter(ignored.filter(is_handmade));
        paths.extend(untracked.handmade_dependencies(&self.path));
        paths.extend(
            [untracked.credentials, untracked.outside_links, untracked.repositories].concat(),
        );
        Ok(paths)
    }
}
