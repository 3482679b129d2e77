//! Qwen Code.
//!
//! A seat is one process. Its hooks report turns, and hand it mail while it is in one. An idle window
//! is woken by typing, or through its inbox socket if the user has opted in.

mod headless;
mod hooks;
mod install;
mod settings;
mod transcript;

use crewline_protocol::{ClientId, ClientProfile};

use crate::client::screen::{FramedBox, ScreenRules};
use crate::client::windows::inbox::Inbox;
use crate::client::windows::launch::{
    Unattended, file_name, has_yolo_mode, is_innermost, may_be_script, runs_script,
};
use crate::client::windows::{ProcessRules, ProcessWindows, Reports};
use crate::client::{Client, WindowRules};
use crate::sys::process::{Info, Process};

const SESSION_VAR: &str = "QWEN_CODE_SESSION_ID";
const INSIDE_VAR: &str = "QWEN_CODE";

pub const CLIENT: Client = Client {
    setup: Some(install::SETUP),
    windows: Some(WINDOWS),
    headless: Some(headless::ADAPTER),
    transcript: Some(transcript::FORMAT),
    tested_version: Some("0.24.4"),
    undocumented: &["receipts for wakes", "transcripts", "waking in tmux"],
    session_state_vars: "QWEN_CODE QWEN_CODE_AGENT_ID QWEN_CODE_CLI QWEN_CODE_IDE_* QWEN_CODE_MESSAGING_* \
        QWEN_CODE_NO_RELAUNCH QWEN_CODE_PROJECT_DIR QWEN_CODE_PROMPT_ID QWEN_CODE_SESSION_ID",
    project_mcp_file: Some(".qwen/settings.json"),
    ..Client::new(ClientProfile {
        joins_by_itself: true,
        aliases: &["qwen-code"],
        routes: &[hooks::INBOX_ROUTE, hooks::HOOK_ROUTE],
        // If a message from its inbox gets no response from the model, as after Esc or with an expired
        // key, Qwen Code runs it again at once and without end. No message or hook can stop that.
        opt_in_routes: &[hooks::INBOX_ROUTE],
        ..ClientProfile::new("qwen", "Qwen Code")
    })
};

const WINDOWS: WindowRules = WindowRules {
    screen: Some(SCREEN),
    read_rules: settings::read_rules,
    starts_unrestricted: has_yolo_mode,
    context_vars: &[INSIDE_VAR, SESSION_VAR, hooks::INBOX.socket_var],
    session_var: Some(SESSION_VAR),
    inside_var: Some(INSIDE_VAR),
    bridge_route: Some(|results| Inbox::find(&hooks::INBOX, results)),
    needs_tmux: true,
    shows_mode: true,
    relaunches_itself: true,
    ..WindowRules::new(
        |seats| ProcessWindows::start(&PROCESS, seats),
        |_, args| runs_script(args, is_script),
        |info, _| is_client(info),
    )
};

const PROCESS: ProcessRules = ProcessRules {
    client: ClientId::new("qwen"),
    is_attended,
    starts_unrestricted: has_yolo_mode,
    obstacle: |_| "an idle Qwen Code without its inbox can be woken only in tmux",
    conversation_var: Some(SESSION_VAR),
    reports: Reports::ByHooks(hooks::RULES),
};

const UNATTENDED: Unattended = Unattended {
    flags: "-p --prompt --acp --experimental-acp",
    subcommands: "auth board channel extensions hook hooks mcp review serve sessions update",
};

const SCREEN: ScreenRules = ScreenRules {
    framed: FramedBox {
        top: Some("^─+"),
        bottom: "^─+$",
        row: "^[>* ] ",
        first_row: "^[>*]",
        has_caption: false,
        not_footer: None,
    },
    bare: None,
    side_bar_gap: None,
    has_scroll_bar: true,
    empty: "^(Type your message or @path/to/file)?\u{200b}?$",
    pasted: r"^\[PastedContent\d+chars\]$",
    busy_title: None,
    busy: "esc to cancel\\)|Enter to steer",
    rows_above: 2,
    other_mode: None,
    unrestricted: Some(r"^\* |YOLO mode"),
    dialog: r"› 1\. |Waiting for user confirmation",
    min_size: |_| (40, 12),
    enter_delay_ms: 100,
};

fn is_client(info: &Info) -> bool {
    may_be_script(info, "qwen") && runs_script(&info.process.args(), is_script)
}

fn is_script(path: &str) -> bool {
    file_name(path) == "qwen" || path.contains("qwen-code/") && file_name(path).starts_with("cli")
}

fn is_attended(process: Process) -> bool {
    UNATTENDED.is_window(process, is_script)
}

fn is_window(info: &Info) -> bool {
    is_innermost(info, is_client) && is_attended(info.process)
}
