//! opencode.
//!
//! A seat is one process. A plugin in the window reports which session is shown and what happens
//! there, and puts wakes into that session. Without the plugin, a window in tmux is woken by
//! typing.

mod blockers;
mod doctor;
mod headless;
mod install;
mod keys;
mod launch;
mod read_rules;
mod screen;
mod transcript;
mod window;

use std::sync::Arc;

use async_trait::async_trait;
use crewline_protocol::ops::{Join, SeatEvent, SeatRecord, to_json};
use crewline_protocol::{ClientId, Error, Result};
use crewline_protocol::{ClientProfile, Route};

use self::launch::starts_unrestricted;
use self::window::OpencodeWindow;
use crate::client::{Client, WindowMap, WindowTracker};
use crate::client::{UNTRACKED, WindowRules};
use crate::link::wire::{Connection, Context, Via};
use crate::seats::Seats;
use crate::seats::seat::Seat;
use crate::sys::process::Process;

pub const PID_VAR: &str = "OPENCODE_PID";

const PLUGIN_ROUTE: Route = Route::new("opencode-plugin");

pub const ID: ClientId = CLIENT.profile.id;

pub const CLIENT: Client = Client {
    setup: Some(install::SETUP),
    windows: Some(WINDOWS),
    headless: Some(headless::ADAPTER),
    transcript: Some(transcript::FORMAT),
    login_files: &[".local/share/opencode"],
    session_state_vars: "OPENCODE OPENCODE_CLIENT OPENCODE_PID OPENCODE_SERVER_*",
    ..Client::new(ClientProfile {
        joins_by_itself: true,
        aliases: &["open-code"],
        routes: &[PLUGIN_ROUTE],
        ..ClientProfile::new("opencode", "opencode")
    })
};

const WINDOWS: WindowRules = WindowRules {
    screen: Some(screen::RULES),
    submit_keys: keys::submit_keys,
    read_rules: read_rules::load,
    starts_unrestricted,
    context_vars: &[PID_VAR],
    session_var: Some(PID_VAR),
    ..WindowRules::new(
        Opencode::start,
        |name, _| is_program(name),
        |info, _| is_program(&info.name),
    )
};

pub fn is_program(name: &str) -> bool {
    matches!(name, "opencode" | ".opencode" | "opencode.exe")
}

fn is_attended(process: Process) -> bool {
    launch::opens_a_window(&process.args())
}

pub struct Opencode {
    seats: Arc<Seats>,
    windows: WindowMap<OpencodeWindow>,
}

impl Opencode {
    fn start(seats: Arc<Seats>) -> Arc<dyn WindowTracker> {
        Arc::new(Self { seats, windows: WindowMap::default() })
    }

    /// Returns the window of `process`. A new window is joined if it `asked` to be, or joins
    /// automatically.
    async fn window(
        &self,
        process: Process,
        context: &Context,
        asked: bool,
    ) -> Result<Option<Arc<OpencodeWindow>>> {
        if let Some(window) = self.windows.get(process) {
            return Ok(Some(window));
        }
        let tracker = is_attended(process);
        if !asked && (!tracker || context.stays_out) {
            return Ok(None);
        }
        let seat = SeatRecord {
            key: format!("opencode:{process}"),
            client: ID,
            locator: to_json(process).to_string(),
            conversation: None,
            cwd: context.cwd.clone(),
            open_turn: None,
            routes: None,
        };
        let events = vec![
            SeatEvent::Unrestricted(starts_unrestricted(&process.args())),
            SeatEvent::Obstacle(Some(
                if tracker { launch::why_no_plugin(&process.args()) } else { UNTRACKED }.to_owned(),
            )),
        ];
        let join =
            Join { reports_turns: false, ..Join::new(seat, context.name.clone(), asked, events) };
        let admitted = self
            .seats
            .join_window(join, Some(process), tracker.then_some(process), context)
            .await?;
        Ok(admitted.map(|it| self.windows.get_or_start(process, || OpencodeWindow::start(it.seat))))
    }
}

#[async_trait]
impl WindowTracker for Opencode {
    async fn seat_of_call(&self, process: Process, context: &Context) -> Result<Arc<Seat>> {
        let window = self.window(process, context, true).await?;
        Ok(window.ok_or_else(|| Error::internal("a caller was not admitted"))?.seat.clone())
    }

    async fn notice_bridge(&self, process: Process, context: &Context) -> Result<()> {
        self.window(process, context, false).await.map(drop)
    }

    async fn restore(&self, record: &SeatRecord) -> bool {
        let Ok(process) = serde_json::from_str(&record.locator) else { return false };
        self.windows.get_or_start(process, || {
            OpencodeWindow::start(self.seats.adopt(record, Some(process)))
        });
        true
    }

    /// Serves a window's plugin. If the window has not joined, the plugin is disconnected, and
    /// reconnects later.
    async fn serve_plugin(
        &self,
        process: Process,
        context: &Context,
        connection: &mut Connection,
    ) -> Result<()> {
        let vars = process.vars();
        let context =
            Context::new(Via::Hook, context.cwd.clone().into(), |name| vars.get(name).cloned());
        match self.window(process, &context, false).await? {
            Some(window) => window.serve(connection).await,
            None => Ok(()),
        }
    }

    fn seat_of_session(&self, pid: &str) -> Option<Arc<Seat>> {
        Some(self.windows.with_pid(pid.parse().ok()?)?.seat.clone())
    }
}
