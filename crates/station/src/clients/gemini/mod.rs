//! Gemini CLI.
//!
//! A seat is one process. Its hooks report turns, and hand it mail while it is in one. Nothing but
//! its terminal starts a turn, so an idle window is woken by `tmux-poke`.

mod blockers;
mod doctor;
mod headless;
mod install;
mod keys;
mod read_rules;
mod screen;
mod transcript;
mod window;

use std::sync::Arc;

use async_trait::async_trait;
use crewline_protocol::ops::{Join, SeatEvent, SeatRecord, parse_input, to_json};
use crewline_protocol::{ClientId, Error, Result};
use crewline_protocol::{ClientProfile, Route};
use serde_json::Value;

use self::window::{GeminiLocator, GeminiWindow, Hook};
use crate::client::{Client, WindowMap, WindowTracker};
use crate::client::{UNTRACKED, WindowRules, runs_a_bridge};
use crate::home::signs::Sign;
use crate::link::wire::{Context, Via};
use crate::seats::Seats;
use crate::seats::seat::Seat;
use crate::sys::process::{self, Info, Process};

pub const INSIDE_VAR: &str = "GEMINI_CLI";

const HOOK_ROUTE: Route = Route::new("gemini-hook");

pub const ID: ClientId = CLIENT.profile.id;

pub const CLIENT: Client = Client {
    setup: Some(install::SETUP),
    windows: Some(WINDOWS),
    headless: Some(headless::ADAPTER),
    transcript: Some(transcript::FORMAT),
    session_state_vars: "GEMINI_CLI GEMINI_CLI_IDE_* GEMINI_CLI_NO_RELAUNCH GEMINI_SESSION_ID",
    ..Client::new(ClientProfile {
        joins_by_itself: true,
        aliases: &["gemini-cli"],
        routes: &[HOOK_ROUTE],
        ..ClientProfile::new("gemini", "Gemini CLI")
    })
};

const WINDOWS: WindowRules = WindowRules {
    screen: Some(screen::RULES),
    submit_keys: keys::submit_keys,
    read_rules: read_rules::load,
    starts_unrestricted,
    context_vars: &[INSIDE_VAR],
    inside_var: Some(INSIDE_VAR),
    needs_tmux: true,
    relaunches_itself: true,
    ..WindowRules::new(Gemini::start, is_command, |info, _| is_client(info))
};

/// Whether a process is Gemini CLI. It is a script, so the process is named after Node, or from
/// Node 24 on after Node's main thread.
pub fn is_client(info: &Info) -> bool {
    let may_be =
        ["node", "MainThread", "bun", "gemini"].iter().any(|name| info.name.starts_with(name));
    may_be && is_command("", &info.process.args())
}

fn is_script(path: &str) -> bool {
    matches!(path.rsplit('/').next(), Some("gemini" | "gemini.js"))
        || path.contains("/@google/gemini-cli/")
}

fn is_command(_: &str, args: &[String]) -> bool {
    let Some((program, rest)) = args.split_first() else { return false };
    let is_node =
        ["node", "nodejs", "bun"].contains(&program.rsplit('/').next().unwrap_or_default());
    let script = rest.iter().find(|arg| !arg.starts_with('-'));
    is_script(program) || is_node && script.is_some_and(|path| is_script(path))
}

fn starts_unrestricted(args: &[String]) -> bool {
    let is_yolo_mode = |pair: &[String]| pair[0] == "--approval-mode" && pair[1] == "yolo";
    args.iter().any(|arg| ["-y", "--yolo", "--approval-mode=yolo"].contains(&arg.as_str()))
        || args.windows(2).any(is_yolo_mode)
}

fn is_attended(process: Process) -> bool {
    let is_headless = |arg: &String| {
        ["-p", "--prompt", "--acp", "--experimental-acp"]
            .contains(&arg.split('=').next().unwrap_or_default())
    };
    let is_a_terminal = |path: std::path::PathBuf| {
        path.starts_with("/dev/pts") || path.to_string_lossy().starts_with("/dev/tty")
    };
    let args = process.args();
    process.input().is_some_and(is_a_terminal)
        && !args.iter().any(is_headless)
        && !runs_a_subcommand(&args)
}

/// Whether the arguments run a subcommand. `gemini mcp list` starts every MCP server, so it could
/// be mistaken for a window.
fn runs_a_subcommand(args: &[String]) -> bool {
    const SUBCOMMANDS: &str = "extension extensions gemma hook hooks mcp models skill skills";
    let mut own = args.iter().skip_while(|arg| !is_script(arg)).skip(1);
    own.next().is_some_and(|first| SUBCOMMANDS.split(' ').any(|name| name == first))
}

/// Whether a process is a window. Gemini CLI restarts as its own child with more memory, and only
/// the child counts.
fn is_window(info: &Info) -> bool {
    is_client(info)
        && is_attended(info.process)
        && !process::all().iter().any(|it| it.parent == info.process.pid && is_client(it))
}

pub struct Gemini {
    seats: Arc<Seats>,
    windows: WindowMap<GeminiWindow>,
}

impl Gemini {
    fn start(seats: Arc<Seats>) -> Arc<dyn WindowTracker> {
        Arc::new(Self { seats, windows: WindowMap::default() })
    }

    /// Returns the window of `process`. A new window is joined if it `asked` to be, or joins
    /// automatically.
    async fn window(
        &self,
        process: Process,
        context: &Context,
        session: Option<&str>,
        asked: bool,
    ) -> Result<Option<Arc<GeminiWindow>>> {
        if let Some(window) = self.windows.get(process) {
            return Ok(Some(window));
        }
        let tracker = is_attended(process);
        if !asked && (!tracker || context.stays_out) {
            return Ok(None);
        }
        let locator = GeminiLocator { process, tracker };
        let seat = SeatRecord {
            key: format!("gemini:{process}"),
            client: ID,
            locator: to_json(locator).to_string(),
            conversation: session.map(str::to_owned),
            cwd: process
                .cwd()
                .map_or(context.cwd.clone(), |cwd| cwd.to_string_lossy().into_owned()),
            open_turn: None,
            routes: None,
        };
        let events = vec![
            SeatEvent::Unrestricted(starts_unrestricted(&process.args())),
            SeatEvent::Obstacle(Some(if tracker { window::IDLE } else { UNTRACKED }.to_owned())),
        ];
        // A window that has only run a `crewline` command may lack the extension and its hooks.
        let reports_turns = context.via != Via::Command || runs_a_bridge(process);
        let join = Join { reports_turns, ..Join::new(seat, context.name.clone(), asked, events) };
        let admitted = self
            .seats
            .join_window(join, Some(process), tracker.then_some(process), context)
            .await?;
        let Some(admitted) = admitted else { return Ok(None) };
        let window = self
            .windows
            .get_or_start(process, || GeminiWindow::start(admitted.seat, locator, None));
        admitted.joined.into_iter().for_each(|joined| window.welcome(joined));
        window.refresh().await;
        Ok(Some(window))
    }
}

#[async_trait]
impl WindowTracker for Gemini {
    async fn seat_of_call(&self, process: Process, context: &Context) -> Result<Arc<Seat>> {
        let window = self.window(process, context, None, true).await?;
        Ok(window.ok_or_else(|| Error::internal("a caller was not admitted"))?.seat.clone())
    }

    async fn notice_bridge(&self, process: Process, context: &Context) -> Result<()> {
        self.window(process, context, None, false).await.map(drop)
    }

    async fn hook(&self, process: Process, context: &Context, input: &Value) -> Result<Value> {
        let hook: Hook = parse_input(input)?;
        self.seats.signs.note(ID, Sign::Hook);
        match self.window(process, context, Some(&hook.session_id), false).await? {
            Some(window) => window.hook(hook).await,
            None => Ok(Value::Null),
        }
    }

    async fn restore(&self, record: &SeatRecord) -> bool {
        let Ok(locator) = serde_json::from_str::<GeminiLocator>(&record.locator) else {
            return false;
        };
        let seat = self.seats.adopt(record, Some(locator.process));
        let start = || GeminiWindow::start(seat, locator, record.open_turn.clone());
        self.windows.get_or_start(locator.process, start);
        true
    }

    async fn tick(&self) {
        for window in self.windows.all() {
            window.refresh().await;
        }
    }
}
