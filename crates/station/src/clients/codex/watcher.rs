//! Watching one shared daemon: by its notifications, on a timer, and when a caller needs to know.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crewline_protocol::Result;
use crewline_protocol::ops::SeatRecord;
use serde_json::Value;
use tokio::sync::{Mutex, mpsc};
use tokio::time::{Instant, MissedTickBehavior};
use tokio_util::sync::CancellationToken;

use super::survey::{DaemonState, THREAD_START_TIMEOUT_MS};
use super::thread::{Thread, ThreadLocator, ThreadView};
use crate::link::wire::unknown_caller;
use crate::seats::Seats;
use crate::seats::seat::Seat;
use crate::sys::process::Process;
use crate::util::now_ms;

const TICK: Duration = Duration::from_millis(500);

pub struct Watcher {
    survey: Mutex<DaemonState>,
    closed: CancellationToken,
}

impl Watcher {
    pub fn start(home: PathBuf, seats: Arc<Seats>) -> Arc<Self> {
        let (notifications, received) = mpsc::unbounded_channel();
        let (loaded, placements, seated, declined) = Default::default();
        let survey = DaemonState {
            home,
            seats,
            notifications,
            rpc: None,
            loaded,
            placements,
            seated,
            declined,
        };
        let watcher = Arc::new(Self { survey: survey.into(), closed: CancellationToken::new() });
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
            let mut survey = self.survey.lock().await;
            match notification {
                Some(notification) => survey.notified(&notification).await,
                None => survey.tick().await,
            }
            survey.reconcile().await;
        }
        for thread in std::mem::take(&mut self.survey.lock().await.seated).into_values() {
            thread.seat.end().await;
        }
    }

    /// Updates the seats now, for a call that depends on who is present. It can take several
    /// seconds.
    pub async fn refresh(&self) {
        let mut survey = self.survey.lock().await;
        survey.scan_windows();
        survey.list_threads().await;
        // Wait for a new window's thread. The window shows its prompt, and looks ready, a moment
        // before it has one.
        while survey.placements.has_vacant_window_since(now_ms() - THREAD_START_TIMEOUT_MS) {
            drop(survey);
            tokio::time::sleep(Duration::from_millis(25)).await;
            survey = self.survey.lock().await;
            survey.list_threads().await;
        }
        survey.reconcile().await;
        let threads: Vec<_> = survey.seated.values().cloned().collect();
        drop(survey);
        for thread in threads {
            thread.catch_up().await;
        }
    }

    pub async fn restore(&self, record: &SeatRecord, locator: ThreadLocator) {
        let mut survey = self.survey.lock().await;
        survey.placements.threads.insert(locator.thread.clone(), locator.placement.clone());
        let seat = survey.seats.adopt(record, None);
        let (id, view) = (
            locator.thread.clone(),
            ThreadView { locator, live: None, has_subagents: false, by_hand: None },
        );
        survey.seated.insert(id, Thread::start(seat, view, record.open_turn.clone()));
        survey.scan_windows();
    }

    pub async fn windows_of(&self, thread: &str) -> Vec<Process> {
        let survey = self.survey.lock().await;
        let placement = survey.placements.threads.get(thread);
        placement.iter().flat_map(|placement| placement.windows.iter().copied()).collect()
    }

    /// Returns the seat of the thread that made a call, joining it first if necessary, as `name` if
    /// that is given.
    pub async fn seat_of_call(&self, thread: &str, name: Option<&str>) -> Result<Arc<Seat>> {
        let mut survey = self.survey.lock().await;
        if survey.seat_of(thread).is_none() {
            survey.list_threads().await;
            let main = survey.main_thread(thread).to_owned();
            if survey.seat_of(thread).is_none() && survey.placements.threads.contains_key(&main) {
                survey.join(&main, true, name).await?;
            }
        }
        let seated = survey
            .seat_of(thread)
            .ok_or_else(|| unknown_caller("Codex's daemon does not list its thread"))?;
        drop(survey);
        // Catch up first: the thread's latest inputs, and who sent them, decide how the call is
        // counted.
        seated.catch_up().await;
        Ok(seated.seat.clone())
    }
}
