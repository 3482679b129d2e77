//! The operations that start and stop spawned agents.

use std::sync::Arc;
use std::time::Duration;

use crewline_protocol::ops::{
    Enlist, Identify, Mode, Op, Party, Phase, SpawnAgent, Spawned, StopAgent, Stopped, to_json,
};
use crewline_protocol::{Call, ClientId, Code, Error, Result, choice, limits};
use serde_json::Value;

use super::rollback::SpawnJournal;
use super::stand_in::project_of;
use super::{ForLanding, LockKey, SpawnRecord};
use crate::client::headless::{Binding, adapter};
use crate::clients;
use crate::clients::ClientNames;
use crate::git::worktree::{self, Source};
use crate::home::folder;
use crate::link::wire::Via;
use crate::project::Project;
use crate::runner;
use crate::seats::Requester;
use crate::supervisor::Supervisor;
use crate::sys::process::Vars;
use crate::util::{lock, slow};

/// What a new agent is for.
pub(super) enum Purpose {
    /// The caller has asked for it.
    Asked,
    StandIn,
    Landing(ForLanding),
    /// It takes over another agent's work, with that agent's binding and these variables.
    Handoff(Box<Binding>, Vars),
}

impl Purpose {
    fn landing(&self) -> Option<&ForLanding> {
        if let Self::Landing(landing) = self { Some(landing) } else { None }
    }
}

impl Supervisor {
    pub(crate) async fn spawn_agent(
        self: &Arc<Self>,
        requester: &Requester,
        asked: SpawnAgent,
        key: &Value,
    ) -> Result<Spawned> {
        let spawned = self.spawn(requester, asked, key, Purpose::Asked).await?;
        let mut spawned = spawned.ok_or_else(|| Error::internal("no agent was made"))?;
        let name = &spawned.name;
        spawned.hint = (requester.context.via == Via::Bridge).then(|| match spawned.id {
            Some(_) => {
                "Its answer, or any trouble, will wake you. End your turn rather than poll.".into()
            }
            None => format!("It starts a turn when it has mail: talk to {name}."),
        });
        Ok(spawned)
    }

    pub(super) async fn spawn(
        self: &Arc<Self>,
        requester: &Requester,
        asked: SpawnAgent,
        key: &Value,
        purpose: Purpose,
    ) -> Result<Option<Spawned>> {
        let step = format!("starting {}", clients::parse(&asked.client)?.title());
        let (supervisor, requester, key) = (self.clone(), requester.clone(), key.clone());
        let spawning =
            async move { supervisor.check_and_spawn(&requester, asked, &key, purpose).await };
        slow::off_thread(slow::step(step, spawning)).await
    }

    pub(super) async fn check_and_spawn(
        &self,
        requester: &Requester,
        asked: SpawnAgent,
        key: &Value,
        purpose: Purpose,
    ) -> Result<Option<Spawned>> {
        let (client, mode) =
            (clients::parse(&asked.client)?, Mode::writing_if(asked.write == Some(true)));
        let phase = asked.phase.as_deref().map(|it| choice("phase", it, Phase::ALL)).transpose()?;
        let (in_pane, in_worktree) = (asked.pane == Some(true), asked.worktree == Some(true));
        let timeout = asked.timeout_s.map(turn_timeout).transpose()?;
        if asked.from.is_some() && !in_worktree {
            return Err(Error::new(
                Code::Usage,
                "`from` says where a worktree starts, and none was asked for",
            )
            .hint("Ask for a worktree too."));
        }
        let (is_stand_in, landing) = (matches!(purpose, Purpose::StandIn), purpose.landing());
        let vars = match &purpose {
            Purpose::Landing(ForLanding { vars, .. }) | Purpose::Handoff(_, vars) => vars.clone(),
            Purpose::Asked | Purpose::StandIn => self.vars_for(client, requester).await?,
        };
        runner::check(client, mode, &vars)?;
        let fallback = super::handoff::check_fallback(&asked, client, mode, &vars)?;
        let adapter = clients::adapter(client)?;
        let project = project_of(client, &requester.cwd(), &vars).to_owned();
        if in_worktree {
            check_no_subfolder_settings(client, &project)?;
        }
        let cwd = if is_stand_in { project } else { requester.cwd() };
        if in_pane && self.spawns.is_dry_run {
            return Err(Error::new(
                Code::Usage,
                "the listener is a dry run, which starts no client",
            )
            .hint("End `crewline listen --dry-run` first."));
        }
        if in_pane && adapter.runs_elsewhere {
            return Err(adapter::no_window(clients::profile(client)?));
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

        let (spawns, home) = (&self.spawns, &self.spawns.bridge_config.home);
        let uses_project = in_worktree || mode == Mode::Write && folder::checkout(&cwd).is_some();
        // A reviewer only reads, so it gets no setup and no copied files.
        let uses_project = uses_project && landing.is_none_or(|it| it.party == Party::Author);
        let mut repository = uses_project.then(|| Project::at(home, &cwd)).transpose()?;
        repository.iter().try_for_each(Project::check_trusted)?;
        let _retry_lock = match key.as_str() {
            Some(key) => Some(spawns.locks.lock(LockKey::Call(key.to_owned())).await),
            None => None,
        };
        let model = asked.model.clone();
        let Some((mut spawned, source)) =
            self.enlist(requester, asked, &purpose, &cwd, key, &vars).await?
        else {
            return Ok(None);
        };
        let (agent, team) = (spawned.agent_id, spawned.team.clone());
        if spawns.record(agent)?.is_some() {
            // This is a retry of a call that already succeeded.
            return Ok(Some(spawned));
        }

        let mut binding = Binding {
            model,
            phase,
            timeout,
            ..Binding::new(client, mode, spawned.cwd.clone().into())
        };
        if let Purpose::Handoff(former, _) = &purpose {
            // The worktree is ready already.
            (binding.worktree, repository) = (former.worktree.clone(), None);
            (binding.phase, binding.timeout) = (former.phase, former.timeout);
        }
        let (mut account, mut lacks) =
            (None, source.as_ref().map(|it| it.lacks.clone()).unwrap_or_default());
        let is_owners_commit = source.as_ref().is_some_and(|it| it.is_owners_commit);
        let mut journal =
            SpawnJournal { agent, team: team.clone(), name: spawned.name.clone(), worktree: None };
        let mut _worktree_lock = None;
        let start = async {
            let mut repository_lock = None;
            if let Some((mut source, branch)) = source.zip(spawned.branch.as_ref()) {
                landing.iter().for_each(|it| source.set_branch(&it.target.branch));
                (journal.worktree, repository_lock) =
                    Some(source.plan(branch, &binding.cwd)?).unzip();
                _worktree_lock =
                    Some(spawns.locks.lock(LockKey::Worktree(binding.cwd.clone())).await);
            }
            spawns.begin(&journal)?;
            if let Some((plan, lock)) = journal.worktree.as_ref().zip(repository_lock) {
                binding.worktree = Some(plan.carry_out(lock, &vars).await?);
            }
            let inherited = self.inherit(&binding, &vars, &team)?;
            account = match runner::account(&binding, &inherited, home).await {
                // A window can ask its user about things that a headless turn has to refuse.
                Err(_) if in_pane => None,
                account => account?,
            };
            if let Some(project) = &repository {
                let name = format!("{team}/{}", spawned.name);
                let preparing = self.make_ready(
                    requester,
                    name,
                    project,
                    &mut binding,
                    (is_owners_commit, landing.map(|it| &it.target)),
                    &vars,
                );
                lacks.extend(preparing.await?);
            }
            let record = SpawnRecord { agent, team, binding, inherited, pane: None, fallback };
            if in_pane {
                let pane = self.start_in_pane(requester, &spawned.name, record).await?;
                return spawns.finish(&journal).map(|()| Some(pane));
            }
            spawns.save(&record)?;
            // Finish before the first turn can start: only an agent that never ran may be rolled
            // back.
            spawns.finish(&journal)?;
            spawns.run(record).await.map(|()| None)
        };
        let started = start.await;
        if started.is_err()
            && let Err(error) = spawns.roll_back(journal, &vars).await
        {
            tracing::warn!(%agent, %error, "a failed spawn was not rolled back");
        }
        spawns.unseated.lock().await.remove(&agent);
        (spawned.pane, spawned.account, spawned.lacks) = (started?, account, lacks);
        Ok(Some(spawned))
    }

    /// Creates the agent at the hub, and also returns its worktree's source if it needs a worktree.
    /// A retry of a spawn that was rolled back gets a new agent.
    async fn enlist(
        &self,
        requester: &Requester,
        asked: SpawnAgent,
        purpose: &Purpose,
        cwd: &std::path::Path,
        key: &Value,
        vars: &Vars,
    ) -> Result<Option<(Spawned, Option<Source>)>> {
        let (spawns, mut key) = (&self.spawns, key.clone());
        let (is_stand_in, landing) =
            (matches!(purpose, Purpose::StandIn), purpose.landing().map(|it| (it.id, it.party)));
        loop {
            let cwd = cwd.to_string_lossy().into_owned();
            let (subfolder, taken, unseated) = Default::default();
            let mut enlist = Enlist {
                asked: asked.clone(),
                is_stand_in,
                cwd,
                subfolder,
                taken,
                unseated,
                landing,
            };
            let source = match asked.worktree {
                Some(true) => Some(self.prepare_worktree(requester, &mut enlist, vars).await?),
                _ => None,
            };
            let mut unseated = if is_stand_in { Some(spawns.unseated.lock().await) } else { None };
            enlist.unseated.extend(unseated.iter().flat_map(|agents| agents.iter()));

            let mut input = to_json(enlist);
            (input["team"], input["key"]) = (requester.team.clone().into(), key);
            let call = Call { op: Enlist::NAME, input, acting: requester.acting.clone() };
            let enlisted: Option<Spawned> =
                serde_json::from_value(self.hub.call(call).await?.output)
                    .map_err(Error::internal)?;
            let Some(spawned) = enlisted else { return Ok(None) };
            let agent = spawned.agent_id;
            if !spawns.is_unfinished(agent) && !lock(&spawns.rolled_back).contains(&agent) {
                unseated.iter_mut().for_each(|agents| agents.extend([agent]));
                return Ok(Some((spawned, source)));
            }
            // The rollback needs the repository's lock, which the source holds.
            drop((source, unseated));
            spawns.roll_back_if_unfinished(agent, vars).await?;
            // Every retry derives the same key, so the spawn still happens at most once.
            key = format!("in-place-of-{agent}").into();
        }
    }

    /// Fills in `enlist` with the worktree's parent folder and the names that are already taken.
    async fn prepare_worktree(
        &self,
        requester: &Requester,
        enlist: &mut Enlist,
        vars: &Vars,
    ) -> Result<Source> {
        let home = &self.spawns.bridge_config.home;
        let source = Source::at(&requester.cwd(), enlist.asked.from.as_deref(), home, vars).await?;
        let team = self.hub.ask_for(requester, Identify::default()).await?.team;
        enlist.taken.clone_from(&source.taken);
        enlist.subfolder.clone_from(&source.subfolder);
        if enlist.asked.name.is_none() {
            let folders = worktree::folders_in(home, &team).into_iter();
            enlist
                .taken
                .extend(folders.filter_map(|it| Some(it.file_name()?.to_str()?.to_owned())));
        }
        crate::sys::files::make_private(&home.worktrees())?;
        let parent = folder::resolved(&home.worktrees()).join(team.as_str());
        enlist.cwd = parent.to_string_lossy().into_owned();
        Ok(source)
    }

    pub(crate) async fn stop_agent(
        &self,
        requester: &Requester,
        input: StopAgent,
    ) -> Result<Stopped> {
        let mut stopped = self.hub.ask_for(requester, input).await?;
        if self.spawns.end_pane(stopped.agent_id).await {
            self.panes.sync_seats(true).await;
            stopped.still_running = false;
        }
        Ok(stopped)
    }
}

fn turn_timeout(seconds: f64) -> Result<Duration> {
    let timeout = Duration::try_from_secs_f64(seconds)
        .ok()
        .filter(|it| !it.is_zero() && *it <= limits::MAX_WAIT);
    timeout.ok_or_else(|| {
        Error::new(Code::InvalidInput, "`timeout_s` must be more than 0, and at most 86400")
    })
}

/// Refuses a worktree if the project is a subfolder with its own client settings. Only the untracked
/// settings at the top of a checkout are carried into a worktree.
pub(super) fn check_no_subfolder_settings(
    client: ClientId,
    project: &std::path::Path,
) -> Result<()> {
    let files = clients::adapter(client)?.project_files.iter().map(|file| project.join(file));
    let is_a_subfolder = folder::checkout(project).is_some_and(|top| top != project);
    let Some(file) = files.filter(|_| is_a_subfolder).find(|file| file.exists()) else {
        return Ok(());
    };
    let cause = format!("{} could run without {} in a worktree", client.title(), file.display());
    let hint =
        "Leave the worktree out to keep those settings, or spawn from the top of the checkout.";
    Err(Error::new(Code::CannotRestrict, cause).hint(hint))
}
