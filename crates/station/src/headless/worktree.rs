//! A spawned agent's own checkout and branch.
//!
//! Git runs here outside the turn's sandbox, on files that the turn wrote. So it is told where its
//! own folder is, which a turn could otherwise change by editing `.git`, and it runs no hook.
//! Nor may it enter a repository within the worktree, whose settings a turn could have written.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use crewline_protocol::ops::Turn;
use crewline_protocol::{Code, Error, Result, first_words};
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use super::RUN_VAR;
use crate::folder;
use crate::process::Vars;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Worktree {
    pub path: PathBuf,
    pub branch: String,
    /// The checkout that it was made from.
    pub source: PathBuf,
    git_dir: String,
    /// The Git directory that all of the repository's checkouts share.
    common_dir: String,
    base: String,
}

pub struct Work {
    /// A commit has just been made.
    pub is_new: bool,
    pub diffstat: String,
}

/// A checkout, as it is when a worktree is asked for.
pub struct Source {
    top: PathBuf,
    head: String,
    /// The names that have a branch already.
    pub taken: Vec<String>,
}

impl Source {
    pub async fn at(cwd: &Path, vars: &Vars) -> Result<Self> {
        let refused = |why| Error::new(Code::NotARepository, format!("{} {why}", cwd.display()));
        let top = folder::checkout(cwd).ok_or_else(|| refused("is in no Git repository"))?;
        let listed = ["for-each-ref", "--format=%(refname:lstrip=3)", "refs/heads/crewline/"];
        let taken = git(&top, vars, &listed).await?.lines().map(str::to_owned).collect();
        let head = git(&top, vars, &["rev-parse", "--verify", "HEAD^{commit}"]).await;
        Ok(Self { head: head.map_err(|_| refused("has no commit yet"))?, top, taken })
    }

    pub async fn branch_off(self, branch: &str, path: &Path, vars: &Vars) -> Result<Worktree> {
        let add = ["worktree", "add", "--quiet", "-b", branch, &path.to_string_lossy(), &self.head];
        git(&self.top, vars, &add).await?;
        let git_dir = git(path, vars, &["rev-parse", "--absolute-git-dir"]).await?;
        let (common_dir, source, base) = (folder::of(path).root, self.top, self.head);
        Ok(Worktree { path: path.into(), branch: branch.into(), source, git_dir, common_dir, base })
    }
}

impl Worktree {
    /// Commits whatever a turn has left, and says what has changed since the branch was made.
    pub async fn commit(&self, turn: &Turn, vars: &Vars) -> Result<Work> {
        let head = self.git(vars, &["rev-parse", "--symbolic-full-name", "HEAD"]).await?;
        if head != self.reference() {
            return Err(Error::new(
                Code::GitFailed,
                format!("it has left the branch {}", self.branch),
            ));
        }
        let nested = self.nested(vars).await?;
        let left_out: Vec<_> =
            nested.iter().map(|dir| format!(":(exclude,literal){dir}")).collect();
        let add =
            ["add", "--all", "--", "."].into_iter().chain(left_out.iter().map(String::as_str));
        self.git(vars, &add.collect::<Vec<_>>()).await?;
        let is_new = !self.git(vars, &["diff", "--cached", "--shortstat"]).await?.is_empty();
        if is_new {
            let name = &turn.name;
            let ids: Vec<_> = turn.messages.iter().map(|message| message.id.to_string()).collect();
            // The message is an argument, which every user can read, so it quotes no mail.
            let message = format!(
                "Work of {name}\n\nCommitted by Crewline after its turn on {}.",
                ids.join(", ")
            );
            let mut vars = vars.clone();
            for role in ["AUTHOR", "COMMITTER"] {
                vars.insert(format!("GIT_{role}_NAME"), format!("{name} (Crewline)"));
                vars.insert(format!("GIT_{role}_EMAIL"), "agent@crewline.invalid".into());
            }
            self.git(&vars, &["commit", "--quiet", "--no-gpg-sign", "--message", &message]).await?;
        }
        let changes = self.git(vars, &["diff", "--shortstat", &self.base, "HEAD", "--"]).await?;
        let mut diffstat = if changes.is_empty() { "none" } else { changes.trim() }.to_owned();
        if !nested.is_empty() {
            diffstat += "; repositories within it are not committed";
        }
        Ok(Work { is_new, diffstat })
    }

    /// The folders that are repositories of their own: new ones, and submodules that hold anything.
    async fn nested(&self, vars: &Vars) -> Result<Vec<String>> {
        let tracked = self.git(vars, &["ls-files", "-z", "--stage"]).await?;
        let new = self.git(vars, &["ls-files", "-z", "--others", "--exclude-standard"]).await?;
        let submodules = (tracked.split('\0').filter(|entry| entry.starts_with("160000 ")))
            .filter_map(|entry| Some(entry.split_once('\t')?.1))
            .filter(|dir| self.path.join(dir).read_dir().is_ok_and(|mut it| it.next().is_some()));
        let nested: Vec<_> =
            submodules.chain(new.split('\0').filter_map(|it| it.strip_suffix('/'))).collect();
        if nested.iter().any(|dir| dir.contains(char::REPLACEMENT_CHARACTER)) {
            let cause = "a repository within the worktree has a name that is not UTF-8";
            return Err(Error::new(Code::GitFailed, cause).hint("Rename or delete it."));
        }
        Ok(nested.into_iter().map(str::to_owned).collect())
    }

    /// Refuses if removing it would lose anything.
    pub async fn check_saved(&self, vars: &Vars) -> Result<()> {
        let unsaved = |cause| Err(Error::new(Code::UnsavedWork, cause));
        let mut tips = Vec::from_iter(self.tip(vars).await?);
        if self.path.exists() {
            if let Some(dir) = self.nested(vars).await?.first() {
                let path = self.path.join(dir);
                return unsaved(format!("{} is a repository of its own", path.display()));
            }
            let status =
                self.git(vars, &["status", "--porcelain", "--untracked-files=normal"]).await?;
            if !status.is_empty() {
                let (path, files) = (self.path.display(), first_words(&status, 200));
                return unsaved(format!("{path} has changes that are not committed: {files}"));
            }
            tips.push(self.git(vars, &["rev-parse", "HEAD"]).await?);
        }
        let own = format!("--exclude={}", self.branch);
        let elsewhere = ["--not", &self.base, &own, "--branches", "--remotes"];
        let count: Vec<_> = ["rev-list", "--count"]
            .into_iter()
            .chain(tips.iter().map(String::as_str))
            .chain(elsewhere)
            .collect();
        match self.in_repository(vars, &count).await?.as_str() {
            "0" => Ok(()),
            count => {
                unsaved(format!("{} has commits that no other branch has: {count}", self.branch))
            }
        }
    }

    pub async fn remove(&self, vars: &Vars) -> Result<()> {
        // Not `git worktree remove`, which refuses one whose `.git` a turn has changed.
        for dir in [&self.path, Path::new(&self.git_dir)].into_iter().filter(|dir| dir.exists()) {
            std::fs::remove_dir_all(dir).map_err(|cause| Error::file("delete", dir, cause))?;
        }
        if self.tip(vars).await?.is_some() {
            self.in_repository(vars, &["branch", "--quiet", "-D", &self.branch]).await?;
        }
        Ok(())
    }

    async fn tip(&self, vars: &Vars) -> Result<Option<String>> {
        let tip = self
            .in_repository(vars, &["for-each-ref", "--format=%(objectname)", &self.reference()])
            .await?;
        Ok(Some(tip).filter(|tip| !tip.is_empty()))
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }

    async fn git(&self, vars: &Vars, args: &[&str]) -> Result<String> {
        git(&self.path, vars, &[&["--git-dir", &self.git_dir, "--work-tree", "."], args].concat())
            .await
    }

    async fn in_repository(&self, vars: &Vars, args: &[&str]) -> Result<String> {
        git(self.common_dir.as_ref(), vars, &[&["--git-dir", "."], args].concat()).await
    }
}

async fn git(cwd: &Path, vars: &Vars, args: &[&str]) -> Result<String> {
    const NEEDED: [&str; 6] = [RUN_VAR, "HOME", "PATH", "XDG_CONFIG_HOME", "TMPDIR", "TZ"];
    let failed = |cause: &str| {
        Error::new(Code::GitFailed, format!("git failed: {}", first_words(cause, 300)))
    };
    let is_needed = |name: &str| {
        NEEDED.contains(&name)
            || name.starts_with("GIT_AUTHOR_")
            || name.starts_with("GIT_COMMITTER_")
    };
    let ran = Command::new("git")
        .args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "gc.auto=0"])
        .args(args)
        .current_dir(cwd)
        .env_clear()
        .envs(vars.iter().filter(|(name, _)| is_needed(name)))
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output()
        .await
        .map_err(|cause| failed(&format!("it cannot be run in {}: {cause}", cwd.display())))?;
    match ran.status.success() {
        true => Ok(String::from_utf8_lossy(&ran.stdout).trim_end().to_owned()),
        false => Err(failed(&String::from_utf8_lossy(&ran.stderr))),
    }
}
