//! Codex windows that are off the shared daemon (`-p`, `-c`, `--no-daemon`).
//!
//! A seat is one such process. It has no socket, so its open files say which threads it holds,
//! their rollouts give turns and presence, and it is woken through Codex's queue on disk.

mod permissions;
mod queue;
mod rollout;
mod threads;
mod window;

use std::sync::Arc;

use crewline_protocol::ops::{Join, SeatEvent, SeatRecord, to_json};
use crewline_protocol::{Code, Error, Result};

use self::threads::Threads;
use self::window::{CodexWindow, StandaloneLocator};
use crate::client::WindowMap;
use crate::link::wire::Context;
use crate::seats::Seats;
use crate::seats::seat::Seat;
use crate::sys::process::Process;

pub struct StandaloneWindows {
    seats: Arc<Seats>,
    windows: WindowMap<CodexWindow>,
}

impl StandaloneWindows {
    pub fn new(seats: Arc<Seats>) -> Self {
        Self { seats, windows: WindowMap::default() }
    }

    pub fn all(&self) -> Vec<Arc<CodexWindow>> {
        self.windows.all()
    }

    pub fn restore(&self, record: &SeatRecord) -> bool {
        let Ok(locator) = serde_json::from_str::<StandaloneLocator>(&record.locator) else {
            return false;
        };
        let threads = Threads::new(locator.window, locator.told.clone());
        self.open(self.seats.adopt(record, Some(locator.window)), locator, threads);
        true
    }

    fn open(
        &self,
        seat: Arc<Seat>,
        locator: StandaloneLocator,
        threads: Threads,
    ) -> Arc<CodexWindow> {
        self.windows.get_or_start(locator.window, || CodexWindow::start(seat, locator, threads))
    }

    /// Returns the window of `process`. A new window is joined if it `asked` to be, or joins
    /// automatically.
    pub async fn join(
        &self,
        process: Process,
        context: &Context,
        asked: bool,
    ) -> Result<Option<Arc<CodexWindow>>> {
        if let Some(window) = self.windows.get(process) {
            return Ok(Some(window));
        }
        let mut threads = Threads::new(process, None);
        threads.poll().await;
        let locator = StandaloneLocator::new(process);
        let join = Join {
            label: None,
            seat: SeatRecord {
                key: format!("codex:{process}"),
                client: super::ID,
                locator: to_json(&locator).to_string(),
                conversation: threads.shown().map(|thread| thread.id.clone()),
                cwd: context.cwd.clone(),
                open_turn: None,
                routes: None,
            },
            name: context.name.clone(),
            asked,
            reports_turns: true,
            events: vec![SeatEvent::Unrestricted(threads.is_unrestricted())],
            pane: None,
            agent: None,
        };
        let admitted = self.seats.join_window(join, Some(process), Some(process), context).await?;
        Ok(admitted.map(|it| self.open(it.seat, locator, threads)))
    }

    pub async fn seat_of_call(&self, process: Process, context: &Context) -> Result<Arc<Seat>> {
        let window = self.join(process, context, true).await?;
        let window = window.ok_or_else(|| Error::internal("a caller was not admitted"))?;
        // Catch up first: the window's latest inputs, and who sent them, decide how the call is
        // counted.
        window.refresh().await;
        match window.blocked_reason() {
            Some(why) => {
                Err(Error::new(Code::Forbidden, why).hint("Tell your user, and end your turn."))
            }
            None => Ok(window.seat.clone()),
        }
    }
}
