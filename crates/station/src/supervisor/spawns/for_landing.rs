//! Starting and removing the workers and reviewers of landings.

use crewline_protocol::ops::{Party, RemoveAgent, SpawnAgent};
use crewline_protocol::{AgentId, Class, LandingId, Name, Result};
use serde_json::Value;

use super::calls::Purpose;
use crate::client::headless::Binding;
use crate::git::worktree::Target;
use crate::runner::BridgeConfig;
use crate::seats::Requester;
use crate::supervisor::Supervisor;
use crate::sys::process::Vars;

pub(crate) struct ForLanding {
    pub id: LandingId,
    pub party: Party,
    pub target: Target,
    /// The variables of whoever gave the order, who may have exited since.
    pub vars: Vars,
}

impl Supervisor {
    pub(crate) fn bridge_config(&self) -> &BridgeConfig {
        &self.spawns.bridge_config
    }

    /// Spawns on the calling thread. The hub records the agent in its landing as it creates it.
    pub(crate) async fn spawn_for_landing(
        &self,
        requester: &Requester,
        asked: SpawnAgent,
        landing: ForLanding,
    ) -> Result<()> {
        Box::pin(self.check_and_spawn(requester, asked, &Value::Null, Purpose::Landing(landing)))
            .await
            .map(drop)
    }

    /// The binding of an agent whose spawn on this machine has finished.
    pub(crate) fn binding_of(&self, agent: AgentId) -> Option<Binding> {
        let record = self.spawns.record(agent).ok()?.filter(|_| !self.spawns.is_unfinished(agent));
        record.map(|record| record.binding)
    }

    /// Whether an agent's spawn on this machine has finished, even if its record is damaged.
    pub(crate) fn has_started(&self, agent: AgentId) -> bool {
        !self.spawns.is_unfinished(agent)
            && self.spawns.dir(agent).join(super::RECORD_FILE).exists()
    }

    /// Removes an agent, and waits for its runner to exit. Its worktree is left.
    pub(crate) async fn dismiss(
        &self,
        requester: &Requester,
        (agent, name): &(AgentId, Name),
    ) -> Result<()> {
        let cwd = self.binding_of(*agent).map(|binding| binding.cwd);
        match self
            .hub
            .ask_for(requester, RemoveAgent { name: name.to_string(), ..RemoveAgent::default() })
            .await
        {
            Err(error) if error.code.class() != Class::NotFound => return Err(error),
            _ => {}
        }
        if let Some(cwd) = cwd {
            self.wait_for_removed_runners(requester, &cwd).await;
        }
        self.spawns.forget(*agent).await;
        Ok(())
    }

    /// Removes a reviewer, or a worker whose spawn was cut short, with its worktree. The worktree goes
    /// first, since the agent is how it is found after a crash.
    pub(crate) async fn discard(
        &self,
        requester: &Requester,
        agent: &(AgentId, Name),
        vars: &Vars,
    ) -> Result<()> {
        self.spawns.roll_back_if_unfinished(agent.0, vars).await?;
        if let Some(worktree) = self.binding_of(agent.0).and_then(|binding| binding.worktree) {
            worktree.remove(vars).await?;
        }
        self.dismiss(requester, agent).await
    }
}
