//! Keeping a seat for each thread that has a window.

use std::sync::Arc;
use std::time::Duration;

use crewline_protocol::ops::{Join, Presence, SeatEvent, SeatRecord, to_json};
use crewline_protocol::{Error, Result};
use tokio::time::Instant;

use super::launch::Launch;
use super::survey::{DaemonState, Kind};
use super::thread::{Thread, ThreadLocator, ThreadView};
use crate::link::wire::{Context, Via};
use crate::seats::frame;
use crate::sys::process::Process;
use crate::util::now_ms;

/// How long windows get to load their threads again after the app-server has restarted.
const RELOAD_TIMEOUT: Duration = Duration::from_secs(15);

impl DaemonState {
    /// Moves the seat of the `replaced` thread to the thread `to`. A window keeps its seat when it
    /// switches threads, as with `/new`.
    pub fn transfer_seat(&mut self, replaced: Option<String>, to: &str) {
        if !self.seated.contains_key(to)
            && let Some(seated) = replaced.and_then(|replaced| self.seated.remove(&replaced))
        {
            self.seated.insert(to.to_owned(), seated);
        }
    }

    /// Finds a thread's seat. This includes threads that a seat showed earlier, since a turn can
    /// continue after its window has switched threads.
    pub fn seat_of(&self, thread: &str) -> Option<Arc<Thread>> {
        let thread = self.main_thread(thread);
        self.seated
            .get(thread)
            .or_else(|| self.seated.values().find(|it| it.seat.has_shown(thread)))
            .cloned()
    }

    fn view(&self, thread: &str) -> Option<ThreadView> {
        let placement = self.placements.threads.get(thread)?.clone();
        let busy = self.loaded.iter().filter(|(_, loaded)| {
            loaded.presence != Presence::Idle && matches!(loaded.kind, Kind::Subagent { .. })
        });
        Some(ThreadView {
            locator: ThreadLocator {
                home: self.home.clone(),
                thread: thread.to_owned(),
                placement,
            },
            live: self.rpc().zip(self.loaded.get(thread).map(|it| it.presence)),
            by_hand: None,
            has_subagents: busy
                .into_iter()
                .any(|(id, _)| id != thread && self.main_thread(id) == thread),
        })
    }

    /// Makes the seats agree with the placements.
    pub async fn reconcile(&mut self) {
        let has_waited = self
            .rpc
            .as_ref()
            .is_some_and(|(rpc, at)| rpc.is_open() && at.elapsed() > RELOAD_TIMEOUT);
        for (id, placement) in self.placements.threads.clone() {
            match self.loaded.get_mut(&id) {
                Some(loaded)
                    if placement.windows.is_empty() && loaded.presence == Presence::Idle =>
                {
                    loaded.left_at.get_or_insert_with(Instant::now);
                }
                Some(loaded) => loaded.left_at = None,
                None if has_waited || placement.windows.is_empty() => self.placements.closed(&id),
                None => {}
            }
        }
        // A thread whose name was removed does not rejoin until it calls a tool.
        for (id, _) in self.seated.iter().filter(|(_, it)| it.seat.ended.is_cancelled()) {
            self.declined.insert(id.clone());
        }
        self.seated.retain(|_, it| !it.seat.ended.is_cancelled());
        for (id, thread) in self.seated.clone() {
            // A thread that joined with no window, by calling a tool, stays for that turn.
            let had_window = !thread.view().locator.placement.windows.is_empty();
            let is_busy =
                |view: &ThreadView| view.live.as_ref().is_some_and(|live| live.1 != Presence::Idle);
            match self.view(&id) {
                Some(view)
                    if !view.locator.placement.windows.is_empty()
                        || !had_window && is_busy(&view) =>
                {
                    thread.set_view(view);
                }
                view => {
                    // Catch up before ending the seat, since its last turn may have ended with an
                    // answer.
                    view.into_iter().for_each(|view| thread.set_view(view));
                    thread.catch_up().await;
                    thread.seat.end().await;
                    self.seated.retain(|_, it| !it.seat.ended.is_cancelled());
                }
            }
        }
        for (id, placement) in self.placements.threads.clone() {
            let is_new = !self.seated.contains_key(&id) && !self.declined.contains(&id);
            if is_new
                && !placement.windows.is_empty()
                && self.loaded.contains_key(&id)
                && crate::clients::codex::by_hand::seat_of(&self.seats, &id).is_none()
                && let Err(error) = self.join(&id, false, None).await
            {
                tracing::info!(%error, "a Codex window did not join");
                self.declined.insert(id);
            }
        }
    }

    pub async fn join(&mut self, id: &str, asked: bool, name: Option<&str>) -> Result<()> {
        let view =
            self.view(id).ok_or_else(|| Error::internal("a thread to be joined is unknown"))?;
        let placement = &view.locator.placement;
        // The daemon has only the variables of whichever window started it, so each window's are
        // read from the window.
        let window = placement.windows.first().copied().filter(|_| placement.windows.len() == 1);
        let vars = window.map(Process::vars).unwrap_or_default();
        let context =
            Context::new(Via::Bridge, placement.place.cwd.clone(), |name| vars.get(name).cloned());
        let is_unrestricted = |window: &Process| {
            matches!(Launch::of(&window.args()), Launch::Window { unrestricted: true, .. })
        };
        let join = Join {
            label: None,
            seat: SeatRecord {
                // The time keeps the key unique if the thread's earlier seat is live on another
                // thread.
                key: format!("codex:{id}:{:x}", now_ms()),
                client: super::ID,
                locator: to_json(&view.locator).to_string(),
                conversation: Some(id.to_owned()),
                cwd: context.cwd.clone(),
                open_turn: None,
                routes: None,
            },
            name: name.map(str::to_owned).or(context.name.clone()),
            asked,
            reports_turns: true,
            events: vec![
                SeatEvent::Unrestricted(window.iter().any(is_unrestricted)),
                SeatEvent::Obstacle(view.obstacle()),
            ],
            pane: None,
            agent: None,
        };
        let admitted = match asked || !context.stays_out {
            true => self.seats.join_window(join, None, window, &context).await?,
            false => None,
        };
        let Some(admitted) = admitted else {
            self.declined.insert(id.to_owned());
            return Ok(());
        };
        let thread = Thread::start(admitted.seat, view, None);
        if let Some(joined) = admitted.joined.filter(|joined| joined.waiting > 0) {
            thread.inject_note(&frame::mail_is_waiting(joined.waiting)).await;
        }
        self.seated.insert(id.to_owned(), thread);
        Ok(())
    }
}
