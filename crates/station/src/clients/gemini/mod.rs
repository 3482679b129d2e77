//! Gemini CLI.
//!
//! A seat is one process. Its hooks report turns, and hand it mail while it is in one. Nothing but
//! its terminal starts a turn, so an idle window is woken by `tmux-poke`.

mod blockers;
mod doctor;
pub mod headless;
mod install;
mod keys;
mod screen;
mod window;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crewline_protocol::ops::{Join, SeatEvent, SeatRecord, parse_input, to_json};
use crewline_protocol::{ClientKind, Error, Result};
use serde_json::Value;

use self::window::{Hook, Locator, Window};
use super::{Facts, UNATTENDED};
use crate::install::windows::runs_a_bridge;
use crate::lock;
use crate::process::{self, Info, Process};
use crate::seat::Seat;
use crate::seats::Seats;
use crate::signs::Sign;
use crate::wire::{Context, Via};

pub const INSIDE_VAR: &str = "GEMINI_CLI";

pub const FACTS: Facts = Facts {
    is_command,
    starts_unrestricted,
    screen: screen::RULES,
    submit_keys: keys::submit_keys,
    setup: install::SETUP,
};

/// It is a script, so its process has the name of Node, or from Node 24 that of Node's first thread.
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

/// `gemini mcp list` starts every MCP server, as a window does.
fn runs_a_subcommand(args: &[String]) -> bool {
    const SUBCOMMANDS: &str = "extension extensions gemma hook hooks mcp models skill skills";
    let mut own = args.iter().skip_while(|arg| !is_script(arg)).skip(1);
    own.next().is_some_and(|first| SUBCOMMANDS.split(' ').any(|name| name == first))
}

/// It starts itself again with more memory, and the second process is the window.
fn is_window(info: &Info) -> bool {
    is_client(info)
        && is_attended(info.process)
        && !process::all().iter().any(|it| it.parent == info.process.pid && is_client(it))
}

pub struct Gemini {
    seats: Arc<Seats>,
    windows: Mutex<HashMap<Process, Arc<Window>>>,
}

impl Gemini {
    pub fn new(seats: Arc<Seats>) -> Self {
        Self { seats, windows: Mutex::default() }
    }

    fn live(&self) -> std::sync::MutexGuard<'_, HashMap<Process, Arc<Window>>> {
        let mut windows = lock(&self.windows);
        windows.retain(|_, window| !window.seat.ended.is_cancelled());
        windows
    }

    pub fn restore(&self, record: &SeatRecord) -> bool {
        let Ok(locator) = serde_json::from_str::<Locator>(&record.locator) else { return false };
        let seat = self.seats.adopt(record, Some(locator.process));
        self.live().insert(locator.process, Window::start(seat, locator, record.open_turn.clone()));
        true
    }

    pub async fn refresh(&self) {
        let windows: Vec<_> = self.live().values().cloned().collect();
        for window in windows {
            window.refresh().await;
        }
    }

    /// The window of `process`, joined now if it `asked` or joins by itself.
    async fn window(
        &self,
        process: Process,
        context: &Context,
        session: Option<&str>,
        asked: bool,
    ) -> Result<Option<Arc<Window>>> {
        if let Some(window) = self.live().get(&process) {
            return Ok(Some(window.clone()));
        }
        let attended = is_attended(process);
        if !asked && (!attended || context.stays_out) {
            return Ok(None);
        }
        let locator = Locator { process, attended };
        let seat = SeatRecord {
            key: format!("gemini:{process}"),
            client: ClientKind::Gemini,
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
            SeatEvent::Obstacle(Some(if attended { window::IDLE } else { UNATTENDED }.to_owned())),
        ];
        // One that has only run a command may lack the extension, and so its hooks.
        let reports_turns = context.via != Via::Command || runs_a_bridge(process);
        let join = Join { reports_turns, ..Join::new(seat, context.name.clone(), asked, events) };
        let admitted = self
            .seats
            .join_window(join, Some(process), attended.then_some(process), context)
            .await?;
        let Some(admitted) = admitted else { return Ok(None) };
        let window = self
            .live()
            .entry(process)
            .or_insert_with(|| Window::start(admitted.seat, locator, None))
            .clone();
        admitted.joined.into_iter().for_each(|joined| window.welcome(joined));
        window.refresh().await;
        Ok(Some(window))
    }

    pub async fn notice_bridge(&self, process: Process, context: &Context) -> Result<()> {
        self.window(process, context, None, false).await.map(drop)
    }

    pub async fn seat_of_call(&self, process: Process, context: &Context) -> Result<Arc<Seat>> {
        let window = self.window(process, context, None, true).await?;
        Ok(window.ok_or_else(|| Error::internal("a caller was kept out"))?.seat.clone())
    }

    pub async fn hook(&self, process: Process, context: &Context, input: &Value) -> Result<Value> {
        let hook: Hook = parse_input(input)?;
        self.seats.signs.note(ClientKind::Gemini, Sign::Hook);
        match self.window(process, context, Some(&hook.session_id), false).await? {
            Some(window) => window.hook(hook).await,
            None => Ok(Value::Null),
        }
    }
}
