//! Codex.
//!
//! Plain `codex` windows share one app-server daemon, which holds their threads. A seat is a thread
//! that a window shows. The app-server gives presence and turns and takes wakes, so no hook is
//! needed; it does not say which threads have a window, so the windows' processes are watched too.
//!
//! A thread's *rollout* is the file of JSON lines in which Codex logs it.
//!
//! A window that does not use that daemon has no socket, and is handled by [`standalone`].

mod blockers;
pub mod by_hand;
mod doctor;
mod endpoint;
mod headless;
pub mod install;
mod keys;
mod launch;
mod placement;
mod read_rules;
mod rpc;
mod screen;
mod seating;
mod standalone;
mod survey;
mod thread;
mod transcript;
mod turns;
mod watcher;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use crewline_protocol::ops::SeatRecord;
use crewline_protocol::{ClientId, Result};
use crewline_protocol::{ClientProfile, Route};

pub use self::endpoint::Endpoint;
use self::launch::{Args, Launch};
use self::standalone::StandaloneWindows;
use self::thread::ThreadLocator;
use self::watcher::Watcher;
use crate::client::setup::Setup;
use crate::client::{Client, WindowTracker};
use crate::client::{ToolLimits, UNTRACKED, WindowRules, plain};
use crate::home::folder;
use crate::home::install_record::InstallRecord;
use crate::link::wire::Context;
use crate::link::wire::unknown_caller;
use crate::seats::Seats;
use crate::seats::seat::Seat;
use crate::sys::files::{self, Stamp};
use crate::sys::process::{Info, Process, var};
use crate::util::lock;

pub const THREAD_VAR: &str = "CODEX_THREAD_ID";
const SESSION_VAR: &str = "CODEX_SESSION_ID";
const HOME_VAR: &str = "CODEX_HOME";
pub const VARS: &[&str] = &[THREAD_VAR, SESSION_VAR];

pub const APP_SERVER_ROUTE: Route = Route::new("codex-appserver");
const QUEUE_ROUTE: Route = Route::new("codex-queue");

/// The limits on a tool call. After about 31 s, a model that calls tools from code is told "still
/// running", and spends a request on asking again. With some models, output longer than about
/// 10,000 bytes is truncated in the middle.
const TOOL_LIMITS: ToolLimits = ToolLimits { max_wait: Duration::from_secs(28), page_bytes: 9000 };
/// The most mail that one wake carries, in bytes.
const MAX_WAKE_BYTES: usize = TOOL_LIMITS.page_bytes;
/// How long a call waits for an app-server that is slow to say what its threads are doing.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(3);

pub const ID: ClientId = CLIENT.profile.id;

pub const CLIENT: Client = Client {
    setup: Some(SETUP),
    windows: Some(WINDOWS),
    headless: Some(headless::ADAPTER),
    transcript: Some(transcript::FORMAT),
    tested_version: Some(doctor::TESTED_VERSION),
    undocumented: &["waking without its app-server", "transcripts"],
    session_state_vars: "CODEX_CI CODEX_INTERNAL_* CODEX_MANAGED_* CODEX_MCP_PARENT* \
        CODEX_PERMISSION* CODEX_SANDBOX* CODEX_SESSION_ID CODEX_THREAD_ID CODEX_TOOL_CALL_* \
        CODEX_VERSION",
    ..Client::new(ClientProfile {
        joins_by_itself: true,
        aliases: &["codex-cli"],
        routes: &[APP_SERVER_ROUTE, QUEUE_ROUTE],
        http_limits: TOOL_LIMITS,
        sends_thread_id: true,
        ..ClientProfile::new("codex", "Codex")
    })
};

const WINDOWS: WindowRules = WindowRules {
    screen: Some(screen::RULES),
    submit_keys: keys::submit_keys,
    read_rules: read_rules::load,
    starts_unrestricted: |args| Args::parse(args).unrestricted() == Some(true),
    context_vars: VARS,
    session_var: Some(THREAD_VAR),
    is_set_up_by_hand: install::is_set_up_by_hand,
    shares_a_server: true,
    ..WindowRules::new(Codex::start, |name, _| is_program(name), |info, _| is_client(info))
};

const SETUP: Setup = Setup {
    config_dir: |vars| config_dir(|name| var(vars, name)),
    with_crewline: install::with_crewline,
    without_crewline: |dir, _, was_made| install::without_crewline(dir, was_made),
    servers: install::SERVERS,
    marker: Some(install::skill_path),
    is_window: |info| is_program(&info.name) && is_window(info.process),
    examine: doctor::examine,
};

pub fn is_program(name: &str) -> bool {
    name == "codex" || name.starts_with("codex-x86_64") || name.starts_with("codex-aarch64")
}

pub fn is_client(process: &Info) -> bool {
    is_program(&process.name) && Launch::of(&process.process.args()) != Launch::Helper
}

/// Whether a process is a Codex window, on the shared daemon or not.
pub fn is_window(process: Process) -> bool {
    let launch = Launch::of(&process.args());
    matches!(launch, Launch::Window { .. } | Launch::StandaloneWindow | Launch::RemoteWindow)
}

fn socket_in(home: &Path) -> PathBuf {
    home.join("app-server-control/app-server-control.sock")
}

pub fn config_dir<'a>(var: impl Fn(&str) -> Option<&'a str>) -> Option<PathBuf> {
    var(HOME_VAR).map(PathBuf::from).or_else(|| Some(PathBuf::from(var("HOME")?).join(".codex")))
}

fn home_of(vars: &BTreeMap<String, String>) -> Option<PathBuf> {
    config_dir(|name| vars.get(name).map(String::as_str)).map(|dir| folder::resolved(&dir))
}

pub struct Codex {
    seats: Arc<Seats>,
    /// A watcher for each `CODEX_HOME` that Crewline is installed in, or that a caller has come
    /// from.
    watchers: Mutex<BTreeMap<PathBuf, Arc<Watcher>>>,
    installs: Mutex<(Stamp, Vec<PathBuf>)>,
    standalone: StandaloneWindows,
}

impl Codex {
    fn start(seats: Arc<Seats>) -> Arc<dyn WindowTracker> {
        let standalone = StandaloneWindows::new(seats.clone());
        Arc::new(Self { seats, watchers: Mutex::default(), installs: Mutex::default(), standalone })
    }

    fn watcher(&self, home: PathBuf) -> Arc<Watcher> {
        let mut watchers = lock(&self.watchers);
        watchers
            .entry(home.clone())
            .or_insert_with(|| Watcher::start(home, self.seats.clone()))
            .clone()
    }

    /// Starts a watcher for each Codex home that `install` has set up, and stops it after
    /// `uninstall`.
    ///
    /// A bridge cannot be relied on to announce a window: Codex starts most only at a tool call.
    pub fn follow_installs(&self) {
        let mut installs = lock(&self.installs);
        let stamp = files::stamp(&self.seats.shared.home.installed());
        if stamp == installs.0 {
            return;
        }
        let record = InstallRecord::load(&self.seats.shared.home).unwrap_or_default();
        let homes: Vec<_> = record.dirs_of(ID).map(folder::resolved).collect();
        for removed in installs.1.iter().filter(|home| !homes.contains(home)) {
            lock(&self.watchers).remove(removed).inspect(|watcher| watcher.close());
        }
        homes.iter().for_each(|home| drop(self.watcher(home.clone())));
        *installs = (stamp, homes);
    }

    /// The folders in which a shared daemon may be running.
    pub fn homes(&self) -> Vec<PathBuf> {
        let usual = std::env::home_dir().map(|home| folder::resolved(&home.join(".codex")));
        lock(&self.watchers).keys().cloned().chain(usual).collect()
    }
}

#[async_trait]
impl WindowTracker for Codex {
    async fn seat_of_call(&self, process: Process, context: &Context) -> Result<Arc<Seat>> {
        let home = home_of(&process.vars());
        let thread = context.thread.as_deref().or(context.var(THREAD_VAR));
        if let Some(seat) = thread.and_then(|thread| by_hand::seat_of(&self.seats, thread)) {
            return Ok(seat);
        }
        let no_thread = || unknown_caller("it comes from Codex's daemon, and names no thread");
        let plain = async |thread, obstacle| {
            plain::join(&self.seats, ID, process, thread, obstacle, &own_context(process, context))
                .await
        };
        let seat = match (Launch::of(&process.args()), home) {
            (Launch::SharedDaemon, Some(home)) => {
                self.watcher(home)
                    .seat_of_call(thread.ok_or_else(no_thread)?, context.name.as_deref())
                    .await?
            }
            (Launch::SharedDaemon | Launch::OwnServer, _) => {
                let thread =
                    context.thread.as_deref().or(context.var(SESSION_VAR)).ok_or_else(no_thread)?;
                plain(Some(thread), ON_ANOTHER_SERVER).await?
            }
            (Launch::Window { .. } | Launch::StandaloneWindow, _) => {
                self.standalone.seat_of_call(process, &own_context(process, context)).await?
            }
            (Launch::RemoteWindow, _) => plain(None, ON_ANOTHER_SERVER).await?,
            _ => plain(None, UNTRACKED).await?,
        };
        Ok(seat)
    }

    async fn notice_bridge(&self, process: Process, context: &Context) -> Result<()> {
        match (Launch::of(&process.args()), home_of(&process.vars())) {
            (Launch::SharedDaemon, Some(home)) => {
                // Not awaited: the thread that is starting this bridge may be waiting for it.
                let watcher = self.watcher(home);
                tokio::spawn(async move { watcher.refresh().await });
            }
            // With the shared daemon, a bridge is the daemon's child. This bridge is the window's
            // child, so the window is standalone whatever its flags say.
            (Launch::Window { .. } | Launch::StandaloneWindow, _) => {
                let context = own_context(process, context);
                if !context.stays_out {
                    self.standalone.join(process, &context, false).await?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    async fn restore(&self, record: &SeatRecord) -> bool {
        let Ok(locator) = serde_json::from_str::<ThreadLocator>(&record.locator) else {
            return self.standalone.restore(record);
        };
        self.watcher(locator.home.clone()).restore(record, locator).await;
        true
    }

    async fn refresh(&self) {
        self.follow_installs();
        let watchers: Vec<_> = lock(&self.watchers).values().cloned().collect();
        // Spawned, so that a caller who stops waiting leaves nothing half done.
        let mut refreshes = Vec::new();
        for watcher in watchers {
            refreshes.push(tokio::spawn(async move { watcher.refresh().await }));
        }
        for window in self.standalone.all() {
            refreshes.push(tokio::spawn(async move { window.refresh().await }));
        }
        let _ =
            tokio::time::timeout(REFRESH_TIMEOUT, futures_util::future::join_all(refreshes)).await;
    }

    /// Finds the windows through the thread's placement. The shared daemon's variables are no help,
    /// since they are those of whichever window started it.
    async fn windows_behind(&self, process: Process, seat: Option<&Seat>) -> Option<Vec<Process>> {
        let is_codex =
            crate::sys::process::info(process.pid).is_some_and(|it| is_program(&it.name));
        if !is_codex || Launch::of(&process.args()) != Launch::SharedDaemon {
            return None;
        }
        match home_of(&process.vars()).zip(seat.and_then(Seat::conversation)) {
            Some((home, thread)) => Some(self.watcher(home).windows_of(&thread).await),
            None => Some(Vec::new()),
        }
    }

    fn tool_limits(&self, process: Process, _: &Context) -> ToolLimits {
        TOOL_LIMITS.within(home_of(&process.vars()).as_deref().and_then(install::tool_timeout))
    }

    fn restore_bound_route(&self, seat: &Arc<Seat>, record: &SeatRecord) {
        let Some(endpoint) = by_hand::endpoint_of(seat) else { return };
        // Not awaited: its app-server may be slow to answer, or to refuse.
        let (seat, open_turn) = (seat.clone(), record.open_turn.clone());
        tokio::spawn(async move { by_hand::bind(&seat, endpoint, open_turn).await });
    }

    async fn tick(&self) {
        self.follow_installs();
    }
}

fn ensure_on_screen(window: Process) -> std::result::Result<(), crate::link::wire::Failure> {
    match window.is_alive() && !window.has_left_the_screen() {
        true => Ok(()),
        false => Err(crate::link::wire::Failure::new(
            "its window is closing, or is running another program",
        )),
    }
}

const ON_ANOTHER_SERVER: &str = "\
    this Codex is on an app-server of its own (--remote, or an editor's), and reads mail \
    when it calls get_inbox; to wake it, call register_agent with `ws_url`";

/// Completes a caller's context from the Codex process's variables, since Codex passes none of the
/// user's to its bridge.
fn own_context(process: Process, caller: &Context) -> Context {
    let vars = process.vars();
    let own = Context::new(caller.via, caller.cwd.clone().into(), |name| vars.get(name).cloned());
    Context {
        name: caller.name.clone().or(own.name),
        team: caller.team.clone().or(own.team),
        stays_out: caller.stays_out || own.stays_out,
        ..caller.clone()
    }
}
