//! opencode.
//!
//! A seat is one process. A plugin in its window says which session that shows and what happens
//! there, and puts wakes into it. Without the plugin, a window in tmux is typed at.

mod blockers;
mod doctor;
pub mod headless;
mod install;
mod keys;
mod launch;
mod screen;
mod window;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use crewline_protocol::ops::{Join, SeatEvent, SeatRecord, to_json};
use crewline_protocol::{ClientKind, Error, Result};

use self::launch::starts_unrestricted;
use self::window::Window;
use super::{Facts, UNATTENDED};
use crate::caller::{self, Peer};
use crate::lock;
use crate::process::{self, Process};
use crate::seat::Seat;
use crate::seats::Seats;
use crate::socket::Connection;
use crate::wire::{Context, Via};

pub const PID_VAR: &str = "OPENCODE_PID";

pub const FACTS: Facts = Facts {
    is_command: |name, _| is_program(name),
    starts_unrestricted,
    screen: screen::RULES,
    submit_keys: keys::submit_keys,
    setup: install::SETUP,
};

pub fn is_program(name: &str) -> bool {
    matches!(name, "opencode" | ".opencode" | "opencode.exe")
}

fn is_attended(process: Process) -> bool {
    launch::opens_a_window(&process.args())
}

pub struct Opencode {
    seats: Arc<Seats>,
    windows: Mutex<HashMap<Process, Arc<Window>>>,
}

impl Opencode {
    pub fn new(seats: Arc<Seats>) -> Self {
        Self { seats, windows: Mutex::default() }
    }

    fn live(&self) -> MutexGuard<'_, HashMap<Process, Arc<Window>>> {
        let mut windows = lock(&self.windows);
        windows.retain(|_, window| !window.seat.ended.is_cancelled());
        windows
    }

    pub fn restore(&self, record: &SeatRecord) -> bool {
        let Ok(process) = serde_json::from_str(&record.locator) else { return false };
        self.live().insert(process, Window::start(self.seats.adopt(record, Some(process))));
        true
    }

    pub fn seat_with_pid(&self, pid: u32) -> Option<Arc<Seat>> {
        self.live()
            .iter()
            .find(|(process, _)| process.pid == pid)
            .map(|(_, window)| window.seat.clone())
    }

    /// The window of `process`, joined now if it `asked` or joins by itself.
    async fn window(
        &self,
        process: Process,
        context: &Context,
        asked: bool,
    ) -> Result<Option<Arc<Window>>> {
        if let Some(window) = self.live().get(&process) {
            return Ok(Some(window.clone()));
        }
        let attended = is_attended(process);
        if !asked && (!attended || context.stays_out) {
            return Ok(None);
        }
        let seat = SeatRecord {
            key: format!("opencode:{process}"),
            client: ClientKind::Opencode,
            locator: to_json(process).to_string(),
            conversation: None,
            cwd: context.cwd.clone(),
            open_turn: None,
            routes: None,
        };
        let events = vec![
            SeatEvent::Unrestricted(starts_unrestricted(&process.args())),
            SeatEvent::Obstacle(Some(
                if attended { launch::why_no_plugin(&process.args()) } else { UNATTENDED }
                    .to_owned(),
            )),
        ];
        let join =
            Join { reports_turns: false, ..Join::new(seat, context.name.clone(), asked, events) };
        let admitted = self
            .seats
            .join_window(join, Some(process), attended.then_some(process), context)
            .await?;
        Ok(admitted
            .map(|it| self.live().entry(process).or_insert_with(|| Window::start(it.seat)).clone()))
    }

    pub async fn notice_bridge(&self, process: Process, context: &Context) -> Result<()> {
        self.window(process, context, false).await.map(drop)
    }

    pub async fn seat_of_call(&self, process: Process, context: &Context) -> Result<Arc<Seat>> {
        let window = self.window(process, context, true).await?;
        Ok(window.ok_or_else(|| Error::internal("a caller was kept out"))?.seat.clone())
    }

    /// Serves a window's plugin until it goes. One that has not joined is hung up on, and calls again.
    pub async fn serve(&self, peer: &Peer, connection: &mut Connection) -> Result<()> {
        let own = peer.pid.and_then(process::info).filter(|info| is_program(&info.name));
        let process =
            own.ok_or_else(|| caller::unknown("a plugin called that is not in opencode"))?.process;
        let vars = process.vars();
        let context = Context::new(Via::Hook, peer.context.cwd.clone().into(), |name| {
            vars.get(name).cloned()
        });
        match self.window(process, &context, false).await? {
            Some(window) => window.serve(connection).await,
            None => Ok(()),
        }
    }
}
