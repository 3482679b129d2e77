//! The station's state, its start, and the watch that it keeps.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crewline_protocol::ops::{ListSeats, SeatRecord, Status};
use crewline_protocol::{ClientKind, Code, Config, Error, Result};
use tokio::sync::watch;

use crate::clients::claude::Claude;
use crate::clients::codex::{Codex, by_hand};
use crate::clients::gemini::Gemini;
use crate::clients::opencode::Opencode;
use crate::clients::plain;
use crate::headless::WayBack;
use crate::link::{Hub, HubLink};
use crate::listener::{Audience, Listener};
use crate::paired::Guarded;
use crate::panes::Panes;
use crate::routes::Surroundings;
use crate::seats::Seats;
use crate::signs::Signs;
use crate::spawns::Spawns;
use crate::tethers::Tethers;
use crate::tmux::Pane;
use crate::tmux_team::Fallbacks;
use crate::{Home, Pairing, config};

/// How often seats are checked, which bounds how long a dead one goes unnoticed.
const TICK: Duration = Duration::from_millis(500);
/// How long a call waits for a client that is slow to say what its seats are doing.
const LOOK_PATIENCE: Duration = Duration::from_secs(3);

pub struct Options {
    pub home: Home,
    pub link: Arc<dyn HubLink>,
    /// Given the settings now, and again whenever they change.
    pub configure: Box<dyn Fn(Arc<Config>) + Send + Sync>,
    pub status: Status,
    /// The binary that a headless turn runs as its bridge.
    pub program: PathBuf,
    /// It was started on demand, so a newer binary may replace it.
    pub automatic: bool,
    /// With it, `link` leads to that hub, and every wake must be signed.
    pub pairing: Option<Pairing>,
    pub audience: Audience,
    /// No headless turn is to start, and no seat to be woken.
    pub is_dry_run: bool,
}

pub struct Station {
    pub(crate) hub: Hub,
    pub(crate) seats: Arc<Seats>,
    pub(crate) claude: Arc<Claude>,
    pub(crate) codex: Codex,
    pub(crate) gemini: Gemini,
    pub(crate) opencode: Opencode,
    pub(crate) panes: Panes,
    pub(crate) fallbacks: Fallbacks,
    pub(crate) spawns: Spawns,
    pub(crate) listener: Listener,
    pub(crate) guarded: Option<Arc<Guarded>>,
    settled: tokio::sync::OnceCell<()>,
    pub(crate) tethers: Tethers,
    pub(crate) status: Status,
    automatic: bool,
    stop: watch::Sender<Option<Error>>,
}

impl Station {
    /// Finds again the seats that were live when the last daemon ended, and any that are new.
    pub async fn start(options: Options) -> Result<Arc<Self>> {
        let guard =
            |pairing| Guarded::new(options.link.clone(), pairing, &options.home).map(Arc::new);
        let (guarded, is_dry_run) =
            (options.pairing.as_ref().map(guard).transpose()?, options.is_dry_run);
        let link = guarded.clone().map_or(options.link, |guarded| guarded as Arc<dyn HubLink>);
        let hub = Hub::new(link.clone(), options.home.device_id()?);
        let way_back = WayBack {
            home: options.home.clone(),
            program: options.program,
            hub: None,
            authority: None,
        };
        let config = config::Watcher::new(options.home.config(), options.configure)?;
        let around = Arc::new(Surroundings::new(options.home.clone(), config, is_dry_run));
        let seats = Arc::new(Seats::new(hub.clone(), Signs::of(&options.home), around));
        let station = Arc::new(Self {
            gemini: Gemini::new(seats.clone()),
            opencode: Opencode::new(seats.clone()),
            panes: Panes::new(seats.clone(), hub.clone()),
            fallbacks: Fallbacks::default(),
            listener: Listener::new(link.clone(), way_back.clone(), options.audience, is_dry_run)?,
            spawns: Spawns::new(link, way_back, options.pairing.map(|it| it.device), is_dry_run),
            guarded,
            settled: Default::default(),
            tethers: Tethers::default(),
            claude: Arc::new(Claude::new(seats.clone())),
            codex: Codex::new(seats.clone(), options.home),
            status: options.status,
            automatic: options.automatic,
            stop: watch::Sender::new(None),
            seats,
            hub,
        });
        // A paired device starts though it is offline, as a laptop often is, and settles later.
        if station.guarded.is_none() {
            station.settle().await?;
        }
        station.listener.catch_up().await;
        Ok(station)
    }

    /// Returns at once after it has first succeeded. No seat may join before then.
    pub(crate) async fn settle(self: &Arc<Self>) -> Result<()> {
        self.settled.get_or_try_init(|| self.find_seats()).await.copied()
    }

    async fn find_seats(self: &Arc<Self>) -> Result<()> {
        for record in self.hub.ask(ListSeats {}).await?.seats {
            if self.seats.get(&record.key).is_none() && !self.restore(&record).await {
                self.seats.adopt(&record, None).end().await;
            }
        }
        self.seats.sweep().await;
        self.claude.refresh().await;
        self.panes.renew().await?;
        self.panes.tend(false).await;
        self.restore_spawns().await;
        // A starting Codex may be waiting for its bridge, and that for this daemon.
        let starting = self.clone();
        tokio::spawn(async move { starting.codex.refresh().await });
        Ok(())
    }

    async fn restore(&self, record: &SeatRecord) -> bool {
        if Pane::is_key(&record.key) {
            self.panes.restore(record);
            return true;
        }
        let is_restored = match record.client {
            ClientKind::ClaudeCode => self.claude.restore(record),
            ClientKind::Codex => self.codex.restore(record).await,
            ClientKind::Gemini => self.gemini.restore(record),
            ClientKind::Opencode => self.opencode.restore(record),
            _ => false,
        };
        if !is_restored && !plain::restore(&self.seats, record) {
            return false;
        }
        let Some(seat) = self.seats.get(&record.key) else { return true };
        let endpoint = seat.routes().bound.codex.clone();
        if let Some(endpoint) = endpoint {
            // Its app-server may be slow to answer, or to refuse.
            let open_turn = record.open_turn.clone();
            tokio::spawn(async move { by_hand::bind(&seat, endpoint, open_turn).await });
        }
        true
    }

    pub(crate) fn config(&self) -> &config::Watcher {
        &self.seats.around.config
    }

    pub(crate) async fn keep_watch(self: &Arc<Self>) {
        while self.settle().await.is_err() {
            tokio::time::sleep(TICK).await;
            if let Some(guarded) = &self.guarded {
                guarded.back_off().await;
            }
        }
        let ticks = async {
            loop {
                tokio::time::sleep(TICK).await;
                self.config().reload_if_changed();
                self.tethers.sweep(&self.hub);
                self.seats.catch_up().await;
                self.seats.sweep().await;
                self.seats.check_suspensions(false).await;
                self.claude.refresh().await;
                self.gemini.refresh().await;
                self.codex.follow_installs();
                self.panes.tend(false).await;
                self.seats.review().await;
            }
        };
        let renewals = async {
            loop {
                self.seats.changed.notified().await;
                while self.panes.renew().await.is_err() {
                    tokio::time::sleep(TICK).await;
                }
            }
        };
        tokio::join!(ticks, renewals);
    }

    /// Gives agents that have outlived a daemon the secrets that this caller has too.
    pub(crate) fn recover_secrets_from(&self, pid: Option<u32>) {
        self.spawns.recover_secrets_from(pid);
        self.listener.recover_secrets(|| crate::spawns::vars_of(pid, true));
    }

    /// Brings presence up to date now, for a call whose result depends on it.
    pub(crate) async fn look_around(&self) {
        self.seats.sweep().await;
        self.seats.check_suspensions(true).await;
        self.claude.refresh().await;
        let _ = tokio::time::timeout(LOOK_PATIENCE, self.codex.refresh()).await;
        self.panes.tend(true).await;
    }

    /// Ends [`Station::serve`]. Callers that are waiting are told, and do not start it again.
    pub fn stop(&self) {
        self.stop_with(Error::new(Code::DaemonStopped, "the daemon was stopped"));
    }

    fn stop_with(&self, why: Error) {
        self.stop.send_modify(|stop| {
            stop.get_or_insert(why);
        });
    }

    /// Resolves, once the station is stopping, to what its callers are to be told.
    pub async fn stopping(&self) -> Error {
        let mut stop = self.stop.subscribe();
        let why = stop.wait_for(Option::is_some).await.ok().and_then(|why| why.clone());
        why.unwrap_or_else(|| Error::internal("the station has gone"))
    }

    pub(crate) fn has_a_turn_running(&self) -> bool {
        self.spawns.has_a_turn_running() || self.listener.has_a_turn_running()
    }

    /// Makes way for a caller that is newer, which then starts its own daemon. Never the reverse.
    pub(crate) fn yield_to(&self, version: &str) -> Result<()> {
        let is_newer = crate::version::is_newer(version, &self.status.version);
        if !self.automatic || !is_newer || self.has_a_turn_running() {
            return Ok(());
        }
        tracing::info!(version, "a newer Crewline is taking over");
        let why = Error::new(Code::DaemonRestarting, "a newer Crewline is taking over the daemon");
        self.stop_with(why.clone());
        Err(why)
    }
}
