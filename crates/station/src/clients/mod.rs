//! A module for each client, with all that is particular to it.

pub mod claude;
pub mod codex;
pub mod plain;

use std::time::Duration;

use crewline_protocol::limits;

use crate::wire::Context;

/// What a client bears in one tool call.
#[derive(Debug, Clone, Copy)]
pub struct Patience {
    pub longest_wait: Duration,
    pub page_bytes: usize,
}

impl Patience {
    /// The shortest tool timeout that MCP clients are known to have is 60 s.
    pub const USUAL: Self =
        Self { longest_wait: Duration::from_secs(55), page_bytes: limits::PAGE_BYTES };

    /// Leaves time for the result to get back before a timeout that the person has set.
    fn within(self, timeout: Option<Duration>) -> Self {
        let in_time = timeout.map_or(Duration::MAX, |timeout| timeout.mul_f32(0.8));
        Self { longest_wait: self.longest_wait.min(in_time), ..self }
    }
}

/// The variables that a caller passes on to the daemon.
pub fn vars() -> impl Iterator<Item = &'static str> {
    [claude::VARS, codex::VARS, crate::attach::VARS].into_iter().flatten().copied()
}

/// A variable that shows the caller to come from a client's session, with its value.
pub fn session_var(context: &Context) -> Option<(&'static str, &str)> {
    let names = [claude::SESSION_VAR, codex::THREAD_VAR, claude::INSIDE_VAR];
    names.into_iter().find_map(|name| Some((name, context.var(name)?)))
}
