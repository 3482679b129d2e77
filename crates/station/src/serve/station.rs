//! The station's state, startup, periodic checks and shutdown.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crewline_protocol::ops::{ListSeats, SeatRecord, Status};
use crewline_protocol::{Code, Config, Error, Link, Result};
use tokio::sync::watch;

use super::process_watches::ProcessWatches;
use crate::activity::Activity;
use crate::client::plain;
use crate::clients::{self, WindowTrackers};
use crate::compat::manual::Manual;
use crate::compat::tmux_team::TmuxTeam;
use crate::home::signs::Signs;
use crate::home::{Home, Pairing, config};
use crate::landing::Landings;
use crate::link::{Hub, VerifiedLink};
use crate::panes::{Panes, TmuxPoke};
use crate::runner::BridgeConfig;
use crate::seats::Seats;
use crate::seats::routes::SharedState;
use crate::supervisor::Supervisor;
use crate::supervisor::listener::{EventSink, Listener};
use crate::supervisor::spawns::Spawns;
use crate::tmux::Pane;

/// How often seats are checked, which bounds how long a dead one goes unnoticed.
const TICK: Duration = Duration::from_millis(500);

pub struct Options {
    pub home: Home,
    pub link: Arc<dyn Link>,
    /// Called with the settings at startup, and again whenever they change.
    pub configure: Box<dyn Fn(Arc<Config>) + Send + Sync>,
    pub status: Status,
    /// The binary that a headless turn runs as its bridge.
    pub program: PathBuf,
    /// Whether the daemon was started on demand. If so, a newer binary may replace it.
    pub automatic: bool,
    /// If set, `link` leads to the paired hub, and every wake must be signed.
    pub pairing: Option<Pairing>,
    pub on_event: EventSink,
    /// If set, no headless turn starts and no seat is woken.
    pub is_dry_run: bool,
}

pub struct Station {
    pub(super) hub: Hub,
    pub(super) seats: Arc<Seats>,
    pub(super) activity: Arc<Activity>,
    pub(super) windows: WindowTrackers,
    pub(super) panes: Arc<Panes>,
    pub(super) supervisor: Arc<Supervisor>,
    pub(super) landings: Arc<Landings>,
    pub(super) manual: Manual,
    pub(super) tmux_team: TmuxTeam,
    pub(super) verified_link: Option<Arc<VerifiedLink>>,
    restored: tokio::sync::OnceCell<()>,
    pub(super) process_watches: ProcessWatches,
    pub(super) status: Status,
    automatic: bool,
    stop: watch::Sender<Option<Error>>,
}

impl Station {
    /// Starts the station, restores the previous daemon's seats and discovers new ones.
    pub async fn start(options: Options) -> Result<Arc<Self>> {
        let guard =
            |pairing| VerifiedLink::new(options.link.clone(), pairing, &options.home).map(Arc::new);
        let (verified_link, is_dry_run) =
            (options.pairing.as_ref().map(guard).transpose()?, options.is_dry_run);
        let link = verified_link
            .clone()
            .map_or(options.link, |verified_link| verified_link as Arc<dyn Link>);
        let hub = Hub::new(link.clone(), options.home.device_id()?);
        let bridge_config = BridgeConfig {
            home: options.home.clone(),
            program: options.program,
            hub: None,
            authority: None,
        };
        let config =
            config::Watcher::new(options.home.config(), clients::configure, options.configure)?;
        let shared = SharedState::new(options.home.clone(), config, Box::new(TmuxPoke), is_dry_run);
        let seats = Arc::new(Seats::new(hub.clone(), Signs::of(&options.home), Arc::new(shared)));
        let windows = WindowTrackers::start(&seats);
        let panes = Arc::new(Panes::new(seats.clone(), windows.clone(), hub.clone()));
        let paired = options.pairing.map(|it| it.device);
        let activity = Arc::new(Activity::new(hub.clone(), seats.clone()));
        let supervisor = Arc::new(Supervisor {
            activity: activity.clone(),
            hub: hub.clone(),
            seats: seats.clone(),
            windows: windows.clone(),
            panes: panes.clone(),
            listener: Listener::new(
                link.clone(),
                bridge_config.clone(),
                options.on_event,
                is_dry_run,
            )?,
            spawns: Spawns::new(link, bridge_config, paired, is_dry_run),
        });
        let station = Arc::new(Self {
            landings: Arc::new(Landings::new(supervisor.clone(), paired)),
            manual: Manual {
                hub: hub.clone(),
                seats: seats.clone(),
                windows: windows.clone(),
                panes: panes.clone(),
            },
            tmux_team: TmuxTeam::new(hub.clone(), seats.clone(), panes.clone()),
            hub,
            seats,
            activity,
            windows,
            panes,
            supervisor,
            verified_link,
            restored: Default::default(),
            process_watches: ProcessWatches::default(),
            status: options.status,
            automatic: options.automatic,
            stop: watch::Sender::new(None),
        });
        // A paired device must start even when offline, as a laptop often is, so it restores later.
        if station.verified_link.is_none() {
            station.restore_once().await?;
        }
        station.supervisor.listener.sync_with_files().await;
        Ok(station)
    }

    /// Restores seats and spawned agents, unless that has already succeeded. No seat may join
    /// before then.
    pub(super) async fn restore_once(self: &Arc<Self>) -> Result<()> {
        self.restored.get_or_try_init(|| self.restore_all()).await.copied()
    }

    async fn restore_all(self: &Arc<Self>) -> Result<()> {
        for record in self.hub.ask(ListSeats {}).await?.seats {
            if self.seats.get(&record.key).is_none() && !self.restore(&record).await {
                self.seats.adopt(&record, None).end().await;
            }
        }
        self.seats.sweep().await;
        self.windows.tick().await;
        self.panes.reload().await?;
        self.panes.sync_seats(false).await;
        self.supervisor.restore_spawns().await;
        self.landings.restore();
        // Do not wait: a starting client may be waiting for its bridge, which waits for this
        // daemon.
        let windows = self.windows.clone();
        tokio::spawn(async move { windows.refresh().await });
        Ok(())
    }

    async fn restore(&self, record: &SeatRecord) -> bool {
        if Pane::is_key(&record.key) {
            self.panes.restore(record);
            return true;
        }
        let is_restored = match self.windows.of(record.client) {
            Ok(tracker) => tracker.restore(record).await,
            Err(_) => false,
        };
        if !is_restored && !plain::restore(&self.seats, record) {
            return false;
        }
        if let Some(seat) = self.seats.get(&record.key) {
            self.windows.all().for_each(|tracker| tracker.restore_bound_route(&seat, record));
        }
        true
    }

    pub(super) fn config(&self) -> &config::Watcher {
        &self.seats.shared.config
    }

    pub(super) async fn watch_seats(self: &Arc<Self>) {
        while self.restore_once().await.is_err() {
            tokio::time::sleep(TICK).await;
            if let Some(verified_link) = &self.verified_link {
                verified_link.back_off().await;
            }
        }
        let ticks = async {
            loop {
                tokio::time::sleep(TICK).await;
                self.config().reload_if_changed();
                self.process_watches.sweep(&self.hub);
                self.seats.flush_reports().await;
                self.seats.sweep().await;
                self.seats.check_suspensions().await;
                self.windows.tick().await;
                self.panes.sync_seats(false).await;
                self.seats.review().await;
                self.supervisor.start_fallbacks();
            }
        };
        let renewals = async {
            loop {
                self.seats.changed.notified().await;
                while self.panes.reload().await.is_err() {
                    tokio::time::sleep(TICK).await;
                }
            }
        };
        tokio::join!(ticks, renewals);
    }

    /// Ends [`Station::serve`]. Waiting callers get an error, and do not restart the daemon.
    pub fn stop(&self) {
        self.stop_with(Error::new(Code::DaemonStopped, "the daemon was stopped"));
    }

    fn stop_with(&self, why: Error) {
        self.stop.send_modify(|stop| {
            stop.get_or_insert(why);
        });
    }

    /// Waits until the station is stopping, and returns the error to give its callers.
    pub async fn stopping(&self) -> Error {
        let mut stop = self.stop.subscribe();
        let why = stop.wait_for(Option::is_some).await.ok().and_then(|why| why.clone());
        why.unwrap_or_else(|| Error::internal("the station has gone"))
    }

    /// Stops an automatically started, idle daemon if the caller's version is newer. The caller
    /// then starts its own daemon. An older caller never replaces a daemon.
    pub(super) fn hand_over_if_newer(&self, version: &str) -> Result<()> {
        let is_newer = crate::sys::version::is_newer(version, &self.status.version);
        if !self.automatic
            || !is_newer
            || self.supervisor.has_running_turn()
            || self.landings.is_busy()
        {
            return Ok(());
        }
        tracing::info!(version, "a newer Crewline is taking over");
        let why = Error::new(Code::DaemonRestarting, "a newer Crewline is taking over the daemon");
        self.stop_with(why.clone());
        Err(why)
    }
}
