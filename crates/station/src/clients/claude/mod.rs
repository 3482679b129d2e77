//! Claude Code.
//!
//! A seat is one `claude` process, because `/clear` changes the session id and nothing else. Its
//! hooks report turns and confirm wakes, its session file gives presence, and its bridge posts to
//! its inbox socket.

mod blockers;
mod bridges;
mod doctor;
pub mod headless;
pub mod hook;
pub mod inbox;
pub mod install;
mod keys;
mod screen;
mod session_file;
mod turns;
mod window;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crewline_protocol::ops::{Join, SeatEvent, SeatRecord, to_json};
use crewline_protocol::{ClientKind, Error, Result};
use serde_json::Value;

use self::bridges::Bridges;
use self::hook::Input;
use self::window::{Locator, Window};
use super::{Facts, Patience};
use crate::channels::{self, ChannelPosts};
use crate::install::{Setup, var};
use crate::process::{Info, Process};
use crate::seat::Seat;
use crate::seats::Seats;
use crate::signs::Sign;
use crate::socket::{Connection, say};
use crate::wire::{Context, Failure, Via};
use crate::{courier, lock};

pub const SESSION_VAR: &str = "CLAUDE_CODE_SESSION_ID";
pub const INSIDE_VAR: &str = "CLAUDECODE";
const CONFIG_VAR: &str = "CLAUDE_CONFIG_DIR";
const ENTRYPOINT_VAR: &str = "CLAUDE_CODE_ENTRYPOINT";
const PROJECT_VAR: &str = "CLAUDE_PROJECT_DIR";
const TIMEOUT_VAR: &str = "MCP_TOOL_TIMEOUT";
pub const VARS: &[&str] = &[
    SESSION_VAR,
    INSIDE_VAR,
    CONFIG_VAR,
    ENTRYPOINT_VAR,
    PROJECT_VAR,
    TIMEOUT_VAR,
    inbox::SOCKET_VAR,
];

pub const FACTS: Facts = Facts {
    is_command: |name, _| is_program(name),
    starts_unrestricted,
    screen: screen::RULES,
    submit_keys: keys::submit_keys,
    setup: Setup {
        config_dir: |vars| config_dir(|name| var(vars, name)),
        with_crewline: |dir, installer, _| install::with_crewline(dir, installer),
        without_crewline: |dir, _, _| install::without_crewline(dir),
        servers: install::SERVERS,
        marker: Some(install::manifest_path),
        is_window: |info| {
            let prints = |arg: &String| arg == "-p" || arg == "--print";
            let opens_one = |args: &[String]| !args.iter().any(prints) && !runs_a_subcommand(args);
            is_program(&info.name) && opens_one(&info.process.args())
        },
        tested_version: Some(doctor::TESTED_VERSION),
        examine: doctor::examine,
    },
};

pub fn is_program(name: &str) -> bool {
    matches!(name, "claude" | "claude.exe")
}

pub fn is_client(process: &Info, context: &Context) -> bool {
    // Its native build can also run under its version number, and then only its own file says so.
    let has_session_file = || {
        let file = config_dir(|name| context.var(name))
            .and_then(|dir| session_file::read(&dir, process.process));
        // A killed window leaves its file behind, and another process can get its pid.
        file.is_some_and(|file| {
            file.started_at >= process.started_ms - 2000
                || file.proc_start.as_str().is_some_and(|start| {
                    crate::platform::processes::has_start_time(process.process, start)
                })
        })
    };
    is_program(&process.name) || context.var(INSIDE_VAR).is_some() && has_session_file()
}

pub fn config_dir<'a>(var: impl Fn(&str) -> Option<&'a str>) -> Option<PathBuf> {
    var(CONFIG_VAR).map(PathBuf::from).or_else(|| Some(PathBuf::from(var("HOME")?).join(".claude")))
}

pub fn patience(context: &Context) -> Patience {
    let timeout = context.var(TIMEOUT_VAR).and_then(|millis| millis.parse().ok());
    Patience::CLAUDE_CODE.within(timeout.map(Duration::from_millis))
}

pub struct Claude {
    seats: Arc<Seats>,
    windows: Mutex<HashMap<Process, Arc<Window>>>,
    bridges: Arc<Bridges>,
}

impl Claude {
    pub fn new(seats: Arc<Seats>) -> Self {
        Self { seats, windows: Mutex::default(), bridges: Arc::default() }
    }

    pub fn restore(&self, record: &SeatRecord) -> bool {
        let Ok(locator) = serde_json::from_str::<Locator>(&record.locator) else { return false };
        let seat = self.seats.adopt(record, Some(locator.process));
        self.open(seat, locator, record.open_turn.clone());
        true
    }

    fn open(&self, seat: Arc<Seat>, locator: Locator, open_turn: Option<String>) -> Arc<Window> {
        let mut windows = lock(&self.windows);
        windows.retain(|_, window| !window.seat.ended.is_cancelled());
        let window = windows.entry(locator.process).or_insert_with(|| {
            let window =
                Arc::new(Window::new(seat.clone(), locator, self.bridges.clone(), open_turn));
            seat.wake_through(window.clone());
            window
        });
        window.clone()
    }

    pub async fn refresh(&self) {
        let windows: Vec<_> = {
            let mut windows = lock(&self.windows);
            windows.retain(|_, window| !window.seat.ended.is_cancelled());
            windows.values().cloned().collect()
        };
        for window in windows {
            window.refresh().await;
        }
    }

    fn known(&self, process: Process) -> Option<Arc<Window>> {
        lock(&self.windows).get(&process).filter(|it| !it.seat.ended.is_cancelled()).cloned()
    }

    pub async fn seat_of_call(&self, process: Process, context: &Context) -> Result<Arc<Seat>> {
        let window = self.window(process, context, None, true).await?;
        let window = window.ok_or_else(|| Error::internal("a caller was kept out"))?;
        if context.via == Via::Bridge {
            window.expect_hooks();
        }
        Ok(window.seat.clone())
    }

    /// The window of `process`, joined now if it `asked` or joins by itself.
    async fn window(
        &self,
        process: Process,
        context: &Context,
        session: Option<&str>,
        asked: bool,
    ) -> Result<Option<Arc<Window>>> {
        if let Some(window) = self.known(process) {
            return Ok(Some(window));
        }
        // `claude -p` and the SDKs call themselves `sdk-…`.
        let attended = !context.var(ENTRYPOINT_VAR).is_some_and(|entry| entry.starts_with("sdk"))
            && !runs_a_subcommand(&process.args());
        if !asked && (!attended || context.stays_out) {
            return Ok(None);
        }
        let locator =
            Locator { process, attended, config_dir: config_dir(|name| context.var(name)) };
        // A bridge's own variable goes stale at `/clear`, so it is the last resort.
        let conversation = (session.map(str::to_owned))
            .or_else(|| locator.session_file().map(|file| file.session_id))
            .or_else(|| context.var(SESSION_VAR).map(str::to_owned));
        let seat = SeatRecord {
            key: format!("claude:{process}"),
            client: ClientKind::ClaudeCode,
            locator: to_json(&locator).to_string(),
            conversation,
            cwd: context.var(PROJECT_VAR).unwrap_or(&context.cwd).to_owned(),
            open_turn: None,
            routes: None,
        };
        let events = vec![
            SeatEvent::Unrestricted(starts_unrestricted(&process.args())),
            SeatEvent::Obstacle(locator.obstacle(&self.bridges)),
        ];
        let join = Join::new(seat, context.name.clone(), asked, events);
        let seen = attended.then_some(process);
        let Some(admitted) = self.seats.join_window(join, Some(process), seen, context).await?
        else {
            return Ok(None);
        };
        let window = self.open(admitted.seat, locator, None);
        admitted.joined.into_iter().for_each(|joined| window.welcome(joined));
        window.refresh().await;
        Ok(Some(window))
    }

    pub async fn hook(&self, process: Process, context: &Context, input: &Value) -> Result<Value> {
        let input: Input = crewline_protocol::ops::parse_input(input)?;
        self.seats.signs.note(ClientKind::ClaudeCode, Sign::Hook);
        if input.agent_id.is_some() {
            // A subagent's turns are not the seat's.
            return Ok(Value::Null);
        }
        match self.window(process, context, Some(&input.session_id), false).await {
            Ok(Some(window)) => window.hook(input).await,
            Ok(None) => Ok(Value::Null),
            Err(error) if input.hook_event_name == hook::SESSION_START => Ok(hook::tell_person(
                Value::Null,
                &format!("Crewline: {}. {}", error.message, error.hint),
            )),
            Err(error) => Err(error),
        }
    }

    /// Posts wakes through a bridge until it goes.
    pub async fn attach(
        &self,
        process: Process,
        context: &Context,
        connection: &mut Connection,
        channel: Option<ChannelPosts>,
    ) -> Result<()> {
        let bridge = self.bridges.add(process, context.var(inbox::SOCKET_VAR).is_some());
        match self.window(process, context, None, false).await {
            Ok(Some(window)) => {
                channels::bind_own(&window.seat, context).await;
                window.refresh().await;
            }
            Ok(None) => {}
            Err(error) => tracing::info!(%error, "a Claude Code window did not join"),
        }
        say(connection, serde_json::json!({ "is_woken": true }), false).await;
        let later_failure = |wake, failure: Failure| {
            if let Some(window) = self.known(process) {
                // Typing is no way round a client's own limit.
                window.seat.routes().unconfirmed.take_if(|_| failure.is_too_soon);
                tokio::spawn(async move {
                    window.seat.tell(vec![courier::failed(wake, failure)]).await
                });
            }
        };
        bridge.serve(connection, channel, later_failure).await
    }
}

/// `claude mcp list` starts every MCP server, as a window does.
fn runs_a_subcommand(args: &[String]) -> bool {
    args.get(1).is_some_and(|first| ["doctor", "mcp", "plugin", "plugins"].contains(&&**first))
}

/// What the launch flags say. Hooks give the true mode from the first prompt on.
fn starts_unrestricted(args: &[String]) -> bool {
    args.iter().any(|arg| {
        arg == "--dangerously-skip-permissions"
            || arg.trim_start_matches("--permission-mode=") == hook::BYPASS_MODE
    })
}
