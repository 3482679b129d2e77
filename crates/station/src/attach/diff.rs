//! The `diff` and `diff:REF` attachments.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crewline_protocol::ops::{Attached, LeftOut};
use crewline_protocol::{Code, Error, Result, limits};

use super::history::{commit, find_commit, fork_point, head_or_empty_tree};
use super::patch::{self, FilePatch, Kind};
use super::restrictions::Restrictions;
use super::{fenced, refused, screening, too_large};
use crate::git::reader::Git;
use crate::home::folder;

/// How many of the files that were left out are named in a message or an error.
const MAX_NAMED: usize = 20;

/// Returns the text to append to the message, and adds the diff's files to `report`.
///
/// `since` is empty for the work that is not committed.
pub async fn read(
    git: &Git,
    restrictions: &Restrictions,
    since: &str,
    report: &mut Attached,
) -> Result<String> {
    let (what, diff, uncommitted) = match since.split_once("..") {
        Some((from, to)) => {
            let ends = match to.strip_prefix('.') {
                Some(to) => [fork_point(git, from, to, None).await?, commit(git, to).await?],
                None => [commit(git, from).await?, commit(git, to).await?],
            };
            (format!("commits {since}"), run(git, &[&ends[0], &ends[1]]).await?, String::new())
        }
        None => read_working_tree(git, since, report).await?,
    };
    let patches = patch::split(&diff);
    let secrets =
        screening::secrets_in(&patches, &patch::split(&uncommitted), restrictions, &git.top);
    patches.iter().for_each(|patch| record(patch, secrets.get(&patch.path), report));

    let kept = patches.iter().filter(|patch| !secrets.contains_key(&patch.path));
    let text: String = kept.map(|patch| patch.text).collect();
    // Refuse an empty diff, which a reviewer would approve, and name any files that are left out.
    let empty = format!("the diff of {what} in {} is empty", git.top.display());
    let block = fenced(&format!("diff ({what})"), "diff", &text);
    match (text.is_empty(), secrets.is_empty()) {
        (false, true) => Ok(block),
        (false, false) => Ok(format!("{block}\nLeft out as possibly secret: {}", names(&secrets))),
        (true, true) => Err(refused(empty).hint(match since.is_empty() || since.contains("..") {
            true => "For work that is committed, attach `diff:REF`, such as diff:main.".into(),
            false => {
                format!("For the changes that {since} has made, attach `diff:HEAD...{since}`.")
            }
        })),
        (true, false) => {
            Err(refused(format!("{empty}, apart from what may be secret: {}", names(&secrets)))
                .hint("Put the parts that are not secret in the message."))
        }
    }
}

/// Returns a description of the diff, the diff, and the diff of the uncommitted work alone.
async fn read_working_tree(
    git: &Git,
    since: &str,
    report: &mut Attached,
) -> Result<(String, String, String)> {
    let (scratch, head) =
        (tempfile::tempdir().map_err(Error::internal)?, head_or_empty_tree(git).await?);
    let (mut what, base) = match since {
        "" => ("uncommitted work".to_owned(), head.clone()),
        _ => {
            let merging = find_commit(git, "MERGE_HEAD").await?;
            let base = fork_point(git, since, "HEAD", merging.as_deref()).await?;
            let branch =
                folder::origin(&git.top).branch.map(|it| format!(", on {it},")).unwrap_or_default();
            report.sources.push(format!(
                "The diff has your own checkout's changes{branch} since it left {since}. \
                 `diff:HEAD...{since}` has the changes of {since}."
            ));
            (format!("all work since {since}"), base)
        }
    };
    let git = if git.contains_home() {
        what += ", without new files";
        let reason = "this checkout holds your home folder".into();
        report.left_out.push(LeftOut { path: "every untracked file".into(), reason });
        git.clone()
    } else {
        with_new_files(git, scratch.path()).await?
    };
    refuse_large_new_files(&git, &base).await?;
    let diff = run(&git, &[&base]).await?;
    let uncommitted = match base == head {
        true => diff.clone(),
        // Only what is sent needs checking. A merge in progress can make the rest very large.
        false => {
            let patches = patch::split(&diff);
            let paths = patches.iter().flat_map(|patch| [&*patch.path, &*patch.old_path]);
            match run(&git, &[&head]).await {
                Err(error) if error.code == Code::TooLarge => {
                    run_for(&git, &[&head], paths).await?
                }
                uncommitted => uncommitted?,
            }
        }
    };
    Ok((what, diff, uncommitted))
}

/// Fails if a new text file is too large for a message, before Git reads the whole file.
async fn refuse_large_new_files(git: &Git, base: &str) -> Result<()> {
    let list = ["diff", "--name-only", "-z", "--diff-filter=A", "--no-ext-diff", base, "--"];
    let listed = git.run(&list).await?.output;
    for name in listed.split(|byte| *byte == 0).map(OsStr::from_bytes) {
        let path = git.top.join(name);
        let size = path.symlink_metadata().ok().filter(|it| it.is_file()).map_or(0, |it| it.len());
        if size <= limits::BODY_BYTES as u64 || looks_binary(&path) {
            continue;
        }
        let check = ["check-attr", "-z", "diff", "--"].map(OsStr::new);
        let attribute = git.run(&[&check[..], &[name]].concat()).await?.output;
        // A file with the `-diff` attribute is sent by name only, like a binary file.
        if !attribute.ends_with(b"\0unset\0") {
            let mebibytes = size as f64 / f64::from(1 << 20);
            let cause = format!(
                "the diff has the new file {name:?} of {mebibytes:.1} MiB, and a message holds 1 MiB"
            );
            return Err(Error::new(Code::TooLarge, cause)
                .hint("Have Git ignore that file, or attach the others by their paths."));
        }
    }
    Ok(())
}

/// Whether a file is binary by Git's rule: a NUL in the first 8000 bytes.
fn looks_binary(path: &Path) -> bool {
    let mut start = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(8000).read_to_end(&mut start));
    start.contains(&0)
}

async fn run(git: &Git, ends: &[&str]) -> Result<String> {
    run_for(git, ends, []).await
}

/// Runs `git diff`, for `paths` alone if there are any.
async fn run_for<'a>(
    git: &Git,
    ends: &[&'a str],
    paths: impl IntoIterator<Item = &'a str>,
) -> Result<String> {
    // Override the user's settings: plain output, and no program that a repository names.
    let mut args = vec!["diff", "--no-color", "--no-ext-diff", "--no-textconv"];
    args.extend(["--src-prefix=a/", "--dst-prefix=b/"]);
    // Show an edited submodule only as dirty, since its diff would run under its own settings.
    args.extend(["--submodule=short", "--ignore-submodules=untracked"]);
    args.extend(ends.iter().copied().chain(["--"]).chain(paths));
    let ran = git.run(&args).await?;
    if ran.output.len() > limits::BODY_BYTES {
        let start = String::from_utf8_lossy(&ran.output);
        let largest = patch::split(&start).into_iter().max_by_key(|patch| patch.text.len());
        let name = largest.map(|patch| patch.path).unwrap_or_default();
        let error = too_large("the diff");
        let hint = format!("The largest change in its first MiB is to {name:?}. {}", error.hint);
        return Err(error.hint(hint));
    }
    // Decode lossily, so that one file in a legacy encoding does not block the whole review.
    Ok(String::from_utf8_lossy(&ran.ok()?).into_owned())
}

fn record(patch: &FilePatch, why_secret: Option<&String>, report: &mut Attached) {
    let path = patch.path.clone();
    let reason = match (why_secret, patch.kind) {
        (Some(why), _) if patch.old_path != path => format!("{why} (it was {})", patch.old_path),
        (Some(why), _) => why.clone(),
        (None, Kind::Binary) => "it is binary, so only its name was sent".into(),
        (None, Kind::Repository) => {
            "it is a repository of its own, so only its commit was sent".into()
        }
        (None, Kind::Text | Kind::Symlink) => return report.files.push(path),
    };
    report.left_out.push(LeftOut { path, reason });
}

fn names(secrets: &BTreeMap<String, String>) -> String {
    let mut names = Vec::from_iter(secrets.keys().take(MAX_NAMED).map(|path| format!("{path:?}")));
    if secrets.len() > MAX_NAMED {
        names.push(format!("and {} more", secrets.len() - MAX_NAMED));
    }
    names.join(", ")
}

/// A Git that sees new files as added. It writes only to `scratch`, never to the repository.
async fn with_new_files(git: &Git, scratch: &Path) -> Result<Git> {
    let path_of = async |name| {
        let path = git.line(&["rev-parse", "--git-path", name]).await?;
        Ok::<_, Error>(git.top.join(path.unwrap_or_default()))
    };
    let (index, objects) = (path_of("index").await?, path_of("objects").await?);
    prepare_scratch(scratch, &index, &objects)
        .map_err(|cause| Error::file("copy", &index, cause))?;
    let git = (git.clone().with_var("GIT_INDEX_FILE", scratch.join("index")))
        .with_var("GIT_OBJECT_DIRECTORY", scratch.join("objects"));
    let added = git
        .run(&["-c", "core.sparseCheckout=false", "add", "--intent-to-add", "--ignore-errors", "."])
        .await?;
    // Exit code 1 means that some path cannot be added, such as an empty nested repository.
    if added.code == Some(1) { Ok(git) } else { added.ok().map(|_| git) }
}

fn prepare_scratch(scratch: &Path, index: &Path, objects: &Path) -> io::Result<()> {
    fs::create_dir_all(scratch.join("objects/info"))?;
    fs::write(scratch.join("objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
    let mut index = match File::open(index) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(()),
        index => index?,
    };
    let mut copy = File::create(scratch.join("index"))?;
    io::copy(&mut index, &mut copy)?;
    // Keep the index's time, which Git uses to detect files that changed as they were indexed.
    copy.set_modified(index.metadata()?.modified()?)
}
