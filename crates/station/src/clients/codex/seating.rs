//! Keeping a seat for each thread that has a window.

use std::sync::Arc;
use std::time::Duration;

use crewline_protocol::ops::{Join, Presence, SeatEvent, SeatRecord, to_json};
use crewline_protocol::{Error, Result};
use tokio::time::Instant;

use super::launch::Launch;
use super::survey::{Kind, Survey};
use super::thread::{Locator, Thread, View};
use crate::link::wire::{Context, Via};
use crate::seats::frame;
use crate::sys::process::Process;
use crate::util::now_ms;

/// How long windows get to load their threads again after the app-server has restarted.
const RELOAD_TIMEOUT: Duration = Duration::from_secs(15);

impl Survey {
    /// A window that shows another thread is the same seat, as it is after `/new`.
    pub fn hand_on(&mut self, replaced: Option<String>, to: &str) {
        if !self.seated.contains_key(to)
            && let Some(seated) = replaced.and_then(|replaced| self.seated.remove(&replaced))
        {
            self.seated.insert(to.to_owned(), seated);
        }
    }

    /// A turn can run on after its window has moved to a new thread, and is still that seat's.
    pub fn seat_of(&self, thread: &str) -> Option<Arc<Thread>> {
        let thread = self.main_thread(thread);
        self.seated
            .get(thread)
            .or_else(|| self.seated.values().find(|it| it.seat.has_shown(thread)))
            .cloned()
    }

    fn view(&self, thread: &str) -> Option<View> {
        let placement = self.placements.threads.get(thread)?.clone();
        let at_work = self.loaded.iter().filter(|(_, loaded)| {
            loaded.presence != Presence::Idle && matches!(loaded.kind, Kind::Subagent { .. })
        });
        Some(View {
            locator: Locator { home: self.home.clone(), thread: thread.to_owned(), placement },
            live: self.rpc().zip(self.loaded.get(thread).map(|it| it.presence)),
            by_hand: None,
            has_subagents: at_work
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
        // Its name has been removed, and it stays out until it calls a tool.
        for (id, _) in self.seated.iter().filter(|(_, it)| it.seat.ended.is_cancelled()) {
            self.declined.insert(id.clone());
        }
        self.seated.retain(|_, it| !it.seat.ended.is_cancelled());
        for (id, thread) in self.seated.clone() {
            // A thread that joined with no window, by calling a tool, stays for that turn.
            let had_window = !thread.view().locator.placement.windows.is_empty();
            let is_at_work =
                |view: &View| view.live.as_ref().is_some_and(|live| live.1 != Presence::Idle);
            match self.view(&id) {
                Some(view)
                    if !view.locator.placement.windows.is_empty()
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
            seat: SeatRecord {
                // Unique even if the thread's earlier seat has moved on and is still live.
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
            thread.leave_note(&frame::mail_is_waiting(joined.waiting)).await;
        }
        self.seated.insert(id.to_owned(), thread);
        Ok(())
    }
}
