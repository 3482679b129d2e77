//! Attaching a file from the sender's checkout.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crewline_protocol::{Result, limits};

use super::restrictions::Restrictions;
use super::{refused, screening, too_large};
use crate::git::credentials::{self, Finding};
use crate::git::reader::Git;
use crate::home::folder;

/// Reads a file to attach. Returns its path from the top of the checkout, and its text.
pub async fn read(
    git: &Git,
    restrictions: &Restrictions,
    cwd: &Path,
    entry: &str,
) -> Result<(PathBuf, String)> {
    let refuse = |why: &str| refused(format!("{entry:.200} cannot be attached: {why}"));
    // People give paths relative to their folder, but models often start from the checkout's top.
    let path = (cwd.join(entry).canonicalize())
        .or_else(|cause| git.top.join(entry).canonicalize().map_err(|_| cause))
        .map_err(|cause| refuse(&cause.to_string()))?;
    let Ok(inside) = path.strip_prefix(&git.top) else {
        return Err(refuse(&format!("it leads outside the checkout {}", git.top.display())));
    };
    if !path.is_file() {
        return Err(refuse("it is not a plain file"));
    }
    if let Some(why) = restrictions.check(&path) {
        return Err(refuse(&why).hint("Leave it out, or ask your user to send it."));
    }
    if !is_shown_by_git(git, &path).await? {
        let untracked = "Git does not track it, and this checkout holds your home folder";
        return Err(refuse(if git.contains_home() { untracked } else { "Git ignores it" }));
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
    let text = text.map_err(|_| refuse("it is binary, or text that is not UTF-8"))?;
    if let Some(finding) = find_credentials(git, entry, &path, &text).await? {
        return Err(refuse(&format!("it looks like credentials, since {finding}"))
            .hint("Leave it out, or put the parts that are not secret in the message."));
    }
    Ok((inside.to_owned(), text))
}

/// Checks a file for credentials. `path` is `entry` with symlinks resolved.
async fn find_credentials(
    git: &Git,
    entry: &str,
    path: &Path,
    text: &str,
) -> Result<Option<Finding>> {
    let top = path.parent().and_then(folder::checkout).unwrap_or_else(|| git.top.clone());
    let mut object = OsString::from("HEAD:");
    object.push(path.strip_prefix(&top).unwrap_or(path));
    let args = [OsStr::new("cat-file"), OsStr::new("blob"), &object];
    let committed = git.in_checkout(&top).run(&args).await?.ok().ok();
    let committed = committed.as_deref().map(String::from_utf8_lossy);
    // Check the link's name too: a link called `.env` shows what its target is for.
    let by_link = credentials::check_name(entry.as_ref()).filter(|_| committed.is_none());
    Ok(by_link.or_else(|| screening::check_file(path, text, committed.as_deref())))
}

/// Whether a file is tracked, or new and not ignored. The same must be true of each nested
/// repository between the file and the top. Git never lists anything in `.git`.
async fn is_shown_by_git(git: &Git, path: &Path) -> Result<bool> {
    let mut path = path.to_owned();
    while path != git.top {
        let Some(top) = path.parent().and_then(folder::checkout) else { return Ok(false) };
        let git = git.in_checkout(&top);
        let also = if git.contains_home() { "--cached" } else { "--others" };
        let list = ["ls-files", "--cached", also, "--exclude-standard", "--"].map(Path::new);
        let listed = git.run(&[&list[..], &[&path]].concat()).await?.ok()?;
        if listed.is_empty() {
            return Ok(false);
        }
        path = top;
    }
    Ok(true)
}
