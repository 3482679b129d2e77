//! `diff` and `diff:REF`.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use crewline_protocol::{Error, Result, limits};

use super::git::Git;
use super::{refused, too_large};

/// What the diff is of, and its text. `since` is empty for the work that is not committed.
pub async fn read(git: &Git, since: &str) -> Result<(String, String)> {
    let scratch = tempfile::tempdir().map_err(Error::internal)?;
    let (what, git, ends) = match since.split_once("..") {
        Some((from, to)) => {
            let ends = match to.strip_prefix('.') {
                Some(to) => [fork_point(git, from, to).await?, commit(git, to).await?],
                None => [commit(git, from).await?, commit(git, to).await?],
            };
            (format!("commits {since}"), git.clone(), ends.to_vec())
        }
        None => {
            let (what, base) = match since {
                "" => ("uncommitted work".to_owned(), head_or_nothing(git).await?),
                _ => (format!("all work since {since}"), fork_point(git, since, "HEAD").await?),
            };
            match git.holds_the_home() {
                true => (format!("{what}, without new files"), git.clone(), vec![base]),
                false => (what, with_new_files(git, scratch.path()).await?, vec![base]),
            }
        }
    };
    // Whatever the person's settings: plain, and made by no program that a repository names.
    let mut args = vec!["diff", "--no-color", "--no-ext-diff", "--no-textconv"];
    args.extend(["--src-prefix=a/", "--dst-prefix=b/"]);
    // A submodule with edits is named as dirty. Their text would be made under its own settings.
    args.extend(["--submodule=short", "--ignore-submodules=untracked"]);
    args.extend(ends.iter().map(String::as_str).chain(["--"]));
    let ran = git.run(&args).await?;
    if ran.output.len() > limits::BODY_BYTES {
        return Err(too_large("the diff"));
    }
    match ran.ok()? {
        // A reviewer who is sent nothing finds nothing wrong.
        text if text.is_empty() => {
            Err(refused(format!("the diff of {what} in {} is empty", git.top.display()))
                .hint("For work that is committed, attach `diff:REF`, such as diff:main."))
        }
        // One file in an old encoding must not stand in the way of reviewing the rest.
        text => Ok((what, String::from_utf8_lossy(&text).into_owned())),
    }
}

/// Only the hash goes on to other commands, so that what was typed is never an option or a path.
async fn commit(git: &Git, name: &str) -> Result<String> {
    let name = if name.is_empty() { "HEAD" } else { name };
    find_commit(git, name).await?.ok_or_else(|| {
        refused(format!("{name:.200} is no branch, tag or commit in {}", git.top.display()))
    })
}

async fn find_commit(git: &Git, name: &str) -> Result<Option<String>> {
    let wanted = format!("{name}^{{commit}}");
    let found =
        git.line(&["rev-parse", "--quiet", "--verify", "--end-of-options", &wanted]).await?;
    Ok(found.filter(|hash| hash.bytes().all(|byte| byte.is_ascii_hexdigit())))
}

/// From here on, so that what others have added to `from` does not show as taken away.
async fn fork_point(git: &Git, from: &str, to: &str) -> Result<String> {
    let (from, to) = (commit(git, from).await?, commit(git, to).await?);
    Ok(git.line(&["merge-base", &from, &to]).await?.unwrap_or(from))
}

/// Before the first commit, everything is new.
async fn head_or_nothing(git: &Git) -> Result<String> {
    match find_commit(git, "HEAD").await? {
        Some(head) => Ok(head),
        None => Ok(git.line(&["hash-object", "-t", "tree", "--stdin"]).await?.unwrap_or_default()),
    }
}

/// A Git that sees new files as added. It writes only to `scratch`, never to the repository.
async fn with_new_files(git: &Git, scratch: &Path) -> Result<Git> {
    let path_of = async |name| {
        let path = git.line(&["rev-parse", "--git-path", name]).await?;
        Ok::<_, Error>(git.top.join(path.unwrap_or_default()))
    };
    let (index, objects) = (path_of("index").await?, path_of("objects").await?);
    lay_out(scratch, &index, &objects).map_err(|cause| Error::file("copy", &index, cause))?;
    let git = (git.clone().with_var("GIT_INDEX_FILE", scratch.join("index")))
        .with_var("GIT_OBJECT_DIRECTORY", scratch.join("objects"));
    let added = git
        .run(&["-c", "core.sparseCheckout=false", "add", "--intent-to-add", "--ignore-errors", "."])
        .await?;
    // 1 says that something cannot be added at all, such as an empty repository inside this one.
    if added.code == Some(1) { Ok(git) } else { added.ok().map(|_| git) }
}

fn lay_out(scratch: &Path, index: &Path, objects: &Path) -> io::Result<()> {
    fs::create_dir_all(scratch.join("objects/info"))?;
    fs::write(scratch.join("objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
    let mut index = match File::open(index) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(()),
        index => index?,
    };
    let mut copy = File::create(scratch.join("index"))?;
    io::copy(&mut index, &mut copy)?;
    // By this time Git knows which files may have changed just as they were indexed.
    copy.set_modified(index.metadata()?.modified()?)
}
