//! The agents that this station has spawned: a runner or a pane for each, across restarts.

mod caller;
mod calls;
mod for_landing;
mod handoff;
mod pane;
mod preparing;
mod removal;
mod rollback;
mod source;
mod stand_in;
mod window_tasks;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crewline_protocol::{AgentId, ClientId, Code, DeviceId, Error, Link, Name, Result};
use serde::{Deserialize, Serialize};
use tokio_util::task::TaskTracker;

pub(crate) use self::for_landing::ForLanding;
use self::source::SpawnSource;
use super::slot::{RunnerSlot, RunnerSource, is_final};
use crate::client::headless::{Binding, Inherited};
use crate::git::worktree;
use crate::home::{Home, Pairing};
use crate::runner::{BridgeConfig, Runner};
use crate::supervisor::Supervisor;
use crate::sys::files;
use crate::sys::process::Process;
use crate::util::keyed_lock::KeyedLock;
use crate::util::{lock, slow};

const RECORD_FILE: &str = "spawn.json";
/// How long a starting daemon waits for rollbacks. Slower ones continue in the background.
const ROLLBACK_TIMEOUT: Duration = Duration::from_secs(2);

/// How a spawned agent is run.
#[derive(Serialize, Deserialize)]
struct SpawnRecord {
    agent: AgentId,
    team: Name,
    binding: Binding,
    inherited: Inherited,
    /// The first process in the agent's pane, or `None` for a headless agent.
    pane: Option<Process>,
    /// The client that takes the work over at a usage limit.
    #[serde(default)]
    fallback: Option<ClientId>,
}

/// The things that a spawn or a removal locks. No lock is held during unrelated slow work.
#[derive(PartialEq, Eq, Hash)]
enum LockKey {
    /// A spawn's retry key, so that a retry waits for the first try.
    Call(String),
    /// The stand-in for a client and a project, so that concurrent callers start only one.
    StandIn(ClientId, PathBuf),
    /// A worktree's folder while it is being made.
    Worktree(PathBuf),
    Rollback(AgentId),
    /// The agent whose work is being handed off.
    Handoff(AgentId),
}

pub(crate) struct Spawns {
    link: Arc<dyn Link>,
    bridge_config: BridgeConfig,
    slots: Mutex<HashMap<AgentId, Arc<RunnerSlot>>>,
    /// The parent of the agents' folders. There is one per hub, because an agent that the current
    /// hub does not know is deleted.
    dirs: PathBuf,
    is_dry_run: bool,
    locks: KeyedLock<LockKey>,
    /// The stand-ins that have a label but no seat yet. The hub would otherwise treat their labels
    /// as free. This stays locked while the hub creates a stand-in.
    unseated: tokio::sync::Mutex<HashSet<AgentId>>,
    /// The agents whose spawn was rolled back. The hub still returns them when that call is
    /// retried.
    rolled_back: Mutex<HashSet<AgentId>>,
}

impl Supervisor {
    /// Resumes the previous daemon's runs, and rolls back the spawns that it left unfinished.
    pub(crate) async fn restore_spawns(self: &Arc<Self>) {
        let (spawns, rollbacks) = (&self.spawns, TaskTracker::new());
        worktree::empty_trash(&spawns.bridge_config.home);
        for agent in spawns.agents() {
            if spawns.is_unfinished(agent) {
                let (supervisor, vars) = (self.clone(), crate::client::headless::own_vars());
                rollbacks.spawn(slow::off_thread(async move {
                    let undone = supervisor.spawns.roll_back_if_unfinished(agent, &vars).await;
                    undone.inspect_err(
                        |error| tracing::warn!(%agent, %error, "a spawn could not be rolled back"),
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
        link: Arc<dyn Link>,
        bridge_config: BridgeConfig,
        paired: Option<DeviceId>,
        is_dry_run: bool,
    ) -> Self {
        let dirs = dirs_in(&bridge_config.home, paired);
        let (slots, locks, unseated, rolled_back) = Default::default();
        Self { link, bridge_config, dirs, is_dry_run, slots, locks, unseated, rolled_back }
    }

    async fn restore_one(&self, agent: AgentId) -> Result<()> {
        let Some(record) = self.record(agent)? else { return Ok(()) };
        if let Some(Err(error)) = record.binding.worktree.as_ref().map(|it| it.ensure_record()) {
            tracing::warn!(%agent, %error, "a worktree's record was not written");
        }
        if record.pane.is_some() {
            return Ok(());
        }
        let source = self.source(record);
        let first = match source.open().await {
            Err(error) if is_final(&error) => return Err(error),
            // The slot tries again, and logs the error.
            opened => opened.ok(),
        };
        self.start_slot(source, first);
        Ok(())
    }

    /// The agents that have a folder here.
    fn agents(&self) -> Vec<AgentId> {
        let entries = std::fs::read_dir(&self.dirs).into_iter().flatten().flatten();
        entries.filter_map(|entry| AgentId::parse(entry.file_name().to_str()?)).collect()
    }

    /// Starts a new agent's runner. If the first attempt fails, the spawn fails.
    async fn run(&self, record: SpawnRecord) -> Result<()> {
        let source = self.source(record);
        let first = source.open().await?;
        self.start_slot(source, Some(first));
        Ok(())
    }

    fn source(&self, record: SpawnRecord) -> SpawnSource {
        SpawnSource {
            link: self.link.clone(),
            bridge_config: self.bridge_config.clone(),
            dir: self.dir(record.agent),
            is_dry_run: self.is_dry_run,
            agent: record.agent,
            team: record.team,
            binding: record.binding,
            inherited: record.inherited.into(),
        }
    }

    fn start_slot(&self, source: SpawnSource, first: Option<Runner>) {
        let slot = Arc::<RunnerSlot>::default();
        lock(&self.slots).insert(source.agent, slot.clone());
        slot.start(source, first);
    }

    pub(super) fn slots(&self) -> Vec<Arc<RunnerSlot>> {
        let mut slots = lock(&self.slots);
        slots.retain(|_, slot| !slot.has_finished());
        slots.values().cloned().collect()
    }

    pub(super) fn runners(&self) -> Vec<Arc<Runner>> {
        self.slots().iter().filter_map(|slot| slot.runner()).collect()
    }

    fn runner(&self, agent: AgentId) -> Option<Arc<Runner>> {
        lock(&self.slots).get(&agent)?.runner()
    }

    /// Whether the agent has a runner, or one is being opened or cleaned up.
    fn is_kept_alive(&self, agent: AgentId) -> bool {
        lock(&self.slots).get(&agent).is_some_and(|slot| !slot.has_finished())
    }

    /// Closes a removed agent's pane, and deletes its folder unless a runner still uses it.
    async fn forget(&self, agent: AgentId) {
        self.end_pane(agent).await;
        // A slot whose runner cannot open would never learn that the agent has been removed.
        let idle_slot = lock(&self.slots).get(&agent).filter(|it| it.runner().is_none()).cloned();
        if let Some(slot) = idle_slot {
            slot.stop().await;
        }
        if !self.is_kept_alive(agent) {
            let _ = std::fs::remove_dir_all(self.dir(agent));
        }
    }

    fn record(&self, agent: AgentId) -> Result<Option<SpawnRecord>> {
        load_record(&self.dir(agent))
    }

    fn save(&self, record: &SpawnRecord) -> Result<()> {
        files::make_private(&self.dir(record.agent))?;
        files::save(&self.dir(record.agent).join(RECORD_FILE), record)
    }

    fn dir(&self, agent: AgentId) -> PathBuf {
        self.dirs.join(agent.to_string())
    }
}

fn dirs_in(home: &Home, paired: Option<DeviceId>) -> PathBuf {
    home.runs().join(paired.map(|it| it.to_string()).unwrap_or_default()).join("spawned")
}

/// Returns the binding and the inherited variables of an agent that was spawned on this machine.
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

fn load_record(dir: &Path) -> Result<Option<SpawnRecord>> {
    files::read_json(&dir.join(RECORD_FILE), DAMAGED_HINT)
}

#[cfg(test)]
mod tests {
    use crate::runner::{Identity, StateDir};
    use crewline_protocol::ops::Mode;

    use super::*;

    #[test]
    fn spawn_files_from_earlier_release_load() {
        let record: SpawnRecord = serde_json::from_str(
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
        StateDir::open(dir.path(), Identity { hub, team, name, mode: Mode::Write }).unwrap();
    }
}
