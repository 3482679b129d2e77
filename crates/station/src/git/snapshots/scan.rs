//! Finding a checkout's uncommitted files, and what has become of them since the last look.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crewline_protocol::{Code, Error, Result};
use serde::{Deserialize, Serialize};

use super::files::{self, Blobs, Content, MAX_FILE_BYTES};
use super::{Entry, Manifest};
use crate::git::worktree::{Git, entries};

/// The limits of one snapshot. Tracked files are taken first.
const MAX_FILES: usize = 5000;
const MAX_BYTES: u64 = 128 << 20;
const MAX_NAMED: usize = 20;
/// A file that was written this shortly before a scan could change again and keep its times.
const TIMESTAMP_GRAIN_MS: i64 = 2000;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Scan {
    at_ms: i64,
    head: Option<String>,
    files: BTreeMap<String, Seen>,
    /// The first few of the files whose content is not kept.
    pub skipped: Vec<String>,
    /// The uncommitted files that are past the limit, and so not in `files`.
    #[serde(skip)]
    overflow: BTreeSet<String>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Seen {
    entry: Entry,
    /// Its time of change in milliseconds, its size and its inode.
    stamp: Option<(i64, u64, u64)>,
}

/// What has become of a file between two scans.
pub struct Change {
    pub path: String,
    pub at_ms: i64,
    pub outcome: Outcome,
}

pub enum Outcome {
    Edited(Entry),
    Committed,
    /// Its edits are gone, and are in no commit.
    Reverted,
}

struct Listed {
    path: String,
    base: Option<String>,
    is_tracked: bool,
}

impl Scan {
    pub async fn take(
        git: &Git<'_>,
        top: &Path,
        before: &Self,
        blobs: &mut Blobs,
        at_ms: i64,
    ) -> Result<Self> {
        let mut scan = Self { at_ms, ..Self::default() };
        let mut listed = scan.parse_status(&status(git).await?);
        listed.sort_by_key(|it| (!it.is_tracked, !before.files.contains_key(&it.path)));
        let mut bytes = 0;
        for Listed { path, base, .. } in listed {
            if scan.files.len() >= MAX_FILES {
                scan.skipped.push(path.clone());
                scan.overflow.insert(path);
                continue;
            }
            let metadata = files::metadata(top, &path);
            let stamp = metadata
                .as_ref()
                .map(|it| (it.ctime() * 1000 + it.ctime_nsec() / 1_000_000, it.len(), it.ino()));
            let size = metadata.map_or(0, |it| it.len());
            let is_settled = stamp.is_some_and(|it| it.0 + TIMESTAMP_GRAIN_MS < before.at_ms);
            let content = match before.files.get(&path).filter(|it| it.stamp == stamp && is_settled)
            {
                _ if size > MAX_FILE_BYTES || bytes + size > MAX_BYTES => Content::Skipped,
                Some(seen) if seen.entry.content != Content::Skipped => seen.entry.content.clone(),
                _ => blobs.store(top, &path)?,
            };
            match content {
                Content::Skipped => scan.skipped.push(path.clone()),
                _ => bytes += size,
            }
            // A file that was removed from the index alone is listed twice, first with its base.
            scan.files.entry(path).or_insert(Seen { entry: Entry { content, base }, stamp });
        }
        let more = scan.skipped.len().saturating_sub(MAX_NAMED);
        scan.skipped.truncate(MAX_NAMED);
        scan.skipped.extend((more > 0).then(|| format!("({more} more)")));
        Ok(scan)
    }

    fn parse_status(&mut self, output: &[u8]) -> Vec<Listed> {
        let mut listed = Vec::new();
        for line in entries(output) {
            let text = String::from_utf8_lossy(line);
            // The number of fields before the path, and the one that has the object in `HEAD`.
            let (count, base) = match line[0] {
                b'1' => (8, Some(6)),
                b'u' => (10, Some(8)),
                b'?' => (1, None),
                _ => {
                    let head = text.strip_prefix("# branch.oid ").filter(|it| *it != "(initial)");
                    self.head = head.map(str::to_owned).or(self.head.take());
                    continue;
                }
            };
            let fields = Vec::from_iter(text.splitn(count + 1, ' '));
            let Some(path) = fields.get(count).map(|it| it.to_string()) else { continue };
            // A repository inside the checkout is listed as a folder.
            if str::from_utf8(line).is_err() || path.ends_with('/') {
                self.skipped.push(path);
                continue;
            }
            let object = base
                .map(|at| fields[at].to_owned())
                .filter(|it| it.bytes().any(|digit| digit != b'0'));
            listed.push(Listed { path, base: object, is_tracked: base.is_some() });
        }
        listed
    }

    pub fn manifest(&self) -> Manifest {
        self.files.iter().map(|(path, seen)| (path.clone(), seen.entry.clone())).collect()
    }

    pub fn is_uncommitted(&self, path: &str) -> bool {
        self.files.contains_key(path) || self.overflow.contains(path)
    }

    pub async fn changes_since(
        &self,
        before: &Self,
        git: &Git<'_>,
        top: &Path,
    ) -> Result<Vec<Change>> {
        let change = |path: &String, outcome| Change {
            path: path.clone(),
            at_ms: files::changed_at_ms(top, path),
            outcome,
        };
        let mut changes = Vec::new();
        for (path, now) in &self.files {
            let is_same = before.files.get(path).is_some_and(|was| match now.entry.content {
                Content::Skipped => was.stamp == now.stamp,
                _ => was.entry.content.is_like(&now.entry.content),
            });
            if !is_same {
                changes.push(change(path, Outcome::Edited(now.entry.clone())));
            }
        }
        let mut committed = None;
        for (path, was) in before.files.iter().filter(|(path, _)| !self.is_uncommitted(path)) {
            let mut is_committed = files::read(top, path).0.is_like(&was.entry.content);
            // It may have been edited further before the commit, or the branch switched after it.
            if !is_committed {
                if committed.is_none() {
                    committed =
                        Some(before.files_committed_since(git, self.head.as_deref()).await?);
                }
                is_committed = committed.iter().any(|paths| paths.contains(path));
            }
            changes.push(change(
                path,
                if is_committed { Outcome::Committed } else { Outcome::Reverted },
            ));
        }
        Ok(changes)
    }

    /// The files in the commits that have been made in this checkout since this scan.
    async fn files_committed_since(
        &self,
        git: &Git<'_>,
        head: Option<&str>,
    ) -> Result<BTreeSet<String>> {
        let Some(head) = head else { return Ok(BTreeSet::new()) };
        // Other worktrees commit to branches too, and only this checkout's reflog tells them apart.
        let reflog = [
            "log",
            "--walk-reflogs",
            "--no-show-signature",
            "-n200",
            "--date=unix",
            "--format=%H %gd %gs",
            "HEAD",
            "--",
        ];
        let reflog = git.lines(&reflog).await?;
        let is_own_commit = |line: &&String| {
            let (at, action) =
                line.split_once("@{").and_then(|it| it.1.split_once("} ")).unwrap_or_default();
            action.starts_with("commit")
                && at.parse::<i64>().is_ok_and(|at| at >= self.at_ms / 1000)
        };
        let commits = reflog.iter().filter(is_own_commit).filter_map(|line| line.split(' ').next());
        // With no reflog, the best guess is the latest commit.
        let commits = commits
            .chain(reflog.is_empty().then_some(head))
            .filter(|it| Some(*it) != self.head.as_deref());
        let input: String = commits.map(|commit| format!("{commit}\n")).collect();
        let diff = [
            "diff-tree",
            "--stdin",
            "-r",
            "-m",
            "--root",
            "-z",
            "--name-only",
            "--no-commit-id",
            "--no-renames",
        ];
        let output = git.bytes(&diff, input.as_bytes()).await?;
        Ok(entries(&output).map(|path| String::from_utf8_lossy(path).into_owned()).collect())
    }
}

/// Runs `git status` with no filter. A filter can run a script of the checkout's, which a sandboxed
/// agent could have written.
async fn status(git: &Git<'_>) -> Result<Vec<u8>> {
    let filters =
        git.find_bytes(&["config", "-z", "--name-only", "--get-regexp", r"^filter\."]).await?;
    let mut args = Vec::new();
    for key in entries(&filters.unwrap_or_default()).map(String::from_utf8_lossy) {
        if key.contains('=') {
            return Err(Error::new(
                Code::GitFailed,
                "a Git filter with `=` in its name cannot be turned off",
            ));
        }
        // An empty value is no command, and also false.
        args.extend(["-c".to_owned(), format!("{key}=")]);
    }
    let status =
        ["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"];
    args.extend(
        status
            .into_iter()
            .chain(["--untracked-files=all", "--ignore-submodules=all"])
            .map(String::from),
    );
    git.bytes(&args, &[]).await
}
