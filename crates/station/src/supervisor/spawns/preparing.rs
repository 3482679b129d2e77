//! Making a new agent's worktree ready, before its first turn can start.

use crewline_protocol::Result;
use crewline_protocol::ops::{GetRunner, Identify};

use crate::client::headless::Binding;
use crate::git::worktree::Target;
use crate::project::{Origin, Project};
use crate::runner::preparing;
use crate::seats::Requester;
use crate::supervisor::Supervisor;
use crate::sys::process::Vars;

impl Supervisor {
    /// Prepares the worktree of the agent `name`, if it has one. Returns a sentence for each thing
    /// that the worktree lacks. With a `target`, it also gets what has landed there since its commit.
    pub(super) async fn make_ready(
        &self,
        requester: &Requester,
        name: String,
        project: &Project,
        binding: &mut Binding,
        (is_owners_commit, target): (bool, Option<&Target>),
        vars: &Vars,
    ) -> Result<Vec<String>> {
        let Some(mut worktree) = binding.worktree.clone() else { return Ok(Vec::new()) };
        let is_spawned_by_owner =
            self.hub.ask_for(requester, Identify::default()).await?.agent.is_none();
        let dependencies = self.hub.ask_for(requester, GetRunner { name }).await?.dependencies;
        let config = &self.spawns.bridge_config;
        let host = preparing::host(&config.home, &config.program, vars.clone());
        let mut preparer = preparing::preparer(project, &host, binding, &worktree.path)?;

        worktree.start_preparing()?;
        preparer
            .prepare_new(&mut worktree, Origin { is_spawned_by_owner, is_owners_commit })
            .await?;
        if let Some(target) = target {
            preparer.catch_up(&mut worktree, &target.tip(vars).await?, &target.branch).await?;
        }
        preparer.include(&mut worktree, &dependencies).await?;
        worktree.finish_preparing()?;
        binding.worktree = Some(worktree);
        Ok(preparer.lacks)
    }
}
