//! Passing a headless turn's variables to a bridge that is started from the client's own MCP entry.
//!
//! During a turn, some clients start the entry in their settings instead of the server that the
//! turn supplies. The turn must still act as its own agent, never as the agent that `connect` set
//! up, so these clients' entry is always the stdio bridge.

use super::servers::Bridge;
use crate::client::headless::environment::BRIDGE_VARS;
use crate::sys::process::{RUN_VAR, Vars};

impl Bridge {
    /// Adds a placeholder for each of a turn's variables, for a client that expands `${NAME}` in an
    /// entry.
    pub fn with_turn_vars(mut self) -> Self {
        for name in BRIDGE_VARS {
            self.env[passed_name(name)] = placeholder(name).into();
        }
        self
    }
}

/// Returns a turn's variables under their passed names, for a client that gives its servers all of its own.
pub fn passed_vars(vars: &Vars) -> Vars {
    BRIDGE_VARS
        .iter()
        .filter_map(|name| Some((passed_name(name), vars.get(*name)?.clone())))
        .collect()
}

/// The name under which a variable is passed. It differs from the real name, because a client may
/// pass the placeholder unexpanded when the variable is not set.
fn passed_name(name: &str) -> String {
    format!("TURN_{name}")
}

fn placeholder(name: &str) -> String {
    format!("${{{name}}}")
}

/// Returns the variables that a bridge must set and unset to act as the turn. `None` if the bridge
/// was not passed a turn's variables.
pub fn turn_vars(var: impl Fn(&str) -> Option<String>) -> Option<Vec<(String, Option<String>)>> {
    let passed =
        |name| var(&passed_name(name)).filter(|it| !it.is_empty() && *it != placeholder(name));
    passed(RUN_VAR)?;
    let changes =
        BRIDGE_VARS.map(|name| [(name.to_owned(), passed(name)), (passed_name(name), None)]);
    Some(changes.concat())
}
