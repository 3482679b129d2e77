//! Rolling back a spawn that failed, or that a daemon exit interrupted.

use crewline_protocol::ops::{GetRunner, RemoveAgent};
use crewline_protocol::{Acting, AgentId, Class, Name, Result, Who};
use serde::{Deserialize, Serialize};

use super::{LockKey, Spawns};
use crate::git::worktree::Plan;
use crate::link::Hub;
use crate::sys::files;
use crate::sys::process::Vars;
use crate::util::lock;

/// The journal's file name. The file is in an agent's folder from when the hub has created the
/// agent until the agent can run.
pub const JOURNAL: &str = "starting.json";

/// A record of what an unfinished spawn may have created.
#[derive(Serialize, Deserialize)]
pub struct SpawnJournal {
    pub agent: AgentId,
    pub team: Name,
    pub name: Name,
    pub worktree: Option<Plan>,
}

impl Spawns {
    pub(super) fn begin(&self, journal: &SpawnJournal) -> Result<()> {
        files::make_private(&self.dir(journal.agent))?;
        files::save(&self.dir(journal.agent).join(JOURNAL), journal)
    }

    pub(super) fn finish(&self, journal: &SpawnJournal) -> Result<()> {
        files::remove_all(&self.dir(journal.agent).join(JOURNAL))
    }

    pub(super) fn is_unfinished(&self, agent: AgentId) -> bool {
        self.dir(agent).join(JOURNAL).exists()
    }

    pub(super) async fn roll_back_if_unfinished(&self, agent: AgentId, vars: &Vars) -> Result<()> {
        let _guard = self.locks.lock(LockKey::Rollback(agent)).await;
        match files::load(&self.dir(agent).join(JOURNAL))? {
            Some(journal) => self.roll_back(journal, vars).await,
            None => Ok(()),
        }
    }

    /// Undoes a spawn. If the rollback fails, the journal stays and the next daemon tries again.
    pub(super) async fn roll_back(&self, mut journal: SpawnJournal, vars: &Vars) -> Result<()> {
        let agent = journal.agent;
        // Rewrite the journal, which is already deleted if the runner failed to start. Ignore
        // errors, since the disk may be full.
        let _ = self.begin(&journal);
        self.end_pane(agent).await;
        if let Some(plan) = journal.worktree.take() {
            if let Err(error) = plan.undo(vars).await {
                tracing::warn!(%agent, %error, "a failed spawn's worktree was not removed");
            }
            // Drop the worktree from the journal: another agent may own that folder by the next
            // try.
            let _ = self.begin(&journal);
        }
        let hub = Hub::new(self.link.clone(), self.bridge_config.home.device_id()?);
        let (owner, name) = (Acting::new(Who::Owner), format!("{}/{}", journal.team, journal.name));
        match hub.ask_as(owner.clone(), GetRunner { name: name.clone() }).await {
            Ok(view) if view.agent_id == agent => {
                hub.ask_as(owner, RemoveAgent { name, ..RemoveAgent::default() }).await?;
            }
            Err(error) if error.code.class() != Class::NotFound => return Err(error),
            _ => {}
        }
        lock(&self.rolled_back).insert(agent);
        files::remove_all(&self.dir(agent))
    }
}
