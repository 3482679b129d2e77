//! The listener: a runner for each of this machine's bindings, kept in step with their files.

mod calls;
mod record;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crewline_protocol::ops::ListedBinding;
use crewline_protocol::{Code, Error, Name, Result};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::record::Record;
use crate::files;
use crate::files::{Stamp, stamp};
use crate::headless::{self, News, Parting, Runner, Start, State, WayBack};
use crate::link::HubLink;
use crate::lock;
use crate::process::Vars;

const LOOK_EVERY: Duration = Duration::from_millis(500);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// Is told the news of each binding, with its team and its name.
pub type Audience = Arc<dyn Fn(&Name, &Name, News) + Send + Sync>;

pub struct Listener {
    shared: Arc<Shared>,
    dir: PathBuf,
    served: Mutex<BTreeMap<PathBuf, Arc<Served>>>,
    /// What each file was like when it was last read, and why it could not be, if it could not.
    read: Mutex<BTreeMap<PathBuf, (Stamp, Option<Error>)>>,
    changing: crate::keyed_lock::KeyedLock<PathBuf>,
}

struct Shared {
    link: Arc<dyn HubLink>,
    way_back: WayBack,
    audience: Audience,
    is_dry_run: bool,
}

struct Served {
    record: Mutex<Record>,
    runner: Mutex<Option<Arc<Runner>>>,
    problem: Mutex<Option<String>>,
    ending: CancellationToken,
    task: TaskTracker,
}

impl Listener {
    pub fn new(
        link: Arc<dyn HubLink>,
        way_back: WayBack,
        audience: Audience,
        is_dry_run: bool,
    ) -> Result<Self> {
        let dir = way_back.home.bindings().join(way_back.home.device_id()?.to_string());
        let (served, read, changing) = Default::default();
        let shared = Arc::new(Shared { link, way_back, audience, is_dry_run });
        Ok(Self { shared, dir, served, read, changing })
    }

    pub async fn keep_up(&self) {
        loop {
            sleep(LOOK_EVERY).await;
            self.catch_up().await;
        }
    }

    /// Starts, restarts and ends runners until they are as the files say.
    pub async fn catch_up(&self) {
        let mut paths = Record::paths_in(&self.dir);
        paths.extend(lock(&self.read).keys().cloned());
        for path in paths {
            let _changing = self.changing.lock(path.clone()).await;
            let now = stamp(&path);
            if lock(&self.read).get(&path).map_or(now.is_none(), |it| it.0 == now) {
                continue;
            }
            let loaded = Record::load(&path);
            match (now, loaded.as_ref().err()) {
                (None, _) => lock(&self.read).remove(&path),
                (_, error) => lock(&self.read).insert(path.clone(), (now, error.cloned())),
            };
            // A file that says nothing sure grants nothing.
            let record =
                loaded.inspect_err(|error| tracing::warn!(%error, "a binding is not served"));
            let record = record.ok().flatten();
            let terms = lock(&self.served).get(&path).map(|it| lock(&it.record).terms());
            if terms != record.as_ref().map(Record::terms) {
                let earlier = self.end(&path).await;
                if let Some(mut record) = record {
                    earlier.iter().for_each(|it| record.inherited.recover(&it.inherited.vars()));
                    self.start(path, record, None);
                }
            }
        }
    }

    fn start(&self, path: PathBuf, mut record: Record, runner: Option<Runner>) {
        // A listener that was started by hand may have the secrets, which are never saved.
        record.inherited.recover(&headless::own_vars());
        let (ending, task, problem) = Default::default();
        let served = Arc::new(Served {
            record: record.into(),
            runner: Mutex::default(),
            problem,
            ending,
            task,
        });
        *lock(&served.runner) = runner.map(Arc::new);
        lock(&self.served).insert(path.clone(), served.clone());
        served.task.spawn(serve(self.shared.clone(), served.clone(), path));
        served.task.close();
    }

    /// Interrupts its turn, if it is in one, and leaves its agent's seat.
    async fn end(&self, path: &Path) -> Option<Record> {
        let served = lock(&self.served).get(path).cloned()?;
        served.ending.cancel();
        served.task.wait().await;
        lock(&self.served).remove(path);
        Some(lock(&served.record).clone())
    }

    pub async fn wind_down(&self) {
        let all = self.all();
        all.iter().for_each(|served| served.ending.cancel());
        for served in all {
            served.task.wait().await;
        }
    }

    fn all(&self) -> Vec<Arc<Served>> {
        lock(&self.served).values().cloned().collect()
    }

    pub fn is_dry_run(&self) -> bool {
        self.shared.is_dry_run
    }

    pub(crate) fn runners(&self) -> Vec<Arc<Runner>> {
        lock(&self.served).values().filter_map(|served| lock(&served.runner).clone()).collect()
    }

    pub fn has_bindings(&self) -> bool {
        !lock(&self.served).is_empty()
    }

    pub fn has_a_turn_running(&self) -> bool {
        self.all()
            .iter()
            .any(|served| lock(&served.runner).as_ref().is_some_and(|it| it.is_in_turn()))
    }

    /// Gives back to its bindings the secrets that `offered` has too.
    pub fn recover_secrets(&self, offered: impl Fn() -> Vars) {
        for served in self.all() {
            let inherited = &mut lock(&served.record).inherited;
            if !inherited.missing().is_empty() {
                inherited.recover(&offered());
                lock(&served.runner)
                    .iter()
                    .for_each(|it| lock(&it.inherited).clone_from(inherited));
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

    fn listed(&self, served: &Served) -> ListedBinding {
        let (record, runner) = (lock(&served.record).clone(), lock(&served.runner).clone());
        let missing = Some(record.inherited.missing().join(", ")).filter(|it| !it.is_empty());
        let missing = missing
            .map(|it| format!("its turns need {it}: run `crewline list` in a shell that has it"));
        ListedBinding {
            is_served: runner.is_some(),
            in_turn: runner.is_some_and(|runner| runner.is_in_turn()),
            problem: lock(&served.problem).clone().or(missing),
            ..record.listed(&self.shared.way_back.home)
        }
    }
}

impl Shared {
    /// Takes the agent's seat. Gives the record as it is to be kept.
    async fn open(&self, mut record: Record) -> Result<(Runner, Record)> {
        headless::check(record.binding.client, record.binding.mode, &record.inherited.vars())?;
        if record.agent().is_none() {
            self.hand_in(&record).await?;
        }
        let runner = self.runner(&record).await?;
        record.opened = Some((runner.run().agent_id, record.terms()));
        Ok((runner, record))
    }

    /// Sends what was kept under a binding's earlier terms. The hub forgets a turn when its agent
    /// is started on others, and would have it run again.
    async fn hand_in(&self, record: &Record) -> Result<()> {
        let has_some = |it: &Record| it.unsent(&self.way_back.home) > 0;
        let Some(earlier) = record.as_opened().filter(has_some) else { return Ok(()) };
        match async { self.runner(&earlier).await?.hand_in().await }.await {
            Err(error) if error.is_passing() => Err(error),
            // Its agent has been removed, or has another runner, so the hub would never take it.
            _ => Ok(()),
        }
    }

    async fn runner(&self, record: &Record) -> Result<Runner> {
        let (home, binding) = (&self.way_back.home, &record.binding);
        let identity = record.identity(home)?;
        let (team, name, audience) =
            (record.team.clone(), record.name.clone(), self.audience.clone());
        Runner::open(Start {
            link: self.link.clone(),
            way_back: self.way_back.clone(),
            state: State::open(&identity.usual_dir(home), identity)?,
            // Said either way, so that the hub takes back an earlier opting in.
            binding: headless::Binding {
                include_cross_owner: Some(binding.include_cross_owner == Some(true)),
                ..binding.clone()
            },
            inherited: record.inherited.clone(),
            lease: None,
            tell: Box::new(move |news| {
                crate::spawns::log(format_args!("{team}/{name}"), &news);
                audience(&team, &name, news);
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

/// Runs one binding until it is ended, or the hub says that it is over for good.
async fn serve(shared: Arc<Shared>, served: Arc<Served>, path: PathBuf) {
    let mut pause = FIRST_PAUSE;
    while let Err(error) = run(&shared, &served, &path).await {
        *lock(&served.runner) = None;
        let Record { team, name, .. } = lock(&served.record).clone();
        let error = with_next_step(error, &team, &name);
        let problem = Some(format!("{}. {}", error.message, error.hint));
        if std::mem::replace(&mut *lock(&served.problem), problem.clone()) != problem {
            tracing::warn!(%team, %name, %error, "a binding is not served");
            (shared.audience)(&team, &name, News::Trouble { error: &error });
        }
        if is_final(&error) || served.ending.run_until_cancelled(sleep(pause)).await.is_none() {
            break;
        }
        pause = LONGEST_PAUSE.min(pause * 2);
    }
    // It holds the lock on its folder.
    *lock(&served.runner) = None;
}

/// Whether a binding that meets this is not tried again.
pub fn is_final(error: &Error) -> bool {
    matches!(error.code, Code::UnknownRecipient | Code::DeviceRevoked)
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

async fn run(shared: &Shared, served: &Served, path: &Path) -> Result<()> {
    let (record, ready) = (lock(&served.record).clone(), lock(&served.runner).clone());
    let runner = match ready {
        Some(runner) => runner,
        None => {
            let opening = served.ending.run_until_cancelled(shared.open(record.clone()));
            let Some((runner, opened)) = opening.await.transpose()? else { return Ok(()) };
            let on_disk = files::load::<Record>(path)?.map(|it| it.terms());
            if opened.opened != record.opened && on_disk == Some(opened.terms()) {
                files::save(path, &opened)?;
            }
            let mut record = lock(&served.record);
            record.opened = opened.opened;
            // A caller may have brought secrets meanwhile.
            lock(&runner.inherited).clone_from(&record.inherited);
            lock(&served.runner).insert(Arc::new(runner)).clone()
        }
    };
    *lock(&served.problem) = None;
    let ended = async {
        served.ending.cancelled().await;
        runner.ending.cancel();
        std::future::pending().await
    };
    tokio::select! {
        served = runner.serve(Parting::Leave) => served,
        never = ended => never,
    }
}
