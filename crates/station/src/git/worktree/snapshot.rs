//! Reading an agent's work, committed or not, without changing its checkout.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crewline_protocol::{Code, Error, Result};

use super::commit::{AGENT_EMAIL, as_author};
use super::{Git, Kind, MERGE, Merged, Target, Worktree, is_same, linked_worktrees};
use crate::home::folder;
use crate::sys::process::Vars;

/// The most commit messages that are read from a branch.
const MAX_MESSAGES: &str = "-n50";

pub struct Snapshot {
    /// A commit with all of the work. If some is uncommitted, no branch has this commit.
    pub commit: String,
    pub head: String,
    /// A phrase for each kind of new file that the commit lacks.
    pub left_out: Vec<String>,
}

impl Worktree {
    /// Describes the user's own checkout that holds `cwd`. `other` is the checkout to take settings
    /// from, if the repository has no main one.
    pub async fn of_user(cwd: &Path, other: &Path, vars: &Vars) -> Result<Self> {
        let path = folder::checkout(cwd).ok_or_else(|| {
            Error::new(Code::NotARepository, format!("{} is in no Git repository", cwd.display()))
        })?;
        let common_dir = PathBuf::from(folder::of(&path).root);
        let linked = linked_worktrees(&common_dir).find(|it| is_same(&it.1, &path));
        let main = common_dir.parent().filter(|_| common_dir.ends_with(".git"));
        let source = if linked.is_some() { main.unwrap_or(other) } else { &path }.to_owned();
        let git_dir = linked.map_or(common_dir.clone(), |(git_dir, _)| git_dir);

        let branch_of = ["symbolic-ref", "--quiet", "HEAD"];
        let branch = Git::in_git_dir(&git_dir, vars).find(&branch_of).await?.unwrap_or_default();
        let in_source = Git::at(&source, vars);
        let base = in_source
            .find(&["rev-parse", "--verify", "--quiet", "HEAD"])
            .await?
            .ok_or_else(|| {
                Error::new(Code::NotARepository, format!("{} has no commit yet", source.display()))
            })?;
        Ok(Self {
            branch: branch.trim_start_matches("refs/heads/").to_owned(),
            source_branch: in_source.find(&branch_of).await?,
            preparation: Default::default(),
            kind: Kind::Users,
            scratch_index: None,
            path,
            source,
            git_dir,
            common_dir,
            base,
        })
    }

    /// Whether this is the user's main checkout, and so no agent's own.
    pub fn is_main(&self) -> bool {
        self.path == self.source
    }

    /// The local branch that the work started from, if it started from one.
    pub fn source_branch(&self) -> Option<&str> {
        self.source_branch.as_deref()?.strip_prefix("refs/heads/")
    }

    /// Takes the work as the commit after a turn would, in a copy of the index.
    pub async fn snapshot(&self, vars: &Vars) -> Result<Snapshot> {
        if !self.path.exists() {
            let gone = || {
                Error::new(
                    Code::NoWorktree,
                    format!("{} and its branch are gone", self.path.display()),
                )
            };
            let commit = self.tip(vars).await?.ok_or_else(gone)?;
            return Ok(Snapshot { head: commit.clone(), commit, left_out: Vec::new() });
        }
        if vars
            .get("HOME")
            .is_some_and(|home| folder::resolved(home.as_ref()).starts_with(&self.path))
        {
            let cause =
                format!("{} holds your home folder, and so all of your files", self.path.display());
            return Err(Error::new(Code::NoWorktree, cause));
        }
        self.check_filters(vars).await?;
        let scratch = tempfile::tempdir().map_err(Error::internal)?;
        let (own, index) = (self.git_dir.join("index"), scratch.path().join("index"));
        copy_index(&own, &index).map_err(|cause| Error::file("copy", &own, cause))?;
        let copy = Self { scratch_index: Some(index), ..self.clone() };
        let (head, is_merging) =
            (self.head(vars).await?, self.operation_in_progress() == Some(MERGE));
        let untracked = copy.stage(&copy.git(vars).index().await?, is_merging, vars).await?;
        let tree = copy.git(vars).text(&["write-tree"]).await?;

        let mut commit = head.clone();
        if is_merging || tree != self.git(vars).text(&["rev-parse", "HEAD^{tree}"]).await? {
            let mut args =
                vec!["commit-tree", "--no-gpg-sign", "-m", "Uncommitted work", &tree, "-p", &head];
            args.extend(["-p", "MERGE_HEAD"].iter().filter(|_| is_merging));
            commit = self.git(&as_author("agent", vars)).text(&args).await?;
        }
        Ok(Snapshot { commit, head, left_out: untracked.left_out_apart_from_ignored() })
    }

    /// Fails if landing `commit` on the target's `tip` would also bring changes that were there before
    /// the agent started, such as a commit that the user has since dropped.
    pub async fn check_starts_on(
        &self,
        target: &Target,
        tip: &str,
        commit: &str,
        vars: &Vars,
    ) -> Result<()> {
        let Some(start) = self.repository(vars).find(&["merge-base", &self.base, commit]).await?
        else {
            return Ok(());
        };
        // After a rebase or a squash, the target has those changes in other commits.
        if target.has(tip, &start, vars).await
            || matches!(target.merge(tip, &start, vars).await?, Merged::Tree(tree) if tree == target.tree_of(tip, vars).await?)
        {
            return Ok(());
        }
        let (branch, path) = (&target.branch, self.path.display());
        let cause =
            format!("it started from {start:.12}, which has changes that {branch} does not");
        Err(Error::new(Code::LandingBlocked, cause).hint(format!("Land those first, or leave them out with `git -C {path} rebase --onto {branch} {start:.12}`.")))
    }

    /// Returns the commit that the snapshot's work started from.
    pub async fn fork_point(&self, snapshot: &Snapshot, vars: &Vars) -> Result<String> {
        if self.is_main() {
            return Ok(snapshot.head.clone());
        }
        let bases = self.bases(&self.repository(vars), &snapshot.commit).await?;
        Ok(bases.into_iter().next().unwrap_or(self.base.clone()))
    }

    /// Returns the commit or tree against which the snapshot shows only this checkout's own changes.
    pub async fn own_base(&self, snapshot: &Snapshot, vars: &Vars) -> Result<String> {
        let git = self.repository(vars);
        // If it has merged from two branches, compare with their merge, unless that has conflicts.
        if !self.is_main()
            && let [one, other] = &self.bases(&git, &snapshot.commit).await?[..]
            && let Ok(tree) = git.text(&["merge-tree", "--write-tree", one, other]).await
        {
            return Ok(tree);
        }
        self.fork_point(snapshot, vars).await
    }

    /// The messages of the commits after `base` that the agent made itself, oldest first.
    pub async fn own_messages(&self, base: &str, tip: &str, vars: &Vars) -> Result<Vec<String>> {
        let range = format!("{base}..{tip}");
        let log = [
            "rev-list",
            "--no-merges",
            "--first-parent",
            "--reverse",
            MAX_MESSAGES,
            "--format=%x00%ae%n%B%x00",
            &range,
        ];
        let log = self.repository(vars).text(&log).await?;
        let entries = log.split('\0').skip(1).step_by(2).filter_map(|entry| entry.split_once('\n'));
        Ok(entries
            .filter(|(email, _)| *email != AGENT_EMAIL)
            .map(|it| it.1.trim().to_owned())
            .collect())
    }
}

/// Copies an index with its time, which Git uses to detect files that changed as they were indexed.
pub(super) fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    match fs::copy(from, to) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        copied => copied.and_then(|_| {
            File::options().write(true).open(to)?.set_modified(from.metadata()?.modified()?)
        }),
    }
}
