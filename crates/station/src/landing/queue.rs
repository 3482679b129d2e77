//! The merge queue. Changes take their turn in it to be merged, verified and put on the branch.
//!
//! A change leaves the queue while it is reviewed or fixed, so that others go on.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crewline_protocol::ops::{LandingStage, LandingStatus, PermissionRequest, Verdict};
use crewline_protocol::{Code, Error, Result};
use futures_util::FutureExt;
use sha2::{Digest, Sha256};

use super::driver::{Driver, Ending, Setback, request};
use super::order::Caller;
use super::{message, warnings};
use crate::git::worktree::{Merged, Target, quote_paths};
use crate::home::folder;
use crate::project::{FILE, INCLUDE_FILE, Project, Verified, Verifier, delete_queue, hooks_in};
use crate::sandbox;
use crate::sys::process::Vars;
use crate::util::keyed_lock::KeyedLock;

/// How long a queue's checkout and caches are kept after their last use.
const MAX_IDLE: Duration = Duration::from_secs(14 * 24 * 60 * 60);

/// One queue for each branch of each repository.
pub struct Queues {
    folder: PathBuf,
    /// Waiters get a lock in the order in which they asked.
    locks: KeyedLock<PathBuf>,
}

impl Queues {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, locks: KeyedLock::default() }
    }

    pub fn folder_of(&self, target: &Target) -> PathBuf {
        let digest = Sha256::digest(format!("{}\0{}", target.common_dir.display(), target.branch));
        self.resolved_folder().join(&format!("{digest:x}")[..16])
    }

    fn resolved_folder(&self) -> PathBuf {
        let _ = crate::sys::files::make_private(&self.folder);
        folder::resolved(&self.folder)
    }

    pub async fn delete_unused(&self, vars: &Vars) {
        let is_idle = |path: &Path| {
            path.metadata()
                .and_then(|it| it.modified())
                .is_ok_and(|at| at.elapsed().is_ok_and(|idle| idle > MAX_IDLE))
        };
        for path in std::fs::read_dir(self.resolved_folder())
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.path())
        {
            if is_idle(&path)
                && let Some(_turn) = self.locks.lock(path.clone()).now_or_never()
            {
                let _ = delete_queue(&path, vars)
                    .inspect_err(|error| tracing::warn!(%error, "an unused queue was not deleted"));
            }
        }
    }
}

/// The author's `commit`, merged into the target's commit `base`.
#[derive(Clone)]
pub struct Candidate {
    pub commit: String,
    pub base: String,
    /// The commit message before any hook.
    message: String,
    pub verified: Verified,
}

pub enum Attempt {
    Landed,
    NeedsReview(Candidate),
    Setback(Setback),
    Ended(Ending),
}

/// What verifies a tree.
struct Commands {
    project: Project,
    check: Option<String>,
    hooks: Vec<PathBuf>,
}

impl Driver<'_> {
    /// Takes the author's `commit` as far as it can go in one turn of the queue.
    pub async fn attempt(&mut self, commit: &str) -> Result<Attempt> {
        let (target, queues) = (&self.place.target, &self.landings.queues);
        self.state.progress.authors_commit = Some(commit.to_owned());
        self.save(LandingStage::Queued).await?;
        let commands = self.commands(commit).await?;
        if let Some(before) = self.start.after.take() {
            before.cancelled().await;
        }
        let _turn = {
            let mut waiting = std::pin::pin!(queues.locks.lock(queues.folder_of(target)));
            let at_once = waiting.as_mut().now_or_never();
            self.start.queued = None;
            match at_once {
                Some(turn) => turn,
                None => waiting.await,
            }
        };
        loop {
            let base = target.tip(&self.vars).await?;
            self.worktree()?.check_starts_on(target, &base, commit, &self.vars).await?;
            let tree = match target.merge(&base, commit, &self.vars).await? {
                Merged::Tree(tree) => tree,
                Merged::Conflicts(files) => {
                    return Ok(Attempt::Setback(Setback::Conflict(quote_paths(&files))));
                }
            };
            if !self.admit(&base, &tree).await? {
                return Ok(Attempt::Ended(self.no_changes()));
            }
            let verdict = self.verdict_on(&base, &tree).await;
            if verdict == Some(Verdict::Changes) {
                return Ok(Attempt::Setback(Setback::Findings));
            }
            let candidate = self.verify(&commands, commit, &base, &tree).await?;
            if let Some(failure) = candidate.verified.failure() {
                return Ok(Attempt::Setback(Setback::Failure(failure.clone().into())));
            }
            let is_covered = self.check_hook_changes(&tree, &candidate.verified.tree).await?;
            if self.order.rules.reviewer.is_some() && (verdict.is_none() || !is_covered) {
                return Ok(Attempt::NeedsReview(candidate));
            }
            // Hooks can have changed the tree, and the user their checkout.
            if !self.admit(&base, &candidate.verified.tree).await? {
                return Ok(Attempt::Ended(self.no_changes()));
            }
            if !self.order.rules.lands {
                let reason = format!("{} lands it.", self.order.rules.land_command(self.name()?));
                return Ok(Attempt::Ended(Ending::new(LandingStatus::Ready, reason)));
            }
            if self.put_on_branch(&candidate, commands.check.as_deref()).await? {
                return Ok(Attempt::Landed);
            }
        }
    }

    fn no_changes(&self) -> Ending {
        let said =
            self.state.progress.body.as_ref().map(|body| format!(" Its last message is:\n{body}"));
        let cause = format!("It changes nothing on {}.", self.place.target.branch);
        Ending::new(LandingStatus::NoChanges, cause + &said.unwrap_or_default())
    }

    /// Reads what is to run. Where there is no sandbox, the owner has to approve that for `commit`.
    async fn commands(&mut self, commit: &str) -> Result<Commands> {
        let mut project = self.project()?;
        let (check, hooks) = (
            self.order.rules.check.command(&project)?,
            hooks_in(&self.place.target, &self.vars).await?,
        );
        if project.settings.sandbox
            && (check.is_some() || !hooks.is_empty())
            && sandbox::check(&self.vars).await.is_err()
        {
            let request = PermissionRequest {
                command: Some(
                    Vec::from_iter(project.in_force().setup.into_iter().chain(check.clone()))
                        .join("\n"),
                ),
                paths: hooks.iter().map(|hook| hook.display().to_string()).collect(),
                details: Some(format!(
                    "The code of the commit {commit} runs with all of your access."
                )),
                ..request(
                    "This machine has no sandbox for the setup, the commit hooks and the check.",
                )
            };
            self.get_approval(request, true).await?;
            project.settings.sandbox = false;
        }
        Ok(Commands { project, check, hooks })
    }

    /// Fails if the change needs the owner before it can land. Returns whether it changes anything.
    async fn admit(&mut self, base: &str, tree: &str) -> Result<bool> {
        let (target, worktree) = (&self.place.target, self.worktree()?);
        let changed = target.changed(base, tree, &self.vars).await?;
        let copies = Vec::from_iter(worktree.copies());
        let copied = Vec::from_iter(
            changed.iter().filter(|path| copies.contains(&worktree.path.join(path))),
        );
        if !copied.is_empty() {
            let cause = format!(
                "it commits files that were copied from your checkout: {}",
                quote_paths(&copied)
            );
            return Err(Error::new(Code::LandingBlocked, cause)
                .hint("Take them out of its branch, and land it again."));
        }
        // A file system may ignore case.
        let is_project_file =
            |path: &&str| [FILE, INCLUDE_FILE].iter().any(|name| name.eq_ignore_ascii_case(path));
        let paths =
            Vec::from_iter(changed.iter().filter_map(|path| path.to_str()).filter(is_project_file));
        if !paths.is_empty() {
            let options = [&["--patch", "--text", "--full-index", "--"], &paths[..]].concat();
            let request = PermissionRequest {
                paths: paths.iter().map(|path| (*path).to_owned()).collect(),
                details: Some(target.diff(base, tree, &options, &self.vars).await?),
                ..request(&format!(
                    "It changes {}, which decides what Crewline runs and copies.",
                    paths.join(" and ")
                ))
            };
            self.get_approval(request, false).await?;
        }
        // A crash while the branch moved can have left this change's own files in the way. Git then decides.
        let was_landing = self.state.progress.commit.is_some();
        if self.order.rules.lands && !was_landing && !changed.is_empty() {
            target.check_free(&changed, &self.vars).await?;
        }
        Ok(!changed.is_empty())
    }

    async fn verify(
        &mut self,
        commands: &Commands,
        commit: &str,
        base: &str,
        tree: &str,
    ) -> Result<Candidate> {
        let (target, worktree) = (&self.place.target, self.worktree()?);
        let message =
            message::compose(&self.state, &worktree.own_messages(base, commit, &self.vars).await?);
        let is_same =
            |it: &&Candidate| (&*it.commit, &*it.base, &it.message) == (commit, base, &message);
        if let Some(passed) = self.passed.as_ref().filter(is_same) {
            return Ok(passed.clone());
        }
        let check = commands.check.as_deref();
        self.state.progress.is_checked = false;
        self.state.progress.warnings =
            warnings::about(target, base, tree, check, &self.vars).await?;
        self.state.progress.warnings.extend(self.handoffs.clone());
        self.save(LandingStage::Checking).await?;

        let is_owners =
            self.order.caller == Caller::Owner && !target.branch.starts_with("crewline/");
        let owners_commit =
            target.merge_base(&self.place.start, base, &self.vars).await?.filter(|_| is_owners);
        let (host, folder) = (self.host(), self.landings.queues.folder_of(target));
        let verifier = Verifier {
            project: &commands.project,
            host: &host,
            target,
            folder: &folder,
            check,
            hooks: &commands.hooks,
            owners_commit: owners_commit.as_deref(),
        };
        let verified = verifier.verify(base, tree, &message).await?;
        let has_passed = verified.failure().is_none();
        self.state.progress.is_checked = has_passed && check.is_some();
        self.save_with(LandingStage::Checking, verified.evidence.clone(), None).await?;
        let candidate =
            Candidate { commit: commit.to_owned(), base: base.to_owned(), message, verified };
        self.passed = has_passed.then(|| candidate.clone());
        Ok(candidate)
    }

    /// Commits the candidate and moves the branch. Returns false if the branch has moved meanwhile.
    async fn put_on_branch(&mut self, candidate: &Candidate, check: Option<&str>) -> Result<bool> {
        let (target, Verified { tree, message, .. }) = (&self.place.target, &candidate.verified);
        if target.tip(&self.vars).await? != candidate.base {
            return Ok(false);
        }
        let trailers = message::trailers(&self.state, check, self.order.rules.reviewer.is_some());
        let commit = target.commit(tree, &candidate.base, message, &trailers, &self.vars).await?;
        // Save the commit first. After a crash, its presence on the branch says whether it has landed.
        self.state.progress.commit = Some(commit.clone());
        self.save(LandingStage::Landing).await?;
        let _moving = self.moving.lock().await;
        let has_landed = target.advance(&candidate.base, &commit, &self.vars).await?;
        self.state.progress.commit.take_if(|_| !has_landed);
        Ok(has_landed)
    }
}
