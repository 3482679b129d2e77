//! Making a worktree ready for a turn: submodules, copied files, dependencies' code and the setup.
//!
//! What the setup runs depends on the commit, as through an npm script. So it runs unrestricted only
//! when the owner spawns from a commit of their own, and otherwise in the sandbox.

use std::path::PathBuf;
use std::time::Duration;

use crewline_protocol::ops::Dependency;
use crewline_protocol::{Code, Error, Result};

use super::command::Job;
use super::detect::is_a_manifest;
use super::file::INCLUDE_FILE;
use super::{Host, Project};
use crate::git::worktree::{Kind, Merge, Unchecked, Worktree};
use crate::sandbox;
use crate::sys::process::RUN_VAR;
use crate::util::slow;

const SETUP_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// Prepares one worktree, and collects a sentence for each thing that it lacks.
pub struct Preparer<'a> {
    pub project: &'a Project,
    pub host: &'a Host,
    /// The paths in the worktree of its client's settings. These can run commands with no sandbox,
    /// so another agent's code must not change them.
    pub client_settings: Vec<PathBuf>,
    pub lacks: Vec<String>,
}

/// Who a new worktree is for, and whose code it has.
pub struct Origin {
    pub is_spawned_by_owner: bool,
    pub is_owners_commit: bool,
}

impl Preparer<'_> {
    pub async fn prepare_new(&mut self, worktree: &mut Worktree, origin: Origin) -> Result<()> {
        let (settings, vars) = (self.project.in_force(), &self.host.vars);
        if !self.project.trusted && !self.project.settings.include.is_empty() {
            self.lacks.push(format!(
                "The files in {INCLUDE_FILE} are copied only after `crewline project trust`."
            ));
        }
        let submodules = slow::step("checking out submodules", worktree.check_out_submodules(vars));
        self.lacks.extend(submodules.await?);
        slow::step("copying ignored files", worktree.copy_ignored(&settings.patterns(), vars))
            .await?;
        let mut before = worktree.hash_files(&self.client_settings);
        if !origin.is_owners_commit {
            before.clear();
        }
        if origin.is_spawned_by_owner && origin.is_owners_commit {
            return self.run_setup(worktree, false).await;
        }
        self.run_setup(worktree, settings.sandbox).await?;
        worktree.check_unchanged(&self.client_settings, &before)
    }

    /// Merges the code of the dependencies that the worktree has not had yet. After an error, the
    /// next call repeats the steps that failed.
    pub async fn include(
        &mut self,
        worktree: &mut Worktree,
        dependencies: &[Dependency],
    ) -> Result<()> {
        let vars = &self.host.vars;
        if !worktree.lacks_any(dependencies) {
            return Ok(());
        }
        let before = self.before_merging(worktree).await?;
        let mut has_conflicts = false;
        for dependency in dependencies {
            let task = dependency.task;
            let problem = match slow::step("merging a dependency", worktree.merge(dependency, vars))
                .await?
            {
                Merge::Done => continue,
                Merge::NotFound(why) => {
                    format!("The code of the task {task} may be missing, since {why}.")
                }
                Merge::Refused(why) => {
                    format!("The code of the task {task} is not merged yet, since {why}.")
                }
                Merge::Conflicts(files) => {
                    has_conflicts = true;
                    format!(
                        "Merging the code of the task {task} left conflicts in {files}. The agent must edit those files to resolve them."
                    )
                }
            };
            self.lacks.push(problem);
        }
        self.after_merging(worktree, &before, has_conflicts).await
    }

    /// Merges `commit`, which is on the work's target branch. Returns the files that have conflicts.
    pub async fn catch_up(
        &mut self,
        worktree: &mut Worktree,
        commit: &str,
        branch: &str,
    ) -> Result<Option<String>> {
        let before = self.before_merging(worktree).await?;
        let conflicts =
            match worktree.merge_commit(commit, &format!("Merge {branch}"), &self.host.vars).await?
            {
                Merge::Done => None,
                Merge::Conflicts(files) => Some(files),
                Merge::Refused(why) | Merge::NotFound(why) => {
                    let cause = format!(
                        "{branch} cannot be merged into {}, since {why}",
                        worktree.path.display()
                    );
                    return Err(Error::new(Code::LandingBlocked, cause));
                }
            };
        self.after_merging(worktree, &before, conflicts.is_some()).await.map(|()| conflicts)
    }

    /// Finishes a [`Self::catch_up`] whose setup has failed, so that its agent can run and fix that.
    pub fn give_up_setup(&mut self, worktree: &mut Worktree) -> Result<()> {
        self.lacks.push("The setup fails in your checkout, so dependencies may be missing.".into());
        let before = worktree.preparation.unchecked.take();
        before
            .iter()
            .try_for_each(|it| worktree.check_unchanged(&self.client_settings, &it.settings))?;
        worktree.save_record()
    }

    async fn before_merging(&self, worktree: &mut Worktree) -> Result<Unchecked> {
        let before = match worktree.preparation.unchecked.clone() {
            Some(before) => before,
            None => Unchecked {
                commit: worktree.head(&self.host.vars).await?,
                settings: worktree.hash_files(&self.client_settings),
            },
        };
        worktree.preparation.unchecked = Some(before.clone());
        worktree.save_record().map(|()| before)
    }

    /// Runs the setup again if it has to, and checks that the client's settings are as they were.
    async fn after_merging(
        &mut self,
        worktree: &mut Worktree,
        before: &Unchecked,
        has_conflicts: bool,
    ) -> Result<()> {
        let changed = worktree.changed_since(&before.commit, &self.host.vars).await?;
        if changed.iter().any(|path| worktree.affects_submodules(path)) {
            self.lacks
                .push("The merged code has changed the submodules, which were not updated.".into());
        }
        match changed.iter().any(|path| is_a_manifest(path)) {
            true if has_conflicts || worktree.kind == Kind::Users => self
                .lacks
                .push("The setup was not run again, so dependencies may be missing.".into()),
            true => self.run_setup(worktree, self.project.in_force().sandbox).await?,
            false => {}
        }
        worktree.check_unchanged(&self.client_settings, &before.settings)?;
        worktree.preparation.unchecked = None;
        worktree.save_record()
    }

    pub(super) async fn run_setup(
        &mut self,
        worktree: &mut Worktree,
        is_sandboxed: bool,
    ) -> Result<()> {
        let Some(command) = &self.project.in_force().setup else { return Ok(()) };
        if is_sandboxed {
            if let Err(error) = sandbox::check(&self.host.vars).await {
                self.lacks.push(format!(
                    "The setup was not run, so dependencies may be missing. On an agent's code it needs a sandbox, and {}.",
                    error.message
                ));
                return Ok(());
            }
            worktree.preparation.has_own_downloads = true;
            worktree.save_record()?;
        }
        let job = Job {
            name: "setup",
            command,
            cwd: &worktree.path,
            timeout: SETUP_TIMEOUT,
            mark: self.host.vars.get(RUN_VAR).cloned().unwrap_or(worktree.mark()),
            sandbox: is_sandboxed.then(|| self.project.setup_sandbox(worktree, self.host)),
        };
        let place =
            if is_sandboxed { ", in the sandbox and without your credentials," } else { "" };
        match job.run(&self.host.vars).await?.explain() {
            Some(failure) => {
                Err(Error::new(Code::SetupFailed, format!("the project's setup{place} {failure}")))
            }
            None => Ok(()),
        }
    }
}
