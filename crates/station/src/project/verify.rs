//! Running the setup, the commit hooks and the check on a tree, in a merge queue's checkout.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use crewline_protocol::ops::{Evidence, EvidenceKind};
use crewline_protocol::{Code, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::caches::Caches;
use super::detect::{builds_the_project, is_a_manifest};
use super::{Host, Job, Origin, Outcome, Preparer, Project};
use crate::git::worktree::{Target, Worktree, delete_folder};
use crate::sandbox::Access;
use crate::sys::files;
use crate::sys::process::{RUN_VAR, Vars};
use crate::util::shell_word;

const STATE_FILE: &str = "state.json";
/// How many passed trees a queue remembers.
const MAX_PASSED: usize = 200;
/// The hooks that `git commit` runs before it commits, in order.
const HOOKS: [&str; 3] = ["pre-commit", "prepare-commit-msg", "commit-msg"];

/// What a queue remembers between trees. It only saves work, so a damaged file is ignored.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct State {
    /// The tree that the checkout was set up for. `None` while a setup has not succeeded.
    set_up_for: Option<String>,
    /// The digest of the project file that it was set up with.
    settings: String,
    /// The files that the setup made and that no rule ignores.
    setup_output: Vec<PathBuf>,
    /// A hash of each tree that has passed, with the check and the settings.
    passed: VecDeque<String>,
}

/// Verifies trees in the queue at `folder`. The caller holds that queue's lock.
pub struct Verifier<'a> {
    pub project: &'a Project,
    pub host: &'a Host,
    pub target: &'a Target,
    pub folder: &'a Path,
    pub check: Option<&'a str>,
    pub hooks: &'a [PathBuf],
    /// A commit of the owner's own, on which the setup may run as they would run it.
    pub owners_commit: Option<&'a str>,
}

/// A tree and its commit message, as hooks have left them.
#[derive(Clone)]
pub struct Verified {
    pub tree: String,
    pub message: String,
    /// What was run. Only the last entry can be a failure.
    pub evidence: Vec<Evidence>,
}

impl Verified {
    pub fn failure(&self) -> Option<&Evidence> {
        self.evidence.last().filter(|entry| !entry.passed)
    }

    fn record(&mut self, kind: EvidenceKind, command: &str, Outcome { failure, output }: Outcome) {
        self.evidence.push(Evidence {
            kind,
            at: jiff::Timestamp::now(),
            tree: self.tree.clone(),
            passed: failure.is_none(),
            result: failure.unwrap_or("passed".into()),
            command: Some(command.to_owned()),
            reviewer: None,
            output,
        });
    }
}

/// Lists the commit hooks that the user has.
pub async fn hooks_in(target: &Target, vars: &Vars) -> Result<Vec<PathBuf>> {
    let folder = target.hooks_folder(vars).await?;
    Ok(HOOKS
        .iter()
        .map(|name| folder.join(name))
        .filter(|hook| files::is_executable(hook))
        .collect())
}

/// Deletes a queue's folder and its caches.
pub fn delete_queue(folder: &Path, vars: &Vars) -> Result<()> {
    let checkouts = std::fs::read_dir(folder.join("checkout")).into_iter().flatten().flatten();
    let mut caches = checkouts.filter_map(|entry| Caches::folder_of(&entry.path(), vars));
    caches.try_for_each(|cache| delete_folder(&cache)).and_then(|()| delete_folder(folder))
}

impl Verifier<'_> {
    /// Runs the hooks and then the check on `tree`, which is to be committed on `base`.
    pub async fn verify(&self, base: &str, tree: &str, message: &str) -> Result<Verified> {
        let mut state: State =
            files::load(&self.folder.join(STATE_FILE)).ok().flatten().unwrap_or_default();
        let mut checkout = Worktree::of_queue(self.folder, self.target);
        let mut result =
            Verified { tree: tree.to_owned(), message: message.to_owned(), evidence: Vec::new() };
        if !self.hooks.is_empty() {
            self.check_out(&mut checkout, &mut state, base, &mut result).await?;
            self.run_hooks(&checkout, base, &mut result).await?;
        }
        let Some(check) = self.check.filter(|_| result.failure().is_none()) else {
            return Ok(result);
        };
        let key =
            format!("{:x}", Sha256::digest([&result.tree, check, &self.project.digest].join("\0")));
        if state.passed.contains(&key) {
            let output = "This tree has passed before, so it was not checked again.".into();
            result.record(EvidenceKind::Check, check, Outcome { failure: None, output });
            return Ok(result);
        }
        self.check_out(&mut checkout, &mut state, base, &mut result).await?;
        if result.failure().is_none() {
            let commit = self
                .target
                .draft(&result.tree, &[base], "The change to check", &self.host.vars)
                .await?;
            checkout.show_as(&commit, &self.host.vars).await?;
            result.record(EvidenceKind::Check, check, self.run("check", check, &checkout).await?);
        }
        if result.failure().is_none() {
            state.passed.truncate(MAX_PASSED - 1);
            state.passed.push_front(key);
            self.save(&state)?;
        }
        Ok(result)
    }

    async fn run_hooks(
        &self,
        checkout: &Worktree,
        base: &str,
        result: &mut Verified,
    ) -> Result<()> {
        let vars = &self.host.vars;
        for hook in self.hooks {
            let name = hook.file_name().unwrap_or_default().to_string_lossy();
            let arguments = match &*name {
                "pre-commit" => String::new(),
                "prepare-commit-msg" => format!("{} message", Worktree::MESSAGE_FILE),
                _ => Worktree::MESSAGE_FILE.into(),
            };
            let command = format!(
                "GIT_INDEX_FILE=.git/index GIT_EDITOR=: {} {arguments}",
                shell_word(&hook.to_string_lossy())
            );
            // Some formatters fail whenever they change a file. A person then commits again.
            for is_retry in [false, true] {
                if result.failure().is_some() {
                    return Ok(());
                }
                checkout.show_as(base, vars).await?;
                checkout.write_message(&result.message)?;
                let outcome = self.run("hook", &command, checkout).await?;
                let tree = checkout.tree_after_hooks(&result.tree, vars).await?;
                let has_changed_files = std::mem::replace(&mut result.tree, tree) != result.tree;
                if outcome.failure.is_none() || is_retry || !has_changed_files {
                    result.message = checkout.read_message().unwrap_or(result.message.clone());
                    result.record(EvidenceKind::Hook, &name, outcome);
                    break;
                }
            }
        }
        Ok(())
    }

    async fn run(&self, name: &'static str, command: &str, checkout: &Worktree) -> Result<Outcome> {
        let sandbox = self.project.settings.sandbox.then(|| {
            let (mut sandbox, vars) =
                self.project.sandbox(&checkout.path, Some(checkout), self.host);
            // A hook runs scripts in the user's checkout, which could be in a private folder.
            let of_hooks =
                self.hooks.iter().filter_map(|hook| hook.parent()).chain([&*self.target.source]);
            sandbox.rules.extend(
                of_hooks.filter(|_| name == "hook").map(|path| (path.to_owned(), Access::Read)),
            );
            (sandbox, vars)
        });
        let mark = self.host.vars.get(RUN_VAR).cloned().unwrap_or(checkout.mark());
        let timeout = self.project.settings.check_timeout();
        Job { name, command, cwd: &checkout.path, timeout, mark, sandbox }
            .run(&self.host.vars)
            .await
    }

    /// Checks out the result's tree, with its dependencies and copied files. A setup that fails on
    /// that tree is recorded as the result's failure.
    async fn check_out(
        &self,
        checkout: &mut Worktree,
        state: &mut State,
        base: &str,
        result: &mut Verified,
    ) -> Result<()> {
        let (vars, settings, tree) =
            (&self.host.vars, self.project.in_force(), result.tree.clone());
        checkout.remove_copies()?;
        let is_sound = state.settings == self.project.digest
            && state.set_up_for.is_some()
            && checkout.path.exists()
            && checkout.check_filters(vars).await.is_ok();
        if !is_sound || self.needs_setup(state.set_up_for.as_deref(), &tree, checkout).await {
            // The owner's setup may run only where no agent's code has, so that takes a new checkout.
            let is_owners = settings.setup.is_some()
                && !self.needs_setup(self.owners_commit, &tree, checkout).await;
            state.set_up_for = None;
            self.save(state)?;
            if !is_sound || is_owners {
                checkout.wipe()?;
                state.setup_output.clear();
                if let Some(commit) = self.owners_commit {
                    self.set_up(checkout, state, (commit, commit), true).await?;
                }
            }
            if self.needs_setup(state.set_up_for.as_deref(), &tree, checkout).await {
                match self.set_up(checkout, state, (base, &tree), false).await {
                    // If the change has no part in the failure, its author cannot fix it.
                    Err(error)
                        if error.code == Code::SetupFailed
                            && self.needs_setup(Some(base), &tree, checkout).await =>
                    {
                        let outcome =
                            Outcome { failure: Some("failed".into()), output: error.message };
                        result.record(
                            EvidenceKind::Setup,
                            &settings.setup.unwrap_or_default(),
                            outcome,
                        );
                        return Ok(());
                    }
                    other => other?,
                }
            }
        }
        checkout.reset_to(base, &tree, &state.setup_output, vars).await?;
        checkout.copy_ignored(&settings.patterns(), vars).await?;
        checkout.save_record()?;
        self.save(state)
    }

    /// Whether a checkout that is set up for `done` has to be set up again for `tree`.
    async fn needs_setup(&self, done: Option<&str>, tree: &str, checkout: &Worktree) -> bool {
        let Some(done) = done else { return true };
        let builds = self.project.in_force().setup.is_some_and(|setup| builds_the_project(&setup));
        let matters =
            |path: &PathBuf| builds || is_a_manifest(path) || checkout.affects_submodules(path);
        // Git may have pruned the earlier tree.
        self.target
            .changed(done, tree, &self.host.vars)
            .await
            .ok()
            .is_none_or(|paths| paths.iter().any(matters))
    }

    async fn set_up(
        &self,
        checkout: &mut Worktree,
        state: &mut State,
        (head, tree): (&str, &str),
        is_owners: bool,
    ) -> Result<()> {
        let vars = &self.host.vars;
        state.set_up_for = None;
        self.save(state)?;
        checkout.reset_to(head, tree, &state.setup_output, vars).await?;
        checkout.show_as(head, vars).await?;
        let mut preparer = Preparer {
            project: self.project,
            host: self.host,
            client_settings: Vec::new(),
            lacks: Vec::new(),
        };
        if is_owners {
            preparer
                .prepare_new(checkout, Origin { is_spawned_by_owner: true, is_owners_commit: true })
                .await?;
            checkout.remove_copies()?;
        } else {
            checkout.renew_submodules(vars).await?;
            preparer.run_setup(checkout, self.project.settings.sandbox).await?;
        }
        // A path that is not UTF-8 cannot be saved, and is deleted like any other stray file.
        state.setup_output =
            checkout.strays(vars).await?.into_iter().filter(|it| it.to_str().is_some()).collect();
        (state.set_up_for, state.settings) = (Some(tree.to_owned()), self.project.digest.clone());
        Ok(())
    }

    fn save(&self, state: &State) -> Result<()> {
        files::make_private(self.folder)?;
        files::save(&self.folder.join(STATE_FILE), state)
    }
}
