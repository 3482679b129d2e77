//! GitHub Copilot CLI.
//!
//! A seat is one process. Its transcript reports its turns, and its hooks hand it mail while it is in
//! one. An idle window is woken by an extension if the user has turned Copilot's experimental mode on,
//! and otherwise by `tmux-poke`.

mod headless;
mod hooks;
mod install;
mod transcript;

use crewline_protocol::{ClientId, ClientProfile};

use crate::client::screen::{FramedBox, ScreenRules};
use crate::client::windows::launch::{Unattended, file_name, may_be_script, runs_script};
use crate::client::windows::{ProcessRules, ProcessWindows, Reports};
use crate::client::{Client, WindowRules};
use crate::sys::process::{Info, Process};

const SESSION_VAR: &str = "COPILOT_AGENT_SESSION_ID";

pub const CLIENT: Client = Client {
    setup: Some(install::SETUP),
    windows: Some(WINDOWS),
    headless: Some(headless::ADAPTER),
    transcript: Some(transcript::FORMAT),
    tested_version: Some("1.0.102"),
    undocumented: &["following its turns", "transcripts", "waking in tmux"],
    session_state_vars: "COPILOT_AGENT_SESSION_ID COPILOT_CLI COPILOT_CLI_BINARY_VERSION COPILOT_CLI_DIST_DIR \
        COPILOT_CLI_RESOLVED_DIST_DIR COPILOT_LOADER_PID",
    project_mcp_file: Some(".mcp.json"),
    ..Client::new(ClientProfile {
        joins_by_itself: true,
        aliases: &["copilot-cli", "github-copilot"],
        routes: &[hooks::EXTENSION_ROUTE, hooks::HOOK_ROUTE],
        ..ClientProfile::new("copilot", "Copilot CLI")
    })
};

const WINDOWS: WindowRules = WindowRules {
    screen: Some(SCREEN),
    starts_unrestricted,
    context_vars: &[SESSION_VAR],
    session_var: Some(SESSION_VAR),
    needs_tmux: true,
    shows_mode: true,
    ..WindowRules::new(
        |seats| ProcessWindows::start(&PROCESS, seats),
        |_, args| runs_script(args, is_program),
        |info, _| is_client(info),
    )
};

const PROCESS: ProcessRules = ProcessRules {
    client: ClientId::new("copilot"),
    is_attended,
    starts_unrestricted,
    obstacle: |_| "an idle Copilot CLI can be woken only in tmux, or after `/experimental on`",
    conversation_var: Some(SESSION_VAR),
    reports: Reports::ByHooks(hooks::RULES),
};

const UNATTENDED: Unattended = Unattended {
    flags: "-p --prompt --acp --server --headless",
    subcommands: "app completion config help init instruction login lsp mcp memories plugin sandbox sessions skill update version workflow",
};

const SCREEN: ScreenRules = ScreenRules {
    framed: FramedBox {
        top: Some("^─+$"),
        bottom: "^─+$",
        row: "^[❯ ] ",
        first_row: "^❯",
        has_caption: false,
        not_footer: None,
    },
    bare: None,
    side_bar_gap: None,
    has_scroll_bar: true,
    empty: "^$",
    pasted: r"^\[(Paste#\d+|Savedpastedcontent).*\]$",
    busy_title: None,
    busy: r"^ [◎◉●○] |\besc (esc|cancel|interrupt|to cancel)",
    rows_above: 0,
    other_mode: Some("esc exit shell mode"),
    unrestricted: Some(" · Allow All"),
    dialog: r"^│ ❯ \d+\. |enter to select",
    min_size: |_| (60, 12),
    enter_delay_ms: 100,
};

fn is_program(path: &str) -> bool {
    file_name(path) == "copilot"
}

/// Whether a process is Copilot itself. Its npm launcher is a script, and it runs each extension as
/// another copy of its own binary.
fn is_client(info: &Info) -> bool {
    let is_own = |args: Vec<String>| {
        args.first().is_some_and(|it| is_program(it))
            && !args.get(1).is_some_and(|it| it.ends_with(".mjs"))
    };
    may_be_script(info, "copilot") && is_own(info.process.args())
}

fn is_attended(process: Process) -> bool {
    UNATTENDED.is_window(process, is_program)
}

fn starts_unrestricted(args: &[String]) -> bool {
    args.iter().any(|arg| ["--allow-all", "--allow-all-tools", "--yolo"].contains(&arg.as_str()))
}
