//! Which repository a folder is in. Read from Git's own files, so that no process is spawned.

use std::fs;
use std::path::{Path, PathBuf};

use crewline_protocol::Folder;

/// What makes the team of `cwd`: its repository, worktrees included, or else the folder itself.
pub fn of(cwd: &Path) -> Folder {
    let cwd = resolved(cwd);
    let (root, named_after) = match git_dir(&cwd) {
        None => (cwd.clone(), cwd),
        Some((checkout, git_dir)) => {
            let common = pointer(&git_dir.join("commondir"), "").unwrap_or(git_dir.clone());
            let named_after = match common.file_name().and_then(|name| name.to_str()) {
                _ if common == git_dir => checkout,
                // `.git`, or `.bare` in the layout where every checkout is a worktree.
                Some(name) if name.starts_with('.') => {
                    common.parent().unwrap_or(&common).to_owned()
                }
                _ => common.with_extension(""),
            };
            (common, named_after)
        }
    };
    let name = named_after.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Folder { root: root.to_string_lossy().into_owned(), name }
}

/// The branch that is checked out at `cwd`, if any is.
pub fn branch(cwd: &Path) -> Option<String> {
    let head = fs::read_to_string(git_dir(&resolved(cwd))?.1.join("HEAD")).ok()?;
    // With reftables the file names a placeholder, and the real branch is not to be had from it.
    Some(head.trim().strip_prefix("ref: refs/heads/")?.to_owned()).filter(|it| it != ".invalid")
}

/// The top of the checkout that holds `cwd`, and its Git directory.
fn git_dir(cwd: &Path) -> Option<(PathBuf, PathBuf)> {
    cwd.ancestors().find_map(|folder| {
        let entry = folder.join(".git");
        let git_dir = pointer(&entry, "gitdir:").unwrap_or(entry);
        // Codex's sandbox can leave empty `.git` folders behind, which are no repositories.
        git_dir.join("HEAD").is_file().then(|| (folder.to_owned(), resolved(&git_dir)))
    })
}

/// The path that a file holds after `prefix`, which is relative to that file.
fn pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = fs::read_to_string(file).ok()?;
    Some(resolved(&file.parent()?.join(text.strip_prefix(prefix)?.trim())))
}

pub(crate) fn resolved(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}
