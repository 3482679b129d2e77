//! A file in the sender's checkout.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crewline_protocol::{Result, limits};

use super::git::Git;
use super::{refused, too_large};
use crate::folder;

/// Its path from the top of the checkout, and its text.
pub async fn read(git: &Git, cwd: &Path, entry: &str) -> Result<(PathBuf, String)> {
    let refuse = |why: &str| refused(format!("{entry:.200} cannot be attached: {why}"));
    // People write a path from where they stand, and models as often from the top.
    let path = (cwd.join(entry).canonicalize())
        .or_else(|cause| git.top.join(entry).canonicalize().map_err(|_| cause))
        .map_err(|cause| refuse(&cause.to_string()))?;
    let Ok(inside) = path.strip_prefix(&git.top) else {
        return Err(refuse(&format!("it leads outside the checkout {}", git.top.display())));
    };
    if !path.is_file() {
        return Err(refuse("it is not a plain file"));
    }
    if !is_shown_by_git(git, &path).await? {
        let untracked = "Git does not track it, and this checkout holds your home folder";
        return Err(refuse(if git.holds_the_home() { untracked } else { "Git ignores it" }));
    }
    let mut bytes = Vec::new();
    File::open(&path)
        .and_then(|file| file.take(limits::BODY_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| refuse(&cause.to_string()))?;
    if bytes.contains(&0) {
        return Err(refuse("it is binary, or text in UTF-16 and not UTF-8"));
    }
    if bytes.len() > limits::BODY_BYTES {
        return Err(too_large(entry));
    }
    let text = String::from_utf8(bytes);
    Ok((inside.to_owned(), text.map_err(|_| refuse("it is binary, or text that is not UTF-8"))?))
}

/// Whether it is tracked, or new and not ignored. The same must hold of each repository that lies
/// between it and the top. Nothing in `.git` is ever listed.
async fn is_shown_by_git(git: &Git, path: &Path) -> Result<bool> {
    let mut path = path.to_owned();
    while path != git.top {
        let Some(top) = path.parent().and_then(folder::checkout) else { return Ok(false) };
        let git = git.in_checkout(&top);
        let also = if git.holds_the_home() { "--cached" } else { "--others" };
        let list = ["ls-files", "--cached", also, "--exclude-standard", "--"].map(Path::new);
        let listed = git.run(&[&list[..], &[&path]].concat()).await?.ok()?;
        if listed.is_empty() {
            return Ok(false);
        }
        path = top;
    }
    Ok(true)
}
