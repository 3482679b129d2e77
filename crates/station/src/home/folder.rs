//! Which repository a folder is in. Read from Git's own files, so that no process is spawned.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use crewline_protocol::{Folder, Origin};

/// Returns what identifies the team of `cwd`: its repository, including worktrees, or else the
/// folder itself.
pub fn of(cwd: &Path) -> Folder {
    let cwd = resolved(cwd);
    let (root, named_after) = match git_dir(&cwd) {
        None => (cwd.clone(), cwd),
        Some((checkout, git_dir)) => {
            let common = common_dir(&git_dir);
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

/// Returns `cwd` with the branch and commit that are checked out there.
pub fn origin(cwd: &Path) -> Origin {
    let cwd = resolved(cwd);
    let (branch, commit) = git_dir(&cwd).and_then(|(_, dir)| head(&dir)).unwrap_or_default();
    Origin { cwd: cwd.to_string_lossy().into_owned(), branch, commit }
}

/// The top of the checkout that holds `path`.
pub(crate) fn checkout(path: &Path) -> Option<PathBuf> {
    git_dir(&resolved(path)).map(|(top, _)| top)
}

/// The branch, unless `HEAD` is detached, and the commit, unless there is none yet.
fn head(git_dir: &Path) -> Option<(Option<String>, Option<String>)> {
    let head = fs::read_to_string(git_dir.join("HEAD")).ok()?;
    let Some(branch) = head.trim().strip_prefix("ref: refs/heads/") else {
        return Some((None, short_hash(&head)));
    };
    // With reftables, `HEAD` names a placeholder, and only running Git gives the branch or commit.
    (branch != ".invalid").then(|| (Some(branch.to_owned()), tip(&common_dir(git_dir), branch)))
}

fn tip(common_dir: &Path, branch: &str) -> Option<String> {
    if let Ok(loose) = fs::read_to_string(common_dir.join("refs/heads").join(branch)) {
        return short_hash(&loose);
    }
    // Stream the file: branches come before remotes and tags, which can be very numerous.
    let packed = BufReader::new(File::open(common_dir.join("packed-refs")).ok()?);
    let name = format!(" refs/heads/{branch}");
    packed.lines().map_while(Result::ok).find_map(|line| short_hash(line.strip_suffix(&name)?))
}

/// Shortens a hash to twelve digits. That is unique in the largest repositories, and saves tokens.
fn short_hash(text: &str) -> Option<String> {
    text.get(..12).filter(|it| it.bytes().all(|byte| byte.is_ascii_hexdigit())).map(str::to_owned)
}

fn common_dir(git_dir: &Path) -> PathBuf {
    pointer(&git_dir.join("commondir"), "").unwrap_or(git_dir.to_owned())
}

/// The top of the checkout that holds `cwd`, and its Git directory.
pub(crate) fn git_dir(cwd: &Path) -> Option<(PathBuf, PathBuf)> {
    cwd.ancestors().find_map(|folder| {
        let entry = folder.join(".git");
        let git_dir = pointer(&entry, "gitdir:").unwrap_or(entry);
        // Codex's sandbox can leave empty `.git` folders behind, which are no repositories.
        git_dir.join("HEAD").is_file().then(|| (folder.to_owned(), resolved(&git_dir)))
    })
}

/// Reads the path that follows `prefix` in a file, and resolves it relative to that file.
fn pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = fs::read_to_string(file).ok()?;
    Some(resolved(&file.parent()?.join(text.strip_prefix(prefix)?.trim())))
}

pub(crate) fn resolved(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

/// Returns a folder's real path. Appending `.` makes this fail for a file.
pub fn enter(path: &Path) -> crewline_protocol::Result<PathBuf> {
    let entered = path.join(".").canonicalize();
    entered.map_err(|cause| crewline_protocol::Error::file("enter", path, cause))
}
