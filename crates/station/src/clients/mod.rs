//! A module for each client, with all that is particular to it.

pub mod claude;
pub mod codex;
pub mod cursor;
pub mod gemini;
pub mod hermes;
pub mod openclaw;
pub mod opencode;
pub mod plain;
pub mod vscode;
pub mod windsurf;
pub mod zcode;

use std::path::Path;

use crewline_protocol::ClientKind;
pub use crewline_protocol::mcp::Patience;

use crate::headless::RUN_VAR;
use crate::install::Setup;
use crate::panes::{ScreenRules, SubmitKeys};
use crate::wire::Context;

pub const UNATTENDED: &str = "it is an unattended run, and reads mail when it calls get_inbox";

/// What the parts that serve every client need to know of one.
pub struct Facts {
    /// Whether a program's name and arguments are this client's.
    pub is_command: fn(&str, &[String]) -> bool,
    /// Whether its arguments turn approvals off.
    pub starts_unrestricted: fn(&[String]) -> bool,
    pub screen: ScreenRules,
    /// The keys that submit a prompt, if the user has rebound them in this config folder.
    pub submit_keys: fn(&Path) -> Option<SubmitKeys>,
    pub setup: Setup,
}

pub fn facts(client: ClientKind) -> Option<&'static Facts> {
    match client {
        ClientKind::ClaudeCode => Some(&claude::FACTS),
        ClientKind::Codex => Some(&codex::FACTS),
        ClientKind::Gemini => Some(&gemini::FACTS),
        ClientKind::Opencode => Some(&opencode::FACTS),
        _ => None,
    }
}

pub fn of_command(name: &str, args: &[String]) -> Option<ClientKind> {
    ClientKind::ALL
        .iter()
        .copied()
        .find(|it| facts(*it).is_some_and(|it| (it.is_command)(name, args)))
}

pub fn screen_rules(client: ClientKind) -> Option<&'static ScreenRules> {
    facts(client).map(|facts| &facts.screen)
}

pub fn starts_unrestricted(client: ClientKind, args: &[String]) -> bool {
    let is_usual_flag = |arg: &String| arg.starts_with("--dangerously-") || arg == "--yolo";
    facts(client)
        .map_or_else(|| args.iter().any(is_usual_flag), |it| (it.starts_unrestricted)(args))
}

/// The variables that a caller passes on to the daemon.
pub fn vars() -> impl Iterator<Item = &'static str> {
    let of_clients = [claude::VARS, codex::VARS, &[gemini::INSIDE_VAR, opencode::PID_VAR, RUN_VAR]];
    of_clients.into_iter().chain([crate::attach::VARS, crate::tmux::VARS]).flatten().copied()
}

/// A variable that shows the caller to come from a client's session, with its value.
pub fn session_var(context: &Context) -> Option<(&'static str, &str)> {
    let names = [
        claude::SESSION_VAR,
        codex::THREAD_VAR,
        opencode::PID_VAR,
        claude::INSIDE_VAR,
        gemini::INSIDE_VAR,
        RUN_VAR,
    ];
    names.into_iter().find_map(|name| Some((name, context.var(name)?)))
}
