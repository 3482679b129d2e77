//! The agents that this station has spawned: a runner or a pane for each, across restarts.

mod calls;
mod inheritance;
mod pane;
mod removal;
mod rollback;
mod stand_in;
mod window_tasks;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crewline_protocol::{AgentId, ClientKind, Code, DeviceId, Error, Name, Result};
use serde::{Deserialize, Serialize};
use tokio_util::task::TaskTracker;

use crate::files;
use crate::headless::worktree;
use crate::headless::{Binding, Identity, Inherited, News, Parting, Runner, Start, State, WayBack};
use crate::keyed_lock::KeyedLock;
use crate::link::HubLink;
use crate::process::{self, Process, Vars};
use crate::{Home, Pairing, Station, lock, slow};

const RECORD: &str = "spawn.json";
/// How long a starting daemon waits for interrupted spawns to be undone. The rest goes on behind.
const ROLLBACK_TIMEOUT: Duration = Duration::from_secs(2);

/// How a spawned agent is run.
#[derive(Serialize, Deserialize)]
struct Record {
    agent: AgentId,
    team: Name,
    binding: Binding,
    inherited: Inherited,
    /// Its pane's first process, if it is not headless.
    pane: Option<Process>,
}

/// What a spawn or a removal can have to wait for. No lock is held over unrelated slow work.
#[derive(PartialEq, Eq, Hash)]
enum Subject {
    /// A spawn's retry key, so that a retry waits for the first try.
    Call(String),
    /// The stand-in for a client and a project, so that two askers do not start two.
    StandIn(ClientKind, PathBuf),
    /// A worktree's folder while it is being made.
    Worktree(PathBuf),
    Rollback(AgentId),
}

pub struct Spawns {
    link: Arc<dyn HubLink>,
    way_back: WayBack,
    runners: Arc<Mutex<HashMap<AgentId, Arc<Runner>>>>,
    /// Each hub has its own, since an agent that its hub does not know is forgotten.
    dirs: PathBuf,
    is_dry_run: bool,
    tasks: TaskTracker,
    locks: KeyedLock<Subject>,
    /// The stand-ins that have a label and no seat yet, which the hub would take for free labels.
    /// It is locked while the hub makes one.
    unseated: tokio::sync::Mutex<HashSet<AgentId>>,
    /// The agents whose spawn was rolled back. The hub still gives them to a retry of that call.
    rolled_back: Mutex<HashSet<AgentId>>,
}

impl Station {
    /// Goes on with the runs that the last daemon had, and undoes the spawns that it left unfinished.
    pub(crate) async fn restore_spawns(self: &Arc<Self>) {
        let (spawns, rollbacks) = (&self.spawns, TaskTracker::new());
        worktree::empty_trash(&spawns.way_back.home);
        for agent in spawns.agents() {
            if spawns.is_unfinished(agent) {
                let (station, vars) = (self.clone(), crate::headless::own_vars());
                rollbacks.spawn(slow::off_thread(async move {
                    let undone = station.spawns.roll_back_if_unfinished(agent, &vars).await;
                    undone.inspect_err(
                        |error| tracing::warn!(%agent, %error, "a spawn was not undone"),
                    )
                }));
                continue;
            }
            match spawns.restore_one(agent).await {
                Err(error) if error.code == Code::UnknownRecipient => spawns.forget(agent).await,
                Err(error) => tracing::warn!(%agent, %error, "a spawned agent was not restored"),
                Ok(()) => {}
            }
        }
        rollbacks.close();
        let _ = tokio::time::timeout(ROLLBACK_TIMEOUT, rollbacks.wait()).await;
    }
}

impl Spawns {
    pub fn new(
        link: Arc<dyn HubLink>,
        way_back: WayBack,
        paired: Option<DeviceId>,
        is_dry_run: bool,
    ) -> Self {
        let dirs = dirs_in(&way_back.home, paired);
        let (runners, tasks, locks, unseated, rolled_back) = Default::default();
        Self { link, way_back, dirs, is_dry_run, runners, tasks, locks, unseated, rolled_back }
    }

    async fn restore_one(&self, agent: AgentId) -> Result<()> {
        let Some(record) = self.record(agent)? else { return Ok(()) };
        if let Some(Err(error)) = record.binding.worktree.as_ref().map(|it| it.ensure_record()) {
            tracing::warn!(%agent, %error, "a worktree's record was not written");
        }
        if record.pane.is_none() { self.run(record).await } else { Ok(()) }
    }

    /// The agents that have a folder here.
    fn agents(&self) -> Vec<AgentId> {
        let entries = std::fs::read_dir(&self.dirs).into_iter().flatten().flatten();
        entries.filter_map(|entry| AgentId::parse(entry.file_name().to_str()?)).collect()
    }

    async fn run(&self, Record { agent, team, binding, inherited, .. }: Record) -> Result<()> {
        let (dir, mode) = (self.dir(agent), binding.mode);
        let identity =
            Identity { hub: "local".into(), team: team.to_string(), name: agent.to_string(), mode };
        let runner = Runner::open(Start {
            link: self.link.clone(),
            way_back: self.way_back.clone(),
            state: State::open(&dir.join("state"), identity)?,
            binding,
            inherited,
            lease: None,
            tell: Box::new(move |news| log(agent, &news)),
            name: None,
            agent_id: Some(agent),
            cwd_is_default: false,
            retry_failed: false,
            team: None,
            is_dry_run: self.is_dry_run,
        });
        let (runner, runners) = (Arc::new(runner.await?), self.runners.clone());
        lock(&runners).insert(agent, runner.clone());
        self.tasks.spawn(async move {
            match runner.serve(Parting::KeepSeat).await {
                Ok(()) if runner.ending.is_cancelled() => {}
                Err(error) if error.code != Code::UnknownRecipient => {
                    tracing::warn!(%agent, %error, "a spawned agent's runner has ended");
                }
                _ => drop(tokio::task::spawn_blocking(|| std::fs::remove_dir_all(dir)).await),
            }
            lock(&runners).remove(&agent);
        });
        Ok(())
    }

    /// Ends whatever is running of an agent that has been removed.
    async fn forget(&self, agent: AgentId) {
        self.end_pane(agent).await;
        if !lock(&self.runners).contains_key(&agent) {
            let _ = std::fs::remove_dir_all(self.dir(agent));
        }
    }

    /// Interrupts every turn. The next daemon replays them.
    pub async fn wind_down(&self) {
        lock(&self.runners).values().for_each(|runner| runner.ending.cancel());
        self.tasks.close();
        self.tasks.wait().await;
    }

    pub fn has_a_turn_running(&self) -> bool {
        lock(&self.runners).values().any(|runner| runner.is_in_turn())
    }

    pub fn has_runners(&self) -> bool {
        !lock(&self.runners).is_empty()
    }

    /// Gives back to restored agents the secrets that this caller has too.
    pub fn recover_secrets_from(&self, pid: Option<u32>) {
        let runners = lock(&self.runners);
        let mut offered = None;
        for mut inherited in runners.values().map(|runner| lock(&runner.inherited)) {
            if !inherited.missing().is_empty() {
                inherited.recover(offered.get_or_insert_with(|| vars_of(pid, true)));
            }
        }
    }

    fn record(&self, agent: AgentId) -> Result<Option<Record>> {
        load_record(&self.dir(agent))
    }

    fn save(&self, record: &Record) -> Result<()> {
        files::make_private(&self.dir(record.agent))?;
        files::save(&self.dir(record.agent).join(RECORD), record)
    }

    fn dir(&self, agent: AgentId) -> PathBuf {
        self.dirs.join(agent.to_string())
    }
}

fn dirs_in(home: &Home, paired: Option<DeviceId>) -> PathBuf {
    home.runs().join(paired.map(|it| it.to_string()).unwrap_or_default()).join("spawned")
}

/// How an agent that was spawned on this machine is run.
pub fn spawned_binding(home: &Home, agent: AgentId) -> Result<Option<(Binding, Inherited)>> {
    let dirs = dirs_in(home, Pairing::load(home)?.map(|pairing| pairing.device));
    Ok(load_record(&dirs.join(agent.to_string()))?.map(|record| (record.binding, record.inherited)))
}

/// An error for each spawned agent that cannot be run again, because one of its files is damaged.
pub fn damaged_spawns(home: &Home) -> Vec<Error> {
    let paired = Pairing::load(home).ok().flatten().map(|pairing| pairing.device);
    let dirs = std::fs::read_dir(dirs_in(home, paired)).into_iter().flatten().flatten();
    let check = |dir: PathBuf| {
        load_record(&dir)?;
        [rollback::JOURNAL, "state/state.json"].iter().try_for_each(|name| {
            files::read_json::<serde_json::Value>(&dir.join(name), DAMAGED_HINT).map(drop)
        })
    };
    dirs.filter_map(|dir| check(dir.path()).err()).collect()
}

const DAMAGED_HINT: &str = "That agent cannot run again. Find it with `crewline list`, remove it \
    with `crewline rm NAME`, and spawn it anew. Its worktree and branch are kept.";

fn load_record(dir: &Path) -> Result<Option<Record>> {
    files::read_json(&dir.join(RECORD), DAMAGED_HINT)
}

/// A caller's variables. Clients keep most of theirs from a bridge, so its parent's count too.
pub(crate) fn vars_of(pid: Option<u32>, with_parents: bool) -> Vars {
    let lineage = pid.into_iter().flat_map(process::lineage).take(1 + usize::from(with_parents));
    lineage.collect::<Vec<_>>().iter().rev().flat_map(|info| info.process.vars()).collect()
}

pub(crate) fn log(agent: impl std::fmt::Display, news: &News) {
    match news {
        News::TurnEnded { ending, problem } => {
            tracing::info!(%agent, %ending, problem, "a turn ended")
        }
        News::WouldStart { messages, .. } => {
            tracing::info!(%agent, messages = messages.len(), "a dry run has verified a turn")
        }
        News::Trouble { error } => tracing::warn!(%agent, %error, "a runner is in trouble"),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use crewline_protocol::ops::Mode;

    use super::*;

    #[test]
    fn the_files_of_a_released_spawn_still_open() {
        let record: Record = serde_json::from_str(
            r#"{"agent": "awzsw72x52", "team": "api", "pane": {"pid": 7, "stamp": 9},
            "binding": {"client": "codex", "mode": "write", "cwd": "/w", "model": "m",
                "phase": "review", "timeout": null,
                "worktree": {"path": "/w", "branch": "crewline/ann", "source": "/api",
                    "git_dir": "/api/.git/worktrees/ann", "common_dir": "/api/.git", "base": "0a"}},
            "inherited": {"plain": {"TZ": "UTC"}, "hashes": {"OPENAI_API_KEY": "0b"}}}"#,
        )
        .unwrap();
        assert_eq!(record.binding.worktree.unwrap().branch, "crewline/ann");
        assert_eq!(record.inherited.missing(), ["OPENAI_API_KEY"]);

        let dir = tempfile::tempdir().unwrap();
        let saved =
            r#"{"hub": "local", "team": "api", "name": "a", "mode": "write", "holder": "1"}"#;
        std::fs::write(dir.path().join("state.json"), saved).unwrap();
        let (hub, team, name) = ("local".into(), "api".into(), "a".into());
        State::open(dir.path(), Identity { hub, team, name, mode: Mode::Write }).unwrap();
    }
}
