//! The listener: a runner for each of this machine's bindings, kept in step with their files.

mod calls;
mod record;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use crewline_protocol::ops::ListedBinding;
use crewline_protocol::{Code, Error, Name, Result};
use tokio::time::sleep;

pub use self::record::BindingRecord;
use super::slot::{RunnerSlot, RunnerSource};
use crate::client::headless::{Binding, own_vars};
use crate::link::HubLink;
use crate::runner::{
    self, BridgeConfig, Runner, RunnerEvent, RunnerOptions, ShutdownMode, StateDir,
};
use crate::sys::files::{self, Stamp, stamp};
use crate::sys::process::Vars;
use crate::util::lock;

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Is told the news of each binding, with its team and its name.
pub type EventSink = Arc<dyn Fn(&Name, &Name, RunnerEvent) + Send + Sync>;

pub struct Listener {
    factory: Arc<RunnerFactory>,
    dir: PathBuf,
    served: Mutex<BTreeMap<PathBuf, Arc<ServedBinding>>>,
    /// What each file was like when it was last read, and why it could not be, if it could not.
    read: Mutex<BTreeMap<PathBuf, (Stamp, Option<Error>)>>,
    changing: crate::util::keyed_lock::KeyedLock<PathBuf>,
}

struct RunnerFactory {
    link: Arc<dyn HubLink>,
    bridge_config: BridgeConfig,
    on_event: EventSink,
    is_dry_run: bool,
}

struct ServedBinding {
    record: Mutex<BindingRecord>,
    slot: Arc<RunnerSlot>,
    /// Why it has no runner now.
    problem: Mutex<Option<String>>,
}

impl Listener {
    pub fn new(
        link: Arc<dyn HubLink>,
        bridge_config: BridgeConfig,
        on_event: EventSink,
        is_dry_run: bool,
    ) -> Result<Self> {
        let dir = bridge_config.home.bindings().join(bridge_config.home.device_id()?.to_string());
        let (served, read, changing) = Default::default();
        let factory = Arc::new(RunnerFactory { link, bridge_config, on_event, is_dry_run });
        Ok(Self { factory, dir, served, read, changing })
    }

    pub async fn keep_up(&self) {
        loop {
            sleep(POLL_INTERVAL).await;
            self.catch_up().await;
        }
    }

    /// Starts, restarts and ends runners until they are as the files say.
    pub async fn catch_up(&self) {
        let mut paths = BindingRecord::paths_in(&self.dir);
        paths.extend(lock(&self.read).keys().cloned());
        for path in paths {
            let _changing = self.changing.lock(path.clone()).await;
            let now = stamp(&path);
            if lock(&self.read).get(&path).map_or(now.is_none(), |it| it.0 == now) {
                continue;
            }
            let loaded = BindingRecord::load(&path);
            match (now, loaded.as_ref().err()) {
                (None, _) => lock(&self.read).remove(&path),
                (_, error) => lock(&self.read).insert(path.clone(), (now, error.cloned())),
            };
            // A file that says nothing sure grants nothing.
            let record =
                loaded.inspect_err(|error| tracing::warn!(%error, "a binding is not served"));
            let record = record.ok().flatten();
            let terms = lock(&self.served).get(&path).map(|it| lock(&it.record).terms());
            if terms != record.as_ref().map(BindingRecord::terms) {
                let earlier = self.end(&path).await;
                if let Some(mut record) = record {
                    earlier.iter().for_each(|it| record.inherited.recover(&it.inherited.vars()));
                    self.start(path, record, None);
                }
            }
        }
    }

    fn start(&self, path: PathBuf, mut record: BindingRecord, runner: Option<Runner>) {
        // A listener that was started by hand may have the secrets, which are never saved.
        record.inherited.recover(&own_vars());
        let (slot, problem) = Default::default();
        let served = Arc::new(ServedBinding { record: record.into(), slot, problem });
        lock(&self.served).insert(path.clone(), served.clone());
        let source = BindingSource { factory: self.factory.clone(), served: served.clone(), path };
        served.slot.start(source, runner);
    }

    /// Interrupts its turn, if it is in one, and leaves its agent's seat.
    async fn end(&self, path: &Path) -> Option<BindingRecord> {
        let served = lock(&self.served).get(path).cloned()?;
        served.slot.stop().await;
        lock(&self.served).remove(path);
        Some(lock(&served.record).clone())
    }

    fn all(&self) -> Vec<Arc<ServedBinding>> {
        lock(&self.served).values().cloned().collect()
    }

    pub fn is_dry_run(&self) -> bool {
        self.factory.is_dry_run
    }

    pub(super) fn slots(&self) -> Vec<Arc<RunnerSlot>> {
        lock(&self.served).values().map(|served| served.slot.clone()).collect()
    }

    pub(super) fn runners(&self) -> Vec<Arc<Runner>> {
        self.slots().iter().filter_map(|slot| slot.runner()).collect()
    }

    pub fn has_bindings(&self) -> bool {
        !lock(&self.served).is_empty()
    }

    /// Gives back to its bindings the secrets that `offered` has too.
    pub fn recover_secrets(&self, offered: impl Fn() -> Vars) {
        for served in self.all() {
            let inherited = &mut lock(&served.record).inherited;
            if !inherited.missing().is_empty() {
                inherited.recover(&offered());
            }
        }
    }

    pub fn bindings(&self) -> Vec<ListedBinding> {
        self.all().iter().map(|served| self.listed(served)).collect()
    }

    /// Why a binding's file cannot be read, if one cannot.
    pub fn problem(&self) -> Option<Error> {
        lock(&self.read).values().find_map(|(_, error)| error.clone())
    }

    fn listed(&self, served: &ServedBinding) -> ListedBinding {
        let (record, runner) = (lock(&served.record).clone(), served.slot.runner());
        let missing = Some(record.inherited.missing().join(", ")).filter(|it| !it.is_empty());
        let missing = missing
            .map(|it| format!("its turns need {it}: run `crewline list` in a shell that has it"));
        ListedBinding {
            is_served: runner.is_some(),
            in_turn: runner.is_some_and(|runner| runner.is_in_turn()),
            problem: lock(&served.problem).clone().or(missing),
            ..record.listed(&self.factory.bridge_config.home)
        }
    }
}

impl RunnerFactory {
    /// Takes the agent's seat. Gives the record as it is to be kept.
    async fn open(&self, mut record: BindingRecord) -> Result<(Runner, BindingRecord)> {
        runner::check(record.binding.client, record.binding.mode, &record.inherited.vars())?;
        if record.agent().is_none() {
            self.flush_and_close(&record).await?;
        }
        let runner = self.runner(&record).await?;
        record.opened = Some((runner.run().agent_id, record.terms()));
        Ok((runner, record))
    }

    /// Sends what was kept under a binding's earlier terms. The hub forgets a turn when its agent
    /// is started on others, and would have it run again.
    async fn flush_and_close(&self, record: &BindingRecord) -> Result<()> {
        let has_some = |it: &BindingRecord| it.unsent(&self.bridge_config.home) > 0;
        let Some(earlier) = record.as_opened().filter(has_some) else { return Ok(()) };
        match async { self.runner(&earlier).await?.flush_and_close().await }.await {
            Err(error) if error.is_transient() => Err(error),
            // Its agent has been removed, or has another runner, so the hub would never take it.
            _ => Ok(()),
        }
    }

    async fn runner(&self, record: &BindingRecord) -> Result<Runner> {
        let (home, binding) = (&self.bridge_config.home, &record.binding);
        let identity = record.identity(home)?;
        let (team, name, on_event) =
            (record.team.clone(), record.name.clone(), self.on_event.clone());
        Runner::open(RunnerOptions {
            link: self.link.clone(),
            bridge_config: self.bridge_config.clone(),
            state: StateDir::open(&identity.usual_dir(home), identity)?,
            // Said either way, so that the hub takes back an earlier opting in.
            binding: Binding {
                include_cross_owner: Some(binding.include_cross_owner == Some(true)),
                ..binding.clone()
            },
            inherited: record.inherited.clone(),
            lease: None,
            emit: Box::new(move |news| {
                crate::supervisor::log(format_args!("{team}/{name}"), &news);
                on_event(&team, &name, news);
            }),
            name: Some(record.name.to_string()),
            team: Some(record.team.to_string()),
            agent_id: record.agent(),
            cwd_is_default: false,
            retry_failed: true,
            is_dry_run: self.is_dry_run,
        })
        .await
    }
}

/// Opens the runners of one binding.
struct BindingSource {
    factory: Arc<RunnerFactory>,
    served: Arc<ServedBinding>,
    path: PathBuf,
}

#[async_trait]
impl RunnerSource for BindingSource {
    const SHUTDOWN_MODE: ShutdownMode = ShutdownMode::Leave;

    async fn open(&self) -> Result<Runner> {
        let before = lock(&self.served.record).clone();
        let (runner, after) = self.factory.open(before.clone()).await?;
        let on_disk = files::load::<BindingRecord>(&self.path)?.map(|it| it.terms());
        if after.opened != before.opened && on_disk == Some(after.terms()) {
            files::save(&self.path, &after)?;
        }
        let mut record = lock(&self.served.record);
        record.opened = after.opened;
        // A caller may have supplied secrets meanwhile.
        lock(&runner.inherited).clone_from(&record.inherited);
        *lock(&self.served.problem) = None;
        Ok(runner)
    }

    fn on_error(&self, error: &Error, _: Option<&Runner>) {
        let BindingRecord { team, name, .. } = lock(&self.served.record).clone();
        let error = with_next_step(error.clone(), &team, &name);
        let problem = Some(format!("{}. {}", error.message, error.hint));
        if std::mem::replace(&mut *lock(&self.served.problem), problem.clone()) != problem {
            tracing::warn!(%team, %name, %error, "a binding is not served");
            (self.factory.on_event)(&team, &name, RunnerEvent::Trouble { error: &error });
        }
    }
}

fn with_next_step(error: Error, team: &Name, name: &Name) -> Error {
    match error.code {
        // To an owner who has left the team, `init` would give a new one of that name.
        Code::UnknownRecipient => error.hint(format!(
            "`crewline init --agent {name} --room {team} --remove` drops the binding. If you are \
             still in {team}, `crewline init` binds it again."
        )),
        _ => error,
    }
}
