//! Finding worktrees without their agents.
//!
//! The worktree `worktrees/TEAM/NAME` has a record beside it, `.NAME.json`. The record outlives the
//! agent and `uninstall`, so that the worktree can always be checked and removed.

use std::fs;
use std::path::{Path, PathBuf};

use crewline_protocol::ops::branch_of;
use crewline_protocol::{Name, Result};

use super::{Kind, Worktree, is_same, linked_worktrees};
use crate::home::{Home, folder};
use crate::sys::files;

impl Worktree {
    /// Finds the worktree that was made for `name`, whether or not that agent still exists.
    ///
    /// A worktree with no record is looked up in the repository of `cwd`.
    pub fn named(home: &Home, team: &Name, name: &Name, cwd: &Path) -> Option<Self> {
        let has_name = |path: &PathBuf| is_named(path, name);
        let team_dir = entries(&root(home)).find(|dir| is_named(dir, team))?;
        let recorded = entries(&team_dir).filter_map(|path| folder_of_record(&path)).find(has_name);
        recorded.and_then(|path| Self::load(&path)).or_else(|| {
            let path = entries(&team_dir).find(has_name)?;
            let host = Self::containing(home, cwd).map(|host| host.common_dir);
            Self::recover(path, host.unwrap_or_else(|| folder::of(cwd).root.into()))
        })
    }

    /// The worktree that holds the folder `cwd`, if Crewline made one.
    pub fn containing(home: &Home, cwd: &Path) -> Option<Self> {
        Self::named_by_path(home, &folder::resolved(cwd))
    }

    /// The same, but it follows no link in `cwd`.
    pub fn named_by_path(home: &Home, cwd: &Path) -> Option<Self> {
        let root = root(home);
        let path =
            cwd.ancestors().find(|dir| dir.parent().and_then(Path::parent) == Some(&root))?;
        Self::load(path)
    }

    pub fn save_record(&self) -> Result<()> {
        if self.kind == Kind::Users { Ok(()) } else { files::save(&record_of(&self.path), self) }
    }

    /// Writes the record of a worktree that has none, or whose record is damaged.
    pub fn ensure_record(&self) -> Result<()> {
        if self.path.exists() && Self::load(&self.path).is_none() {
            self.save_record()
        } else {
            Ok(())
        }
    }

    pub(super) fn delete_record(&self) -> Result<()> {
        files::remove_all(&record_of(&self.path))
    }

    pub(super) fn load(path: &Path) -> Option<Self> {
        // In a home that was copied, the record describes the original's worktree.
        files::load::<Self>(&record_of(path)).ok()?.filter(|it| is_same(&it.path, path))
    }

    /// Describes a worktree from its repository's own files, which no turn can have written.
    fn recover(path: PathBuf, common_dir: PathBuf) -> Option<Self> {
        let (git_dir, _) = linked_worktrees(&common_dir).find(|it| is_same(&it.1, &path))?;
        let branch = branch_of(&Name::parse(path.file_name()?.to_str()?).ok()?);
        let (source, base) = (common_dir.parent()?.to_owned(), "HEAD".into());
        Some(Self {
            path,
            branch,
            source,
            git_dir,
            common_dir,
            base,
            source_branch: None,
            preparation: Default::default(),
            kind: Kind::Spawned,
            scratch_index: None,
        })
    }
}

/// The folder of every worktree in a home.
pub fn folders(home: &Home) -> Vec<PathBuf> {
    let teams = entries(&root(home)).filter(|dir| !is_hidden(dir));
    let mut folders: Vec<_> =
        teams.flat_map(|dir| entries(&dir)).filter(|it| !is_hidden(it)).collect();
    folders.sort();
    folders
}

pub fn folders_in(home: &Home, team: &Name) -> Vec<PathBuf> {
    let is_in_team = |path: &PathBuf| path.parent().is_some_and(|dir| is_named(dir, team));
    folders(home).into_iter().filter(is_in_team).collect()
}

fn root(home: &Home) -> PathBuf {
    folder::resolved(&home.worktrees())
}

pub(super) fn entries(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn is_named(path: &Path, name: &Name) -> bool {
    path.file_name().is_some_and(|it| it.to_string_lossy().to_lowercase() == name.key())
}

/// Whether the name starts with a dot, which no agent's or team's name does.
fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn record_of(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}.json", path.file_name().unwrap_or_default().display()))
}

pub(super) fn folder_of_record(record: &Path) -> Option<PathBuf> {
    let name = record.file_name()?.to_str()?.strip_prefix('.')?.strip_suffix(".json")?;
    Some(record.with_file_name(name))
}
