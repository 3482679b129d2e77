//! The listener: a runner for each of this machine's bindings, kept in step with their files.

mod calls;
mod record;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use crewline_protocol::ops::ListedBinding;
use crewline_protocol::{Code, Error, Link, Name, Result};
use tokio::time::sleep;

pub use self::record::BindingRecord;
use super::slot::{RunnerSlot, RunnerSource};
use crate::client::headless::{Binding, own_vars};
use crate::runner::{
    self, BridgeConfig, Runner, RunnerEvent, RunnerOptions, ShutdownMode, StateDir,
};
use crate::sys::files::{self, Stamp, stamp};
use crate::sys::process::Vars;
use crate::util::lock;

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// A callback for runner events. It also receives the binding's team and name.
pub type EventSink = Arc<dyn Fn(&Name, &Name, RunnerEvent) + Send + Sync>;

pub struct Listener {
    factory: Arc<RunnerFactory>,
    dir: PathBuf,
    served: Mutex<BTreeMap<PathBuf, Arc<ServedBinding>>>,
    /// Each binding file's stamp when it was last read, and the error if reading failed.
    file_stamps: Mutex<BTreeMap<PathBuf, (Stamp, Option<Error>)>>,
    file_locks: crate::util::keyed_lock::KeyedLock<PathBuf>,
}

struct RunnerFactory {
    link: Arc<dyn Link>,
    bridge_config: BridgeConfig,
    on_event: EventSink,
    is_dry_run: bool,
}

struct ServedBinding {
    record: Mutex<BindingRecord>,
    slot: Arc<RunnerSlot>,
    /// Why the binding currently has no runner.
    problem: Mutex<Option<String>>,
}

impl Listener {
    pub fn new(
        link: Arc<dyn Link>,
        bridge_config: BridgeConfig,
        on_event: EventSink,
        is_dry_run: bool,
    ) -> Result<Self> {
        let dir = bridge_config.home.bindings().join(bridge_config.home.device_id()?.to_string());
        let (served, file_stamps, file_locks) = Default::default();
        let factory = Arc::new(RunnerFactory { link, bridge_config, on_event, is_dry_run });
        Ok(Self { factory, dir, served, file_stamps, file_locks })
    }

    pub async fn watch_files(&self) {
        loop {
            sleep(POLL_INTERVAL).await;
            self.sync_with_files().await;
        }
    }

    /// Starts, restarts and stops runners until they match the binding files.
    pub async fn sync_with_files(&self) {
        let mut paths = BindingRecord::paths_in(&self.dir);
        paths.extend(lock(&self.file_stamps).keys().cloned());
        for path in paths {
            let _file_lock = self.file_locks.lock(path.clone()).await;
            let now = stamp(&path);
            if lock(&self.file_stamps).get(&path).map_or(now.is_none(), |it| it.0 == now) {
                continue;
            }
            let loaded = BindingRecord::load(&path);
            match (now, loaded.as_ref().err()) {
                (None, _) => lock(&self.file_stamps).remove(&path),
                (_, error) => lock(&self.file_stamps).insert(path.clone(), (now, error.cloned())),
            };
            // An unreadable or invalid file counts as no binding.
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
        // Secrets are never saved, but a manually started listener may have them in its
        // environment.
        record.inherited.recover(&own_vars());
        let (slot, problem) = Default::default();
        let served = Arc::new(ServedBinding { record: record.into(), slot, problem });
        lock(&self.served).insert(path.clone(), served.clone());
        let source = BindingSource { factory: self.factory.clone(), served: served.clone(), path };
        served.slot.start(source, runner);
    }

    /// Stops serving a binding: interrupts any running turn and leaves the agent's seat.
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

    /// Restores each binding's lost secrets from `offered`, where the values match.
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

    /// Returns the error of the first binding file that cannot be read.
    pub fn problem(&self) -> Option<Error> {
        lock(&self.file_stamps).values().find_map(|(_, error)| error.clone())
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
    /// Opens a runner, which takes the agent's seat. Also returns the updated record to save.
    async fn open(&self, mut record: BindingRecord) -> Result<(Runner, BindingRecord)> {
        runner::check(record.binding.client, record.binding.mode, &record.inherited.vars())?;
        if record.agent().is_none() {
            self.flush_and_close(&record).await?;
        }
        let runner = self.runner(&record).await?;
        record.opened = Some((runner.run().agent_id, record.terms()));
        Ok((runner, record))
    }

    /// Sends the turn results that were stored under a binding's earlier terms. The hub forgets a
    /// turn when its agent is started with different terms, and would run the turn again.
    async fn flush_and_close(&self, record: &BindingRecord) -> Result<()> {
        let has_unsent = |it: &BindingRecord| it.unsent(&self.bridge_config.home) > 0;
        let Some(earlier) = record.as_opened().filter(has_unsent) else { return Ok(()) };
        match async { self.runner(&earlier).await?.flush_and_close().await }.await {
            Err(error) if error.is_transient() => Err(error),
            // The agent was removed or has another runner, so the hub would never accept the
            // results.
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
            state: StateDir::open(&identity.default_dir(home), identity)?,
            // Send `false` explicitly too, so that the hub undoes an earlier opt-in.
            binding: Binding {
                include_cross_owner: Some(binding.include_cross_owner == Some(true)),
                ..binding.clone()
            },
            inherited: record.inherited.clone(),
            lease: None,
            emit: Box::new(move |event| {
                crate::supervisor::log(format_args!("{team}/{name}"), &event);
                on_event(&team, &name, event);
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
        // If the owner has left the team, `init` would create a new team with the same name.
        Code::UnknownRecipient => error.hint(format!(
            "`crewline init --agent {name} --room {team} --remove` drops the binding. If you are \
             still in {team}, `crewline init` binds it again."
        )),
        _ => error,
    }
}
