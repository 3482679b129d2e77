//! Claude Code.
//!
//! A seat is one `claude` process, because `/clear` changes the session id and nothing else. Its
//! hooks report turns and confirm wakes, its session file gives presence, and its bridge posts to
//! its inbox socket.

mod blockers;
mod doctor;
mod headless;
pub mod hook;
pub mod install;
mod keys;
mod read_rules;
mod screen;
mod session_file;
mod transcript;
mod turns;
mod window;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use crewline_protocol::ops::{Join, SeatEvent, SeatRecord, to_json};
use crewline_protocol::{ClientId, Error, Result};
use crewline_protocol::{ClientProfile, Route};
use serde_json::Value;

use self::hook::Input;
use self::window::{ClaudeLocator, ClaudeWindow};
use crate::client::setup::Setup;
use crate::client::windows::bridges::Bridges;
use crate::client::windows::inbox::{Inbox, InboxDialect};
use crate::client::{Client, WindowMap, WindowTracker};
use crate::client::{ToolLimits, WindowRules};
use crate::home::signs::Sign;
use crate::link::wire::{Connection, Context, Via};
use crate::seats::Seats;
use crate::seats::channels::{self, ChannelPosts};
use crate::seats::seat::Seat;
use crate::sys::process::{Info, Process, var};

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
    INBOX.socket_var,
];

const INBOX: InboxDialect = InboxDialect {
    title: "Claude Code",
    socket_var: "CLAUDE_CODE_MESSAGING_SOCKET",
    token_var: "CLAUDE_CODE_MESSAGING_TOKEN",
    common_fields: &[],
    id_field: "msg_id",
    address_prefix: "uds:",
    sender_field: None,
};

const INBOX_ROUTE: Route = Route::new("claude-inbox");

/// The limits on a tool call. After two minutes Claude Code moves a call to the background, and its
/// result arrives as an event.
const TOOL_LIMITS: ToolLimits =
    ToolLimits { max_wait: Duration::from_secs(110), ..ToolLimits::DEFAULT };

pub const ID: ClientId = CLIENT.profile.id;

pub const CLIENT: Client = Client {
    setup: Some(SETUP),
    windows: Some(WINDOWS),
    headless: Some(headless::ADAPTER),
    transcript: Some(transcript::FORMAT),
    tested_version: Some(doctor::TESTED_VERSION),
    undocumented: &["waking by its inbox", "its state between hooks", "transcripts"],
    login_files: &[".claude.json"],
    session_state_vars: "CLAUDECODE CLAUDE_CODE_CHILD_SESSION CLAUDE_CODE_ENTRYPOINT \
        CLAUDE_CODE_EXECPATH CLAUDE_CODE_MESSAGING_* CLAUDE_CODE_SESSION_* CLAUDE_CODE_SSE_PORT \
        CLAUDE_ENV_FILE CLAUDE_PID CLAUDE_PLUGIN_* CLAUDE_PROJECT_DIR",
    ..Client::new(ClientProfile {
        joins_by_itself: true,
        label: "claude",
        routes: &[INBOX_ROUTE],
        // HTTP keeps the default limits, since Claude Code gives up on headers that take 60 s.
        needs_mcp_session: true,
        ..ClientProfile::new("claude-code", "Claude Code")
    })
};

const WINDOWS: WindowRules = WindowRules {
    screen: Some(screen::RULES),
    submit_keys: keys::submit_keys,
    read_rules: read_rules::load,
    starts_unrestricted,
    context_vars: VARS,
    session_var: Some(SESSION_VAR),
    inside_var: Some(INSIDE_VAR),
    answer_hook_locally: hook::answer_locally,
    bridge_route: Some(|results| Inbox::find(&INBOX, results)),
    ..WindowRules::new(Claude::start, |name, _| is_program(name), is_client)
};

const SETUP: Setup = Setup {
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
    examine: doctor::examine,
};

pub fn is_program(name: &str) -> bool {
    matches!(name, "claude" | "claude.exe")
}

pub fn is_client(process: &Info, context: &Context) -> bool {
    // The native build can run with its version number as its name. Only the session file
    // identifies it then.
    let has_session_file = || {
        let file = config_dir(|name| context.var(name))
            .and_then(|dir| session_file::read(&dir, process.process));
        // A killed window leaves its file behind, and another process can get its pid.
        file.is_some_and(|file| {
            file.started_at >= process.started_ms - 2000
                || file
                    .proc_start
                    .as_str()
                    .is_some_and(|start| process.process.has_start_time(start))
        })
    };
    is_program(&process.name) || context.var(INSIDE_VAR).is_some() && has_session_file()
}

pub fn config_dir<'a>(var: impl Fn(&str) -> Option<&'a str>) -> Option<PathBuf> {
    var(CONFIG_VAR).map(PathBuf::from).or_else(|| Some(PathBuf::from(var("HOME")?).join(".claude")))
}

pub struct Claude {
    seats: Arc<Seats>,
    windows: WindowMap<ClaudeWindow>,
    bridges: Arc<Bridges>,
}

impl Claude {
    fn start(seats: Arc<Seats>) -> Arc<dyn WindowTracker> {
        Arc::new(Self { seats, windows: WindowMap::default(), bridges: Arc::default() })
    }

    fn open(
        &self,
        seat: Arc<Seat>,
        locator: ClaudeLocator,
        open_turn: Option<String>,
    ) -> Arc<ClaudeWindow> {
        self.windows.get_or_start(locator.process, || {
            let window =
                Arc::new(ClaudeWindow::new(seat.clone(), locator, self.bridges.clone(), open_turn));
            seat.set_carrier(window.clone());
            window
        })
    }

    /// Returns the window of `process`. A new window is joined if it `asked` to be, or joins
    /// automatically.
    async fn window(
        &self,
        process: Process,
        context: &Context,
        session: Option<&str>,
        asked: bool,
    ) -> Result<Option<Arc<ClaudeWindow>>> {
        if let Some(window) = self.windows.get(process) {
            return Ok(Some(window));
        }
        // `claude -p` and the SDKs have an entry point that starts with `sdk`.
        let tracker = !context.var(ENTRYPOINT_VAR).is_some_and(|entry| entry.starts_with("sdk"))
            && !runs_a_subcommand(&process.args());
        if !asked && (!tracker || context.stays_out) {
            return Ok(None);
        }
        let locator =
            ClaudeLocator { process, tracker, config_dir: config_dir(|name| context.var(name)) };
        // A bridge's own variable goes stale at `/clear`, so it is the last resort.
        let conversation = (session.map(str::to_owned))
            .or_else(|| locator.session_file().map(|file| file.session_id))
            .or_else(|| context.var(SESSION_VAR).map(str::to_owned));
        let seat = SeatRecord {
            key: format!("claude:{process}"),
            client: ID,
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
        let seen = tracker.then_some(process);
        let Some(admitted) = self.seats.join_window(join, Some(process), seen, context).await?
        else {
            return Ok(None);
        };
        let window = self.open(admitted.seat, locator, None);
        admitted.joined.into_iter().for_each(|joined| window.welcome(joined));
        window.refresh().await;
        Ok(Some(window))
    }
}

#[async_trait]
impl WindowTracker for Claude {
    async fn seat_of_call(&self, process: Process, context: &Context) -> Result<Arc<Seat>> {
        let window = self.window(process, context, None, true).await?;
        let window = window.ok_or_else(|| Error::internal("a caller was not admitted"))?;
        if context.via == Via::Bridge {
            window.expect_hooks();
        }
        Ok(window.seat.clone())
    }

    async fn serve_bridge(
        &self,
        process: Process,
        context: &Context,
        connection: &mut Connection,
        channel: Option<ChannelPosts>,
    ) -> Result<()> {
        let bridge = self.bridges.add(process, context.var(INBOX.socket_var).is_some());
        match self.window(process, context, None, false).await {
            Ok(Some(window)) => {
                channels::bind_own(&window.seat, context).await;
                window.refresh().await;
            }
            Ok(None) => {}
            Err(error) => tracing::info!(%error, "a Claude Code window did not join"),
        }
        bridge.serve(connection, channel, || Some(self.windows.get(process)?.seat.clone())).await
    }

    async fn hook(&self, process: Process, context: &Context, input: &Value) -> Result<Value> {
        let input: Input = crewline_protocol::ops::parse_input(input)?;
        self.seats.signs.note(ID, Sign::Hook);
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

    async fn restore(&self, record: &SeatRecord) -> bool {
        let Ok(locator) = serde_json::from_str::<ClaudeLocator>(&record.locator) else {
            return false;
        };
        let seat = self.seats.adopt(record, Some(locator.process));
        self.open(seat, locator, record.open_turn.clone());
        true
    }

    fn tool_limits(&self, _: Process, context: &Context) -> ToolLimits {
        let timeout = context.var(TIMEOUT_VAR).and_then(|millis| millis.parse().ok());
        TOOL_LIMITS.within(timeout.map(Duration::from_millis))
    }

    async fn tick(&self) {
        self.refresh().await;
    }

    async fn refresh(&self) {
        for window in self.windows.all() {
            window.refresh().await;
        }
    }
}

/// Whether the arguments run a subcommand. `claude mcp list` starts every MCP server, so it could
/// be mistaken for a window.
fn runs_a_subcommand(args: &[String]) -> bool {
    args.get(1).is_some_and(|first| ["doctor", "mcp", "plugin", "plugins"].contains(&&**first))
}

/// Whether the launch flags turn approvals off. Hooks report the actual mode from the first prompt
/// on.
fn starts_unrestricted(args: &[String]) -> bool {
    args.iter().any(|arg| {
        arg == "--dangerously-skip-permissions"
            || arg.trim_start_matches("--permission-mode=") == hook::BYPASS_MODE
    })
}
