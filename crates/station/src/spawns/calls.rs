//! The operations that start, stop and look at spawned agents.

use std::path::PathBuf;

use crewline_protocol::ops::{
    Enlist, GetRunner, Halt, Identify, Mode, Op, Phase, RemoveAgent, Resume, SpawnAgent, Spawned,
    StopAgent, Stopped, to_json,
};
use crewline_protocol::{Acting, Call, ClientKind, Code, Error, Key, Name, Result, Who, choice};
use serde_json::Value;

use super::{Record, vars_of};
use crate::caller::Origin;
use crate::calls::Asker;
use crate::files;
use crate::headless::worktree::Source;
use crate::headless::{self, Binding, Inherited, RUN_VAR, adapter};
use crate::process::{self, Vars};
use crate::wire::Via;
use crate::{Station, folder, install, lock};

impl Asker {
    /// Under a client they are the client's. A model can set its command's `PATH`, and would so
    /// choose what the daemon runs outside its sandbox.
    pub(crate) fn vars(&self) -> Vars {
        let ancestors: Vec<_> = self.pid.into_iter().flat_map(process::lineage).skip(1).collect();
        let mut outermost_first = ancestors.iter().rev().map(|it| it.process.vars());
        let client = ancestors.iter().find(|it| Origin::of_client(it, &self.context).is_some());
        (outermost_first.find(|vars| vars.contains_key(RUN_VAR)))
            .or_else(|| client.map(|it| it.process.vars()))
            .unwrap_or_else(|| vars_of(self.pid, self.context.via == Via::Bridge))
    }

    fn cwd(&self) -> PathBuf {
        let seat = self.seat.as_ref().filter(|_| self.context.via == Via::Bridge);
        folder::resolved(seat.map_or(self.context.cwd.clone(), |seat| seat.cwd()).as_ref())
    }
}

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

    /// For a question to a client that nobody has open. Gives what its asker is to be told.
    pub(crate) async fn stand_in_for(&self, asker: &Asker, to: &str) -> Result<Option<String>> {
        let is_named = |client: &&ClientKind| client.label().key() == to.trim().to_lowercase();
        let Some(&client) = ClientKind::ALL.iter().find(is_named) else { return Ok(None) };
        let vars = asker.vars();
        // One that has no settings has never been signed in to.
        let is_installed = headless::check(client, Mode::ReadOnly, &vars).is_ok()
            && install::has_settings(client, &vars);
        if !is_installed {
            return Ok(None);
        }
        let is_elsewhere =
            |cwd: &std::path::Path| folder::checkout(cwd) != folder::checkout(&asker.cwd());
        let asked = SpawnAgent { client: client.to_string(), ..SpawnAgent::default() };
        if let Some(Spawned { name, cwd, .. }) =
            self.spawn(asker, asked, &Value::Null, true).await?
        {
            let (title, mut windows) =
                (client.title(), install::open_windows(client, &vars).into_iter());
            let started = format!("{name} was started headless and read-only in {cwd}");
            return Ok(Some(match windows.find(|it| !is_elsewhere(&it.cwd)) {
                None => format!("No {title} window is open, so {started}."),
                Some(install::OpenWindow { pid, .. }) => format!(
                    "The {title} window here (pid {pid}) has not joined, so {started}. To have it \
                     join, run `crewline install` and restart it."
                ),
            }));
        }
        let earlier = self.ask_for(asker, GetRunner { name: to.to_owned() }).await.ok();
        Ok(earlier.filter(|it| it.is_stand_in && is_elsewhere(it.cwd.as_ref())).map(|it| {
            format!(
                "{} runs headless in {}, which is not your checkout. Attach what it should read, \
                 or spawn one here.",
                it.name, it.cwd
            )
        }))
    }

    async fn spawn(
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

    pub(crate) fn inherit(
        &self,
        client: ClientKind,
        vars: &Vars,
        team: &Name,
    ) -> Result<Inherited> {
        Inherited::of(
            client,
            vars,
            &self.config().current().list(Key::HeadlessEnv, Some(team.as_str())),
        )
    }

    pub(crate) async fn stop_agent(&self, asker: &Asker, input: StopAgent) -> Result<Stopped> {
        let mut stopped = self.ask_for(asker, input).await?;
        if self.spawns.end_pane(stopped.agent_id).await {
            self.panes.tend(true).await;
            stopped.still_running = false;
        }
        Ok(stopped)
    }

    /// An agent that is failing takes its variables anew, since one of them may be the cause.
    pub(crate) async fn before_resuming(&self, asker: &Asker, input: &Resume) -> Result<()> {
        let Ok(view) = self.ask_for(asker, GetRunner { name: input.name.clone() }).await else {
            return Ok(());
        };
        let runner = lock(&self.spawns.runners).get(&view.agent_id).cloned();
        let Some((runner, mut record)) = runner.zip(self.spawns.record(view.agent_id)?) else {
            return Ok(());
        };
        let is_failing = view.problem.is_some() && view.halt != Some(Halt::Stopped);
        // Only the hub knows whose a token is.
        let is_owner = self.ask_for(asker, Identify::default()).await?.agent.is_none();
        if is_owner && (is_failing || !lock(&runner.inherited).missing().is_empty()) {
            record.inherited = self.inherit(view.client, &asker.vars(), &view.team)?;
            self.spawns.save(&record)?;
            *lock(&runner.inherited) = record.inherited;
        }
        Ok(())
    }
}
