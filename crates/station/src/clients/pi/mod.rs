//! Pi.
//!
//! A seat is one process. An extension in the window adds Crewline's tools, reports turns, and puts
//! wakes into the conversation.

mod headless;
mod install;
mod settings;
mod transcript;

use crewline_protocol::{ClientProfile, Route};

use crate::client::blockers::in_response;
use crate::client::headless::turn_log::text;
use crate::client::screen::{FramedBox, ScreenRules};
use crate::client::windows::launch::{file_name, reads_a_terminal, runs_script};
use crate::client::windows::plugin::PluginRules;
use crate::client::windows::{ProcessRules, ProcessWindows, Reports};
use crate::client::{Client, WindowRules};

const ROUTE: Route = Route::new("pi-extension");
const INSIDE_VAR: &str = "PI_CODING_AGENT";

pub const CLIENT: Client = Client {
    setup: Some(install::SETUP),
    windows: Some(WINDOWS),
    headless: Some(headless::ADAPTER),
    transcript: Some(transcript::FORMAT),
    tested_version: Some("1.11.0"),
    undocumented: &["waking in tmux"],
    session_state_vars: "PI_CODING_AGENT PI_MODEL PI_PROVIDER PI_REASONING_LEVEL PI_SESSION_*",
    project_mcp_file: Some(".pi/mcp.json"),
    ..Client::new(ClientProfile {
        joins_by_itself: true,
        aliases: &["pi-coding-agent"],
        routes: &[ROUTE],
        ..ClientProfile::new("pi", "Pi")
    })
};

const WINDOWS: WindowRules = WindowRules {
    screen: Some(SCREEN),
    starts_unrestricted: PROCESS.starts_unrestricted,
    context_vars: &[INSIDE_VAR],
    inside_var: Some(INSIDE_VAR),
    ..WindowRules::new(
        |seats| ProcessWindows::start(&PROCESS, seats),
        |name, args| name == "pi" || runs_script(args, |path| file_name(path) == "pi"),
        |info, _| info.name == "pi",
    )
};

const PROCESS: ProcessRules = ProcessRules {
    client: crewline_protocol::ClientId::new("pi"),
    // Pi overwrites its arguments with its name, so they cannot be read.
    is_attended: reads_a_terminal,
    // Pi never asks for approval. Its extension reports if the window has no tool that changes things.
    starts_unrestricted: |_| true,
    obstacle: |_| "its Crewline extension is not connected: run `crewline install pi`, and restart it",
    conversation_var: None,
    reports: Reports::ByPlugin(PluginRules {
        route: ROUTE,
        interruption: "aborted",
        blocker_in_error: |_, message| blocker_in(text(message)),
        blocker_in_retry: |_| None,
    }),
};

const SCREEN: ScreenRules = ScreenRules {
    framed: FramedBox {
        top: Some("^─"),
        bottom: "^─+$",
        row: "^",
        first_row: "^",
        has_caption: false,
        not_footer: None,
    },
    bare: None,
    side_bar_gap: None,
    has_scroll_bar: false,
    empty: "^$",
    pasted: r"^\[paste#\d+.*\]$",
    busy_title: None,
    busy: "^── [⠁-⣿] ",
    rows_above: 1,
    other_mode: None,
    unrestricted: None,
    dialog: "↑↓ navigate",
    min_size: |_| (40, 8),
    enter_delay_ms: 0,
};

/// Finds the blocker in the error of a failed request, which starts with its HTTP status.
fn blocker_in(error: &str) -> Option<crewline_protocol::ops::Blocker> {
    in_response(error.get(..3).and_then(|status| status.parse().ok()), error)
}
