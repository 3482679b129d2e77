//! A module for each client, with all that is particular to it.

pub mod claude;
pub mod codex;
pub mod plain;

pub use crewline_protocol::mcp::Patience;

use crate::wire::Context;

/// The variables that a caller passes on to the daemon.
pub fn vars() -> impl Iterator<Item = &'static str> {
    [claude::VARS, codex::VARS, crate::attach::VARS].into_iter().flatten().copied()
}

/// A variable that shows the caller to come from a client's session, with its value.
pub fn session_var(context: &Context) -> Option<(&'static str, &str)> {
    let names = [claude::SESSION_VAR, codex::THREAD_VAR, claude::INSIDE_VAR];
    names.into_iter().find_map(|name| Some((name, context.var(name)?)))
}
