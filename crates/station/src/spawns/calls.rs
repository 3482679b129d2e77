//! The operations that start and stop spawned agents.

use crewline_protocol::ops::{
    Enlist, Identify, Mode, Op, Phase, SpawnAgent, Spawned, StopAgent, Stopped, to_json,
};
use crewline_protocol::{Call, ClientKind, Code, Error, Result, choice};
use serde_json::Value;

use super::Record;
use super::rollback::Starting;
use super::stand_in::project_of;
use crate::calls::Asker;
use crate::headless::worktree::{self, Source};
use crate::headless::{self, Binding, adapter};
use crate::process::Vars;
use crate::wire::Via;
use crate::{Station, folder, lock};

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
        let (vars, mut cwd) = (self.vars_for(client, asker).await?, asker.cwd());
        headless::check(client, mode, &vars)?;
        let adapter = adapter::of(client)?;
        let project = project_of(client, &cwd, &vars).to_owned();
        if in_worktree {
            refuse_settings_of_a_subfolder(client, &project)?;
        }
        if is_stand_in {
            cwd = project;
        }
        if in_pane && self.spawns.is_dry_run {
            return Err(Error::new(
                Code::Usage,
                "the listener is a dry run, which starts no client",
            )
            .hint("End `crewline listen --dry-run` first."));
        }
        if in_pane && adapter.runs_elsewhere {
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

        let (spawns, home) = (&self.spawns, &self.spawns.way_back.home);
        let _spawning =
            if in_worktree { &spawns.changing_worktrees } else { &spawns.spawning }.lock().await;
        let (mut source, mut taken) = (None, Vec::new());
        if in_worktree {
            taken.clone_from(&source.insert(Source::at(&cwd, home, &vars).await?).taken);
            let team = self.ask_for(asker, Identify::default()).await?.team;
            if asked.name.is_none() {
                let folders = worktree::folders_in(home, &team).into_iter();
                taken.extend(folders.filter_map(|it| Some(it.file_name()?.to_str()?.to_owned())));
            }
            crate::files::make_private(&home.worktrees())?;
            cwd = folder::resolved(&home.worktrees()).join(team.as_str());
        }
        let (model, cwd) = (asked.model.clone(), cwd.to_string_lossy().into_owned());
        let enlist = Enlist { asked, is_stand_in, cwd, taken };
        let Some(mut spawned) = self.enlist(asker, enlist, key, &vars).await? else {
            return Ok(None);
        };
        let (agent, team) = (spawned.agent_id, spawned.team.clone());
        if spawns.record(agent)?.is_some() {
            // A retry of a call that was done.
            return Ok(Some(spawned));
        }

        let mut binding =
            Binding { model, phase, ..Binding::new(client, mode, spawned.cwd.clone().into()) };
        let mut account = None;
        let mut starting =
            Starting { agent, team: team.clone(), name: spawned.name.clone(), worktree: None };
        let start = async {
            if let Some((source, branch)) = source.zip(spawned.branch.as_ref()) {
                starting.worktree = Some(source.plan(branch, &binding.cwd)?);
            }
            spawns.begin(&starting)?;
            if let Some(plan) = &starting.worktree {
                binding.worktree = Some(plan.carry_out(&vars).await?);
            }
            let inherited = self.inherit(&binding, &vars, &team)?;
            account = match headless::account(&binding, &inherited, home).await {
                // A window can ask its user what a turn has to refuse.
                Err(_) if in_pane => None,
                account => account?,
            };
            let record = Record { agent, team, binding, inherited, pane: None };
            if in_pane {
                let pane = self.show_in_a_pane(asker, &spawned.name, record).await?;
                return spawns.finish(&starting).map(|()| Some(pane));
            }
            spawns.save(&record)?;
            // Before its first turn can start, since a rollback is only for an agent that never ran.
            spawns.finish(&starting)?;
            spawns.run(record).await.map(|()| None)
        };
        match start.await {
            Ok(pane) => (spawned.pane, spawned.account) = (pane, account),
            Err(error) => {
                if let Err(error) = spawns.roll_back(starting, &vars).await {
                    tracing::warn!(%agent, %error, "a failed spawn was not rolled back");
                }
                return Err(error);
            }
        }
        Ok(Some(spawned))
    }

    /// Has the hub make the agent. A retry of a spawn that was rolled back gets a new one.
    async fn enlist(
        &self,
        asker: &Asker,
        enlist: Enlist,
        key: &Value,
        vars: &Vars,
    ) -> Result<Option<Spawned>> {
        let mut input = to_json(enlist);
        (input["team"], input["key"]) = (asker.team.clone().into(), key.clone());
        loop {
            let call =
                Call { op: Enlist::NAME, input: input.clone(), acting: asker.acting.clone() };
            let enlisted: Option<Spawned> =
                serde_json::from_value(self.hub.call(call).await?.output)
                    .map_err(Error::internal)?;
            let Some(agent) = enlisted.as_ref().map(|it| it.agent_id) else { return Ok(None) };
            self.spawns.roll_back_if_unfinished(agent, vars).await?;
            if !lock(&self.spawns.rolled_back).contains(&agent) {
                return Ok(enlisted);
            }
            // Every retry derives the same key, so the spawn still happens at most once.
            input["key"] = format!("in-place-of-{agent}").into();
        }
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

/// A worktree's agent runs at its top, where a subfolder's account and restrictions would not hold.
fn refuse_settings_of_a_subfolder(client: ClientKind, project: &std::path::Path) -> Result<()> {
    let files = adapter::of(client)?.project_files.iter().map(|file| project.join(file));
    let is_a_subfolder = folder::checkout(project).is_some_and(|top| top != project);
    let Some(file) = files.filter(|_| is_a_subfolder).find(|file| file.exists()) else {
        return Ok(());
    };
    let cause = format!("{} would run without {} in a worktree", client.title(), file.display());
    let hint =
        "Leave the worktree out to keep those settings, or spawn from the top of the checkout.";
    Err(Error::new(Code::CannotRestrict, cause).hint(hint))
}
