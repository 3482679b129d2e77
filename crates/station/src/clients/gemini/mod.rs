//! Gemini CLI.
//!
//! A seat is one process. Its hooks report turns, and hand it mail while it is in one. Nothing but
//! its terminal starts a turn, so an idle window is woken by `tmux-poke`.

mod blockers;
mod doctor;
mod headless;
mod hooks;
mod install;
mod keys;
mod screen;
mod transcript;

use crewline_protocol::{ClientId, ClientProfile};

use crate::client::windows::launch::{
    Unattended, file_name, has_yolo_mode, is_innermost, may_be_script, runs_script,
};
use crate::client::windows::{ProcessRules, ProcessWindows, Reports};
use crate::client::{Client, WindowRules};
use crate::git::globs::Globs;
use crate::sys::process::{Info, Process};

pub const INSIDE_VAR: &str = "GEMINI_CLI";

pub const ID: ClientId = CLIENT.profile.id;

pub const CLIENT: Client = Client {
    setup: Some(install::SETUP),
    windows: Some(WINDOWS),
    headless: Some(headless::ADAPTER),
    transcript: Some(transcript::FORMAT),
    tested_version: Some("0.72.0"),
    undocumented: &["waking in tmux", "transcripts"],
    session_state_vars: "GEMINI_CLI GEMINI_CLI_IDE_* GEMINI_CLI_NO_RELAUNCH GEMINI_SESSION_ID",
    ..Client::new(ClientProfile {
        joins_by_itself: true,
        aliases: &["gemini-cli"],
        routes: &[hooks::ROUTE],
        ..ClientProfile::new("gemini", "Gemini CLI")
    })
};

const WINDOWS: WindowRules = WindowRules {
    screen: Some(screen::RULES),
    submit_keys: keys::submit_keys,
    read_rules: |places| {
        let mut globs = Globs::default();
        places.add_ignore_files(&mut globs, ".geminiignore").map(|()| globs)
    },
    starts_unrestricted: has_yolo_mode,
    context_vars: &[INSIDE_VAR],
    inside_var: Some(INSIDE_VAR),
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
    client: ID,
    is_attended,
    starts_unrestricted: has_yolo_mode,
    obstacle: |_| "an idle Gemini CLI can be woken only in tmux, so it is told at its next prompt",
    conversation_var: None,
    reports: Reports::ByHooks(hooks::RULES),
};

const UNATTENDED: Unattended = Unattended {
    flags: "-p --prompt --acp --experimental-acp",
    subcommands: "extension extensions gemma hook hooks mcp models skill skills",
};

fn is_client(info: &Info) -> bool {
    may_be_script(info, "gemini") && runs_script(&info.process.args(), is_script)
}

fn is_script(path: &str) -> bool {
    matches!(file_name(path), "gemini" | "gemini.js") || path.contains("/@google/gemini-cli/")
}

fn is_attended(process: Process) -> bool {
    UNATTENDED.is_window(process, is_script)
}

fn is_window(info: &Info) -> bool {
    is_innermost(info, is_client) && is_attended(info.process)
}
