//! Counting a branch's own changes, excluding changes merged in from other branches.

use std::collections::HashMap;

use crewline_protocol::Result;

use super::git::entries;
use super::{Git, Worktree};
use crate::sys::process::Vars;

/// The branches that work is usually merged into, besides the branch that it started from.
const MAIN_BRANCHES: [&str; 4] = [
    "refs/heads/main",
    "refs/heads/master",
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
];

/// The lines added and deleted in each file.
type Changes = HashMap<Vec<u8>, (u64, u64)>;

impl Worktree {
    /// Summarizes the branch's own changes in the format of `git diff --shortstat`, or as "none".
    pub(super) async fn diffstat(&self, vars: &Vars) -> Result<String> {
        let git = self.git(vars);
        let mut own: Option<Changes> = None;
        for base in self.bases(&git, "HEAD").await? {
            let diff = ["diff-tree", "-r", "-z", "-M", "--numstat", &base, "HEAD", "--"];
            let changes = parse(&git.bytes(&diff, &[]).await?);
            own = Some(match own {
                Some(own) => in_both(own, &changes),
                None => changes,
            });
        }
        Ok(describe(&own.unwrap_or_default()))
    }

    /// Returns the newest commits that the branch shares with others. There can be several, if it
    /// has merged from several branches.
    pub(super) async fn bases(&self, git: &Git<'_>, tip: &str) -> Result<Vec<String>> {
        let mut branches: Vec<String> = MAIN_BRANCHES.map(Into::into).into();
        if let Some(source) = &self.source_branch {
            let upstream = git.lines(&["for-each-ref", "--format=%(upstream)", source]).await?;
            branches.extend(upstream.into_iter().filter(|it| !it.is_empty()));
            branches.push(source.clone());
        }
        let list = command(&["for-each-ref", "--format=%(objectname)"], &branches);
        let mut others = git.lines(&list).await?;
        others.push(self.base.clone());

        let merges = ["rev-list", "--first-parent", "--merges", "--parents", "-n100", tip, "--not"];
        for merge in git.lines(&command(&merges, &others)).await? {
            others.extend(merge.split(' ').skip(2).map(str::to_owned));
        }
        let bases = git.find(&command(&["merge-base", "--all", tip], &others)).await?;
        Ok(bases.unwrap_or_else(|| self.base.clone()).lines().map(str::to_owned).collect())
    }
}

pub(super) fn command(words: &[&str], more: &[String]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).chain(more.iter().cloned()).collect()
}

fn parse(numstat: &[u8]) -> Changes {
    let (mut changes, mut entries) = (Changes::new(), entries(numstat));
    while let Some(entry) = entries.next() {
        let mut fields = entry.splitn(3, |byte| *byte == b'\t');
        // A binary file has `-` for each count.
        let mut count = || str::from_utf8(fields.next()?).ok()?.parse().ok();
        let counts = (count().unwrap_or(0), count().unwrap_or(0));
        // A renamed file's two names are entries of their own.
        let path = fields.next().filter(|path| !path.is_empty()).or_else(|| entries.nth(1));
        changes.insert(path.unwrap_or_default().to_vec(), counts);
    }
    changes
}

/// Keeps the files that differ from both bases, each with its smaller counts. A file that matches
/// either base came from that base.
fn in_both(one: Changes, other: &Changes) -> Changes {
    let smaller = |(path, counts): (Vec<u8>, (u64, u64))| {
        let counts = std::cmp::min_by_key(counts, *other.get(&path)?, |it| it.0 + it.1);
        Some((path, counts))
    };
    one.into_iter().filter_map(smaller).collect()
}

fn describe(changes: &Changes) -> String {
    if changes.is_empty() {
        return "none".into();
    }
    let (added, deleted) = changes.values().fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    let counts = [
        (changes.len() as u64, "file", " changed"),
        (added, "insertion", "(+)"),
        (deleted, "deletion", "(-)"),
    ];
    let parts = counts.into_iter().filter(|(count, ..)| *count > 0).map(|(count, noun, rest)| {
        format!("{count} {noun}{}{rest}", if count == 1 { "" } else { "s" })
    });
    parts.collect::<Vec<_>>().join(", ")
}
