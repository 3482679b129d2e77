//! The operations that start and stop spawned agents.

use crewline_protocol::ops::{
    Enlist, Identify, Mode, Op, Phase, RemoveAgent, SpawnAgent, Spawned, StopAgent, Stopped,
    to_json,
};
use crewline_protocol::{Acting, Call, ClientKind, Code, Error, Result, Who, choice};
use serde_json::Value;

use super::Record;
use crate::calls::Asker;
use crate::headless::worktree::Source;
use crate::headless::{self, Binding, adapter};
use crate::wire::Via;
use crate::{Station, files, folder};

impl Station {
    pub(crate) async fn spawn_agent(
        &self,
        asker: &Asker,
        asked: SpawnAgent,
        key: &Value,
    ) -> Result<Spawned> {
        let spawned = self.spawn(asker, asked, key, false).await?;
        let mut spawned = spawned.ok_or_else(|| Error::internal("no agent was made"))?;
        let name = &spawned.name;
        spawned.hint = (asker.context.via == Via::Bridge).then(|| match spawned.id {
            Some(_) => {
                "Its answer, or any trouble, will wake you. End your turn rather than poll.".into()
            }
            None => format!("It starts a turn when it has mail: talk to {name}."),
        });
        Ok(spawned)
    }

    pub(super) async fn spawn(
        &self,
        asker: &Asker,
        asked: SpawnAgent,
        key: &Value,
        is_stand_in: bool,
    ) -> Result<Option<Spawned>> {
        let (client, mode) =
            (ClientKind::parse(&asked.client)?, Mode::writing_if(asked.write == Some(true)));
        let phase = asked.phase.as_deref().map(|it| choice("phase", it, Phase::ALL)).transpose()?;
        let (in_pane, in_worktree) = (asked.pane == Some(true), asked.worktree == Some(true));
        let (vars, mut cwd) = (asker.vars(), asker.cwd());
        headless::check(client, mode, &vars)?;
        let adapter = adapter::of(client)?;
        if in_pane && self.spawns.is_dry_run {
            return Err(Error::new(
                Code::Usage,
                "the listener is a dry run, which starts no client",
            )
            .hint("End `crewline listen --dry-run` first."));
        }
        if in_pane && adapter.window.is_none() {
            return Err(adapter::no_window(client));
        }
        if asked.task.is_some() && adapter.runs_elsewhere {
            let cause = format!("{} has no tool to read or end a task with", client.title());
            return Err(Error::new(Code::Usage, cause).hint("Give it a prompt instead."));
        }
        if in_worktree && adapter.runs_elsewhere {
            let cause = format!(
                "{} works in a folder of its own, and would not use a worktree",
                client.title()
            );
            return Err(Error::new(Code::Usage, cause).hint("Leave the worktree out."));
        }

        let _spawning = self.spawns.spawning.lock().await;
        let mut source = None;
        if in_worktree {
            source = Some(Source::at(&cwd, &vars).await?);
            let team = self.ask_for(asker, Identify::default()).await?.team;
            files::make_private(&self.spawns.way_back.home.worktrees())?;
            cwd = folder::resolved(&self.spawns.way_back.home.worktrees()).join(team.as_str());
        }
        let (model, taken) = (asked.model.clone(), source.as_ref().map(|it| it.taken.clone()));
        let cwd = cwd.to_string_lossy().into_owned();
        let mut input =
            to_json(Enlist { asked, is_stand_in, cwd, taken: taken.unwrap_or_default() });
        (input["team"], input["key"]) = (asker.team.clone().into(), key.clone());
        let enlisted =
            self.hub.call(Call { op: Enlist::NAME, input, acting: asker.acting.clone() }).await?;
        let enlisted: Option<Spawned> =
            serde_json::from_value(enlisted.output).map_err(Error::internal)?;
        let Some(mut spawned) = enlisted else { return Ok(None) };
        if self.spawns.record(spawned.agent_id)?.is_some() {
            // A retry of a call that was done.
            return Ok(Some(spawned));
        }

        let mut record = Record {
            agent: spawned.agent_id,
            team: spawned.team.clone(),
            binding: Binding {
                client,
                mode,
                cwd: spawned.cwd.clone().into(),
                model,
                phase,
                timeout: None,
                worktree: None,
                include_cross_owner: None,
            },
            inherited: self.inherit(client, &vars, &spawned.team)?,
            pane: None,
        };
        let mut worktree = None;
        let start = async {
            if let Some((source, branch)) = source.zip(spawned.branch.as_ref()) {
                worktree = Some(source.branch_off(branch, &record.binding.cwd, &vars).await?);
                record.binding.worktree.clone_from(&worktree);
            }
            if in_pane {
                return self.show_in_a_pane(asker, &spawned.name, record).await.map(Some);
            }
            self.spawns.save(&record)?;
            self.spawns.run(record).await.map(|()| None)
        };
        match start.await {
            Ok(pane) => spawned.pane = pane,
            Err(error) => {
                let owner = Asker {
                    acting: Acting::new(Who::Owner),
                    team: Some(spawned.team.to_string()),
                    ..asker.clone()
                };
                let _ = self
                    .ask_for(
                        &owner,
                        RemoveAgent { name: spawned.name.to_string(), ..RemoveAgent::default() },
                    )
                    .await;
                self.spawns.forget(spawned.agent_id).await;
                if let Some(worktree) = worktree {
                    let _ = worktree.remove(&vars).await;
                }
                return Err(error);
            }
        }
        Ok(Some(spawned))
    }

    pub(crate) async fn stop_agent(&self, asker: &Asker, input: StopAgent) -> Result<Stopped> {
        let mut stopped = self.ask_for(asker, input).await?;
        if self.spawns.end_pane(stopped.agent_id).await {
            self.panes.tend(true).await;
            stopped.still_running = false;
        }
        Ok(stopped)
    }
}
