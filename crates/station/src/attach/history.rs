//! Finds the commits that a diff runs between.

use crewline_protocol::{Error, Result};

use super::refused;
use crate::git::reader::Git;

/// Resolves `name` to a commit hash. Only the hash is passed to other commands, so that user input
/// is never read as an option or a path.
pub async fn commit(git: &Git, name: &str) -> Result<String> {
    let name = if name.is_empty() { "HEAD" } else { name };
    find_commit(git, name).await?.ok_or_else(|| {
        refused(format!("{name:.200} is no branch, tag or commit in {}", git.top.display()))
    })
}

pub async fn find_commit(git: &Git, name: &str) -> Result<Option<String>> {
    let wanted = format!("{name}^{{commit}}");
    let found =
        git.line(&["rev-parse", "--quiet", "--verify", "--end-of-options", &wanted]).await?;
    Ok(found.filter(|hash| hash.bytes().all(|byte| byte.is_ascii_hexdigit())))
}

/// Returns the commit where `to` forked from `from`. A diff from there omits later work on `from`.
///
/// `merging` is a commit that is being merged into `to`, whose work is in the working tree already.
pub async fn fork_point(git: &Git, from: &str, to: &str, merging: Option<&str>) -> Result<String> {
    let (ours, theirs) = (commit(git, to).await?, commit(git, from).await?);
    let args = [&["merge-base", &theirs, &ours], merging.as_slice()].concat();
    let base = git.line(&args).await?;
    let is_shallow = git.line(&["rev-parse", "--is-shallow-repository"]).await?;
    let is_shallow = is_shallow.as_deref() == Some("true");
    let [from, to] = [from, to].map(|name| if name.is_empty() { "HEAD" } else { name });
    match base {
        Some(base) if !is_shallow || !may_hide_a_base(git, &base, [&ours, &theirs]).await? => {
            Ok(base)
        }
        _ if is_shallow => Err(refused(format!(
            "{} is a shallow clone, and lacks the history that shows where {to:.200} left {from:.200}",
            git.top.display()
        ))
        .hint("Run `git fetch --unshallow`, or attach `diff` for the uncommitted work alone.")),
        _ => Err(refused(format!("{to:.200} and {from:.200} have no commit in common"))
            .hint("Name the branch that the work began on, or compare two trees with `diff:A..B`.")),
    }
}

/// Whether either side's history is cut off after `base`, which may hide a later common commit.
async fn may_hide_a_base(git: &Git, base: &str, ends: [&str; 2]) -> Result<bool> {
    let newest_time = async |args: &[&str]| {
        let line = git.line(&[&["rev-list", "--timestamp", "-1"], args].concat()).await?;
        Ok::<_, Error>(line.and_then(|line| line.split(' ').next()?.parse::<i64>().ok()))
    };
    // Git shows a commit whose parents were not fetched as having none.
    let cut_at = newest_time(&["--max-parents=0", &ends.join("...")]).await?;
    Ok(cut_at.is_some() && cut_at >= newest_time(&[base]).await?)
}

/// Returns `HEAD`, or the empty tree before the first commit, so that every file counts as new.
pub async fn head_or_empty_tree(git: &Git) -> Result<String> {
    match find_commit(git, "HEAD").await? {
        Some(head) => Ok(head),
        None => Ok(git.line(&["hash-object", "-t", "tree", "--stdin"]).await?.unwrap_or_default()),
    }
}
