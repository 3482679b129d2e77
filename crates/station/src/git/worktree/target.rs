//! The branch that work lands on: merging into it without a checkout, and moving it.
//!
//! Git runs in the user's own checkout, so their identity, attributes and merge drivers apply.
//! Only [`Target::advance`] touches files there.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crewline_protocol::{Code, Error, Result};
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

use super::commit::as_author;
use super::git::{as_path, entries, succeeded};
use super::merged::changed;
use super::{Git, Worktree, is_same, linked_worktrees, operation_in, quote_paths};
use crate::sys::process::Vars;

/// How long a signature may take. Its program can wait for a passphrase that nobody will type.
const SIGNING_TIMEOUT: Duration = Duration::from_secs(60);
/// How often moving the branch is tried while another Git, such as an editor's, has a lock.
const MAX_LOCK_ATTEMPTS: u32 = 20;
const LOCK_RETRY_DELAY: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Target {
    /// The user's checkout, which need not be on the branch.
    pub source: PathBuf,
    pub common_dir: PathBuf,
    pub branch: String,
}

pub enum Merged {
    Tree(String),
    Conflicts(Vec<PathBuf>),
}

impl Target {
    /// The branch `branch` in the repository of `worktree`.
    pub fn new(worktree: &Worktree, branch: &str) -> Self {
        let branch = branch.trim().trim_start_matches("refs/heads/").to_owned();
        Self { source: worktree.source.clone(), common_dir: worktree.common_dir.clone(), branch }
    }

    pub(super) fn git<'a>(&'a self, vars: &'a Vars) -> Git<'a> {
        Git::at(&self.source, vars)
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }

    pub async fn tip(&self, vars: &Vars) -> Result<String> {
        // Unlike `rev-parse`, this takes only a whole name, and no expression.
        let tip = self.git(vars).text(&["show-ref", "--verify", "--hash", &self.reference()]).await;
        tip.map_err(|_| {
            let cause = format!("{} has no branch {:?}", self.source.display(), self.branch);
            Error::new(Code::InvalidInput, cause).hint("Name a local branch with --into.")
        })
    }

    pub async fn tree_of(&self, commit: &str, vars: &Vars) -> Result<String> {
        self.git(vars)
            .text(&["rev-parse", "--verify", &format!("{}^{{tree}}", object(commit)?)])
            .await
    }

    pub async fn merge_base(&self, one: &str, other: &str, vars: &Vars) -> Result<Option<String>> {
        self.git(vars).find(&["merge-base", object(one)?, object(other)?]).await
    }

    /// Whether `tip` has `commit` in its history. A commit that Git no longer has is in none.
    pub async fn has(&self, tip: &str, commit: &str, vars: &Vars) -> bool {
        self.merge_base(tip, commit, vars).await.is_ok_and(|base| base.as_deref() == Some(commit))
    }

    pub async fn merge(&self, base: &str, commit: &str, vars: &Vars) -> Result<Merged> {
        let merge = [
            "merge-tree",
            "--write-tree",
            "-z",
            "--name-only",
            "--no-messages",
            object(base)?,
            object(commit)?,
        ];
        let output = self.git(vars).run(&merge, &[]).await?;
        if output.status.code() == Some(1) && !output.stdout.is_empty() {
            return Ok(Merged::Conflicts(entries(&output.stdout).skip(1).map(as_path).collect()));
        }
        let output = succeeded(output).map_err(|error| {
            error.hint("Landing needs Git 2.38 or later, and a history in common.")
        })?;
        Ok(Merged::Tree(
            String::from_utf8_lossy(entries(&output).next().unwrap_or_default()).into(),
        ))
    }

    pub async fn changed(&self, from: &str, to: &str, vars: &Vars) -> Result<Vec<PathBuf>> {
        changed(&self.git(vars), object(from)?, object(to)?).await
    }

    /// Runs `git diff` with `options`. A file of over 1 MiB counts as binary.
    pub async fn diff(
        &self,
        from: &str,
        to: &str,
        options: &[&str],
        vars: &Vars,
    ) -> Result<String> {
        let diff = [
            "-c",
            "core.bigFileThreshold=1m",
            "-c",
            "core.quotePath=false",
            "diff-tree",
            "-r",
            "-M",
            from,
            to,
        ];
        let output = self.git(vars).bytes(&[&diff[..], options].concat(), &[]).await?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }

    /// Returns the text of `path` in a commit or tree, if it has that file.
    pub async fn read(&self, tree: &str, path: &str, vars: &Vars) -> Option<String> {
        self.git(vars).text(&["cat-file", "blob", &format!("{tree}:{path}")]).await.ok()
    }

    /// Returns `tree` with the paths that match `is_undone` as they are in `base`.
    pub async fn undoing(
        &self,
        base: &str,
        tree: &str,
        is_undone: impl Fn(&Path) -> bool,
        vars: &Vars,
    ) -> Result<String> {
        let raw =
            self.git(vars).bytes(&["diff-tree", "-r", "-z", "--raw", tree, base], &[]).await?;
        let (fields, mut input) = (Vec::from_iter(entries(&raw)), Vec::new());
        for change in fields.chunks_exact(2).filter(|change| is_undone(&as_path(change[1]))) {
            // A change reads `:MODE MODE OBJECT OBJECT STATUS`, and the second of each is the base's.
            let words = Vec::from_iter(change[0].split(|byte| *byte == b' '));
            input.extend([words[1], b" ", words[3], b"\t", change[1], b"\0"].concat());
        }
        if input.is_empty() {
            return Ok(tree.to_owned());
        }
        let scratch = tempfile::tempdir().map_err(Error::internal)?;
        let index = scratch.path().join("index");
        let git = Git::in_git_dir(&self.common_dir, vars).with_index(Some(&index));
        git.text(&["read-tree", "--no-sparse-checkout", tree]).await?;
        git.bytes(&["update-index", "-z", "--index-info"], &input).await?;
        git.text(&["write-tree"]).await
    }

    /// Makes a commit for Crewline's own use, which never goes on the branch.
    pub async fn draft(
        &self,
        tree: &str,
        parents: &[&str],
        message: &str,
        vars: &Vars,
    ) -> Result<String> {
        let mut args = vec!["commit-tree", "--no-gpg-sign", "-m", message, tree];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        self.git(&as_author("agent", vars)).text(&args).await
    }

    /// Fails if Git does not know who the user is.
    pub async fn check_identity(&self, vars: &Vars) -> Result<()> {
        let known = self.git(vars).with_all_vars().text(&["var", "GIT_COMMITTER_IDENT"]).await;
        known.map(drop).map_err(|_| {
            blocked("Git does not know your name and address, which landed commits have".into())
                .hint("Set them with `git config user.name` and `git config user.email`.")
        })
    }

    /// Makes the commit that is to land, as the user, and signed if their commits are.
    pub async fn commit(
        &self,
        tree: &str,
        parent: &str,
        message: &str,
        trailers: &[String],
        vars: &Vars,
    ) -> Result<String> {
        let git = self.git(vars).with_all_vars();
        let mut add = vec![
            "interpret-trailers",
            "--no-divider",
            "--where=end",
            "--if-exists=add",
            "--if-missing=add",
        ];
        add.extend(trailers.iter().flat_map(|trailer| ["--trailer", trailer]));
        let message = git.bytes(&add, format!("{}\n", message.trim_end()).as_bytes()).await?;
        let signs = git.find(&["config", "--type=bool", "commit.gpgSign"]).await?.as_deref()
            == Some("true");
        let commit =
            ["commit-tree", if signs { "-S" } else { "--no-gpg-sign" }, "-p", parent, tree];
        let cause = match timeout(SIGNING_TIMEOUT, git.bytes(&commit, &message)).await {
            Ok(Ok(commit)) => return Ok(String::from_utf8_lossy(&commit).trim().to_owned()),
            Ok(Err(error)) if !signs => return Err(error),
            Ok(Err(error)) => error.message,
            Err(_) => "it took over a minute".into(),
        };
        Err(blocked(format!("the commit could not be signed: {cause}"))
            .hint("Unlock your key, and run it again from that shell."))
    }

    /// Returns the folder of the user's commit hooks. It is theirs, so no agent has chosen what it runs.
    pub async fn hooks_folder(&self, vars: &Vars) -> Result<PathBuf> {
        let mut set =
            self.git(vars).lines(&["config", "--type=path", "--get-all", "core.hooksPath"]).await?;
        // The last value is Crewline's own, which turns hooks off.
        set.pop();
        Ok(set.pop().map_or(self.common_dir.join("hooks"), |path| self.source.join(path)))
    }

    /// Returns the Git directory and the folder of the checkout that is on the branch, if any.
    async fn checkout(&self, vars: &Vars) -> Result<Option<(PathBuf, PathBuf)>> {
        let (reference, linked) =
            (self.reference(), Vec::from_iter(linked_worktrees(&self.common_dir)));
        for git_dir in linked.iter().map(|it| &it.0).chain([&self.common_dir]) {
            let names = ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"];
            let mut named =
                names.iter().filter_map(|name| std::fs::read_to_string(git_dir.join(name)).ok());
            if named.any(|name| [&reference, &self.branch].iter().any(|it| *it == name.trim())) {
                return Err(blocked(format!(
                    "a rebase or a bisection of {} is in progress",
                    self.branch
                ))
                .hint("Finish or abort it, and run it again."));
            }
        }
        let listed =
            self.git(vars).text(&["for-each-ref", "--format=%(worktreepath)", &reference]).await?;
        let mut path = PathBuf::from(listed);
        let git_dir = linked.into_iter().find(|it| is_same(&it.1, &path)).map(|it| it.0);
        if git_dir.is_none() && is_same(&path, &self.common_dir) {
            // Git names a checkout by its Git directory if that is elsewhere, as a submodule's is.
            let is_on_it =
                self.git(vars).find(&["symbolic-ref", "--quiet", "HEAD"]).await? == Some(reference);
            path = if is_on_it { self.source.clone() } else { PathBuf::new() };
        }
        Ok(path.is_dir().then(|| (git_dir.unwrap_or(self.common_dir.clone()), path)))
    }

    /// Fails if putting changes to `paths` on the branch would touch anything that is not committed.
    pub async fn check_free(&self, paths: &[PathBuf], vars: &Vars) -> Result<()> {
        let Some((git_dir, top)) = self.checkout(vars).await? else { return Ok(()) };
        if let Some(operation) = operation_in(&git_dir) {
            return Err(blocked(format!("{operation} is in progress in {}", top.display()))
                .hint("Finish or abort it, and run it again."));
        }
        let git = Git::in_checkout(&top, &git_dir, vars);
        let status =
            ["status", "--porcelain", "-z", "--no-renames", "-uno", "--ignore-submodules=all"];
        let status = git.bytes(&status, &[]).await?;
        let edited: HashSet<_> =
            entries(&status).filter_map(|entry| entry.get(3..)).map(as_path).collect();
        let tracked: HashSet<_> = git.paths(&["ls-files", "-z"]).await?.into_iter().collect();
        let is_untracked_file = |path: &Path| {
            !tracked.contains(path)
                && top.join(path).symlink_metadata().is_ok_and(|it| !it.is_dir())
        };
        let in_the_way = Vec::from_iter(
            paths.iter().filter(|it| edited.contains(*it) || it.ancestors().any(is_untracked_file)),
        );
        if in_the_way.is_empty() {
            return Ok(());
        }
        let cause =
            format!("{} has uncommitted edits in {}", top.display(), quote_paths(&in_the_way));
        Err(blocked(cause).hint("Commit, stash or move them, and run it again."))
    }

    /// Moves the branch from `old` to its child `new`, with any checkout that is on it. Returns false
    /// if the branch is no longer at `old`. Git refuses to overwrite an uncommitted file.
    pub async fn advance(&self, old: &str, new: &str, vars: &Vars) -> Result<bool> {
        let (reference, options) =
            (self.reference(), format!("branch.{}.mergeOptions=", self.branch));
        let merge = [
            "-c",
            &options,
            "-c",
            "submodule.recurse=false",
            "merge",
            "--quiet",
            "--ff-only",
            "--no-autostash",
            "--no-overwrite-ignore",
            "--no-verify-signatures",
            new,
        ];
        for attempt in 1.. {
            let checkout = self.checkout(vars).await?;
            if self.tip(vars).await? != old {
                break;
            }
            let moved = match &checkout {
                Some((git_dir, top)) => Git::in_checkout(top, git_dir, vars).text(&merge).await,
                None => {
                    self.git(vars)
                        .text(&["update-ref", "-m", "crewline: land", &reference, new, old])
                        .await
                }
            };
            let Err(error) = moved else { break };
            if attempt == MAX_LOCK_ATTEMPTS
                || !error.message.contains("lock") && self.tip(vars).await? == old
            {
                return Err(blocked(format!(
                    "{} could not be moved: {}",
                    self.branch, error.message
                )));
            }
            sleep(LOCK_RETRY_DELAY).await;
        }
        Ok(self.has(&self.tip(vars).await?, new, vars).await)
    }
}

/// Refuses anything but an object's hash. Some come from the hub, and must not be taken for options.
fn object(hash: &str) -> Result<&str> {
    let is_a_hash = hash.len() >= 40 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_a_hash.then_some(hash).ok_or_else(|| Error::internal("a commit is not named by its hash"))
}

fn blocked(cause: String) -> Error {
    Error::new(Code::LandingBlocked, cause)
}
