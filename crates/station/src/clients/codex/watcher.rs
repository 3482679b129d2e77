//! Watching one shared daemon and its windows, and keeping a seat for each thread that has one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crewline_protocol::ops::{Join, Presence, SeatEvent, SeatRecord, to_json};
use crewline_protocol::{ClientKind, Error, Result};
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc};
use tokio::time::{Instant, MissedTickBehavior};
use tokio_util::sync::CancellationToken;

use super::launch::Launch;
use super::pairing::{Pairings, Place, Window};
use super::rpc::{Fault, Rpc};
use super::thread::{Locator, Thread, View};
use crate::process::{self, Process};
use crate::seat::{Seat, Seats};
use crate::wire::{Context, Via};
use crate::{caller, folder, frame, now_ms};

const TICK: Duration = Duration::from_millis(500);
/// Codex names its first client in every model request, so a window gets to be that.
const HEAD_START: Duration = Duration::from_secs(2);
/// How long windows get to load their threads again after the app-server has restarted.
const RELOAD_PATIENCE: Duration = Duration::from_secs(15);
const THREAD_STARTS_WITHIN_MS: i64 = 5000;
/// Codex unloads an idle thread that nobody shows after a minute.
const UNLOADED_BY: Duration = Duration::from_secs(75);

pub struct Watcher {
    state: Mutex<State>,
    closed: CancellationToken,
}

struct State {
    home: PathBuf,
    seats: Arc<Seats>,
    notifications: mpsc::UnboundedSender<Value>,
    rpc: Option<(Rpc, Instant)>,
    loaded: BTreeMap<String, Loaded>,
    pairings: Pairings,
    /// By the thread that each shows.
    seated: BTreeMap<String, Arc<Thread>>,
    /// Threads that stay out until they call a tool.
    declined: BTreeSet<String>,
}

struct Loaded {
    presence: Presence,
    kind: Kind,
    /// Since when it has been idle with no window, until that has been looked into.
    left_at: Option<Instant>,
}

enum Kind {
    Main,
    Subagent {
        parent: String,
    },
    /// Such as the one that makes up a title.
    Ephemeral,
}

impl Watcher {
    pub fn start(home: PathBuf, seats: Arc<Seats>) -> Arc<Self> {
        let (notifications, received) = mpsc::unbounded_channel();
        let (loaded, pairings, seated, declined) = Default::default();
        let state =
            State { home, seats, notifications, rpc: None, loaded, pairings, seated, declined };
        let watcher = Arc::new(Self { state: state.into(), closed: CancellationToken::new() });
        tokio::spawn(watcher.clone().watch(received));
        watcher
    }

    pub fn close(&self) {
        self.closed.cancel();
    }

    async fn watch(self: Arc<Self>, mut notifications: mpsc::UnboundedReceiver<Value>) {
        let mut ticks = tokio::time::interval_at(Instant::now() + TICK, TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let notification = tokio::select! {
                notification = notifications.recv() => notification,
                _ = ticks.tick() => None,
                () = self.closed.cancelled() => break,
            };
            let mut state = self.state.lock().await;
            match notification {
                Some(notification) => state.notified(&notification).await,
                None => state.tick().await,
            }
            state.reconcile().await;
        }
        for thread in std::mem::take(&mut self.state.lock().await.seated).into_values() {
            thread.seat.end().await;
        }
    }

    /// Looks now, for a call that depends on who is there. It can take some seconds.
    pub async fn refresh(&self) {
        let mut state = self.state.lock().await;
        state.scan_windows();
        state.list_threads().await;
        // A window shows its prompt a moment before it has a thread, and looks ready to be asked.
        while state.pairings.has_vacant_window_since(now_ms() - THREAD_STARTS_WITHIN_MS) {
            drop(state);
            tokio::time::sleep(Duration::from_millis(25)).await;
            state = self.state.lock().await;
            state.list_threads().await;
        }
        state.reconcile().await;
        let threads: Vec<_> = state.seated.values().cloned().collect();
        drop(state);
        for thread in threads {
            thread.catch_up().await;
        }
    }

    pub async fn restore(&self, record: &SeatRecord, locator: Locator) {
        let mut state = self.state.lock().await;
        state.pairings.threads.insert(locator.thread.clone(), locator.pairing.clone());
        let seat = state.seats.adopt(record, None);
        let (id, view) =
            (locator.thread.clone(), View { locator, live: None, has_subagents: false });
        state.seated.insert(id, Thread::start(seat, view, record.open_turn.clone()));
        state.scan_windows();
    }

    /// The seat of the thread that made a call, joined now if need be, as `name` if one is given.
    pub async fn seat_of_call(&self, thread: &str, name: Option<&str>) -> Result<Arc<Seat>> {
        let mut state = self.state.lock().await;
        if state.seat_of(thread).is_none() {
            state.list_threads().await;
            let main = state.main_thread(thread).to_owned();
            if state.seat_of(thread).is_none() && state.pairings.threads.contains_key(&main) {
                state.join(&main, true, name).await?;
            }
        }
        let seated = state
            .seat_of(thread)
            .ok_or_else(|| caller::unknown("Codex's daemon does not list its thread"))?;
        drop(state);
        // What it has read and who has typed there decide how the call is counted.
        seated.catch_up().await;
        Ok(seated.seat.clone())
    }
}

impl State {
    fn socket(&self) -> PathBuf {
        self.home.join("app-server-control/app-server-control.sock")
    }

    fn rpc(&self) -> Option<Rpc> {
        self.rpc.as_ref().map(|(rpc, _)| rpc.clone()).filter(Rpc::is_open)
    }

    async fn tick(&mut self) {
        if self.rpc().is_none() {
            let age = std::fs::metadata(self.socket())
                .and_then(|it| it.modified())
                .map(|at| at.elapsed());
            if age.is_ok_and(|age| age.is_ok_and(|age| age >= HEAD_START)) {
                self.list_threads().await;
            }
        }
        let mut windows = self.pairings.windows().to_vec();
        windows.retain(|window| window.process.is_alive());
        self.pairings.set_windows(windows);
        if self.loaded.values().any(|it| it.left_at.is_some_and(|at| at.elapsed() >= UNLOADED_BY)) {
            self.scan_windows();
            self.find_resumed();
            self.loaded.values_mut().for_each(|it| it.left_at = it.left_at.map(|_| Instant::now()));
        }
    }

    /// Connects if need be, and learns of any thread that is new.
    async fn list_threads(&mut self) {
        if self.rpc().is_none() {
            self.loaded.clear();
            let Ok(rpc) = Rpc::connect(&self.socket(), self.notifications.clone()).await else {
                return;
            };
            tracing::info!(home = %self.home.display(), "connected to Codex's app-server");
            self.rpc = Some((rpc, Instant::now()));
        }
        let Some(rpc) = self.rpc() else { return };
        let Ok(listed) = rpc.call("thread/loaded/list", json!({})).await else { return };
        let mut ids: Vec<_> =
            listed["data"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        // Their ids rise with time, and pairing takes them in the order that they came.
        ids.sort_unstable();
        let is_first_look = self.loaded.is_empty();
        ids.retain(|id| !self.loaded.contains_key(*id));
        for id in ids {
            let at_ms = made_at(id).filter(|_| is_first_look).unwrap_or_else(now_ms);
            if let Err(fault) = self.learn(&rpc, id, at_ms).await {
                tracing::info!(%fault, "a thread could not be read");
            }
        }
        self.find_resumed();
    }

    fn find_resumed(&mut self) {
        let left_at = |thread: &str| self.loaded.get(thread).and_then(|it| it.left_at);
        self.pairings.find_resumed(
            |thread| left_at(thread).is_some_and(|at| at.elapsed() >= UNLOADED_BY),
            now_ms(),
        );
    }

    async fn learn(&mut self, rpc: &Rpc, id: &str, at_ms: i64) -> Result<(), Fault> {
        let read = rpc.call("thread/read", json!({ "threadId": id })).await?;
        let thread = &read["thread"];
        let Some(presence) = presence(&thread["status"]) else { return Ok(()) };
        let kind = match thread["parentThreadId"].as_str() {
            Some(parent) => Kind::Subagent { parent: parent.to_owned() },
            None if thread["ephemeral"] == true => Kind::Ephemeral,
            None => Kind::Main,
        };
        if matches!(kind, Kind::Main) && !self.pairings.threads.contains_key(id) {
            // An editor's or `exec`'s thread looks the same, so one with no window is only noted.
            self.scan_windows();
            let place = place(thread["cwd"].as_str().unwrap_or_default().as_ref());
            let replaced = self.pairings.arrived(id, place, at_ms);
            self.hand_on(replaced, id);
        }
        self.loaded.insert(id.to_owned(), Loaded { presence, kind, left_at: None });
        Ok(())
    }

    /// A window that shows another thread is the same seat, as it is after `/new`.
    fn hand_on(&mut self, replaced: Option<String>, to: &str) {
        if !self.seated.contains_key(to)
            && let Some(seated) = replaced.and_then(|replaced| self.seated.remove(&replaced))
        {
            self.seated.insert(to.to_owned(), seated);
        }
    }

    async fn notified(&mut self, notification: &Value) {
        let params = &notification["params"];
        let Some(id) = params["threadId"].as_str().or(params["thread"]["id"].as_str()) else {
            return;
        };
        let status = params.get("status").or(params["thread"].get("status"));
        match (status.and_then(presence), self.loaded.get_mut(id)) {
            (None, _) => {
                self.loaded.remove(id);
                self.declined.remove(id);
                self.pairings.closed(id);
            }
            (Some(presence), Some(loaded)) => {
                let was = std::mem::replace(&mut loaded.presence, presence);
                // Only a thread that is surely shown is ever woken, so for any other this is a person.
                let is_unsure = self.pairings.threads.get(id).is_some_and(|pairing| !pairing.sure);
                if was == Presence::Idle && presence != Presence::Idle && is_unsure {
                    self.scan_windows();
                    let replaced = self.pairings.used(id, now_ms());
                    self.hand_on(replaced, id);
                }
            }
            (Some(_), None) => {
                if let Some(rpc) = self.rpc()
                    && let Err(fault) = self.learn(&rpc, id, now_ms()).await
                {
                    tracing::info!(%fault, "a thread could not be read");
                }
            }
        }
    }

    fn scan_windows(&mut self) {
        let window = |info: process::Info| {
            let process = info.process;
            let Launch::Window { folder, resumes, .. } = Launch::of(&process.args()) else {
                return None;
            };
            super::home_of(&process.vars()).filter(|home| *home == self.home)?;
            let place = place(&process.cwd()?.join(folder.unwrap_or_default()));
            Some(Window { process, started_ms: info.started_ms, place, resumes })
        };
        let windows = process::named(super::is_program).into_iter().filter_map(window).collect();
        self.pairings.set_windows(windows);
    }

    fn main_thread<'a>(&'a self, thread: &'a str) -> &'a str {
        match self.loaded.get(thread).map(|it| &it.kind) {
            Some(Kind::Subagent { parent }) => self.main_thread(parent),
            _ => thread,
        }
    }

    /// A turn can run on after its window has moved to a new thread, and is still that seat's.
    fn seat_of(&self, thread: &str) -> Option<Arc<Thread>> {
        let thread = self.main_thread(thread);
        self.seated
            .get(thread)
            .or_else(|| self.seated.values().find(|it| it.seat.has_shown(thread)))
            .cloned()
    }

    fn view(&self, thread: &str) -> Option<View> {
        let pairing = self.pairings.threads.get(thread)?.clone();
        let at_work = self.loaded.iter().filter(|(_, loaded)| loaded.presence != Presence::Idle);
        Some(View {
            locator: Locator { home: self.home.clone(), thread: thread.to_owned(), pairing },
            live: self.rpc().zip(self.loaded.get(thread).map(|it| it.presence)),
            has_subagents: at_work
                .into_iter()
                .any(|(id, _)| id != thread && self.main_thread(id) == thread),
        })
    }

    /// Makes the seats agree with the pairings.
    async fn reconcile(&mut self) {
        let has_waited = self
            .rpc
            .as_ref()
            .is_some_and(|(rpc, at)| rpc.is_open() && at.elapsed() > RELOAD_PATIENCE);
        for (id, pairing) in self.pairings.threads.clone() {
            match self.loaded.get_mut(&id) {
                Some(loaded) if pairing.windows.is_empty() && loaded.presence == Presence::Idle => {
                    loaded.left_at.get_or_insert_with(Instant::now);
                }
                Some(loaded) => loaded.left_at = None,
                None if has_waited || pairing.windows.is_empty() => self.pairings.closed(&id),
                None => {}
            }
        }
        for (id, thread) in self.seated.clone() {
            // A thread that joined with no window, by calling a tool, stays for that turn.
            let had_window = !thread.view().locator.pairing.windows.is_empty();
            let is_at_work =
                |view: &View| view.live.as_ref().is_some_and(|live| live.1 != Presence::Idle);
            match self.view(&id) {
                Some(view)
                    if !view.locator.pairing.windows.is_empty()
                        || !had_window && is_at_work(&view) =>
                {
                    thread.set_view(view);
                }
                view => {
                    // Its last turn may have ended with an answer.
                    view.into_iter().for_each(|view| thread.set_view(view));
                    thread.catch_up().await;
                    thread.seat.end().await;
                    self.seated.retain(|_, it| !it.seat.ended.is_cancelled());
                }
            }
        }
        for (id, pairing) in self.pairings.threads.clone() {
            let is_new = !self.seated.contains_key(&id) && !self.declined.contains(&id);
            if is_new
                && !pairing.windows.is_empty()
                && self.loaded.contains_key(&id)
                && let Err(error) = self.join(&id, false, None).await
            {
                tracing::info!(%error, "a Codex window did not join");
                self.declined.insert(id);
            }
        }
    }

    async fn join(&mut self, id: &str, asked: bool, name: Option<&str>) -> Result<()> {
        let view =
            self.view(id).ok_or_else(|| Error::internal("a thread to be joined is unknown"))?;
        let pairing = &view.locator.pairing;
        // The daemon has only the variables of whichever window started it, so each window's are
        // read from the window.
        let window = pairing.windows.first().copied().filter(|_| pairing.windows.len() == 1);
        let vars = window.map(Process::vars).unwrap_or_default();
        let context =
            Context::new(Via::Bridge, pairing.place.cwd.clone(), |name| vars.get(name).cloned());
        let is_unrestricted = |window: &Process| {
            matches!(Launch::of(&window.args()), Launch::Window { unrestricted: true, .. })
        };
        let join = Join {
            seat: SeatRecord {
                // Unique even if the thread's earlier seat has moved on and is still live.
                key: format!("codex:{id}:{:x}", now_ms()),
                client: ClientKind::Codex,
                locator: to_json(&view.locator).to_string(),
                conversation: Some(id.to_owned()),
                cwd: context.cwd.clone(),
                open_turn: None,
            },
            name: name.map(str::to_owned).or(context.name.clone()),
            asked,
            reports_turns: true,
            events: vec![
                SeatEvent::Unrestricted(window.iter().any(is_unrestricted)),
                SeatEvent::Obstacle(view.obstacle()),
            ],
        };
        let admitted = match asked || !context.stays_out {
            true => self.seats.join(join, None, &context).await?,
            false => None,
        };
        let Some(admitted) = admitted else {
            self.declined.insert(id.to_owned());
            return Ok(());
        };
        let thread = Thread::start(admitted.seat, view, None);
        if let Some(joined) = admitted.joined.filter(|joined| joined.waiting > 0) {
            thread.leave_note(&frame::mail_is_waiting(joined.waiting)).await;
        }
        self.seated.insert(id.to_owned(), thread);
        Ok(())
    }
}

fn place(cwd: &Path) -> Place {
    Place { cwd: folder::resolved(cwd), root: folder::of(cwd).root }
}

/// `None` for a thread that is not loaded.
fn presence(status: &Value) -> Option<Presence> {
    match status["type"].as_str()? {
        // Its last turn failed, and it takes the next as usual.
        "idle" | "systemError" => Some(Presence::Idle),
        "active" if status["activeFlags"].as_array().is_some_and(|flags| !flags.is_empty()) => {
            Some(Presence::Waiting)
        }
        "active" => Some(Presence::Busy),
        _ => None,
    }
}

/// The time in a thread's id, which is a UUIDv7. Its `createdAt` drifts until it is used.
fn made_at(thread: &str) -> Option<i64> {
    i64::from_str_radix(&thread.get(..13)?.replace('-', ""), 16).ok()
}
