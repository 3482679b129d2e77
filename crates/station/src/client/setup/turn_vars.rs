//! Handing a headless turn's variables to the bridge of a client's own entry.
//!
//! Some clients start that entry in a turn, and not the server that the turn brings. A turn must
//! still act as itself, never as a connection's agent, so their entry is always the bridge.

use super::servers::Bridge;
use crate::client::headless::environment::BRIDGE_VARS;
use crate::sys::process::RUN_VAR;

impl Bridge {
    /// For a client that expands `${NAME}` in an entry's variables.
    pub fn handed_a_turns_vars(mut self) -> Self {
        for name in BRIDGE_VARS {
            self.env[handed_as(name)] = placeholder(name).into();
        }
        self
    }
}

/// Not under its own name, since for one that is not set a client may pass the placeholder itself.
fn handed_as(name: &str) -> String {
    format!("TURN_{name}")
}

fn placeholder(name: &str) -> String {
    format!("${{{name}}}")
}

/// For a bridge that was handed a turn's variables, those to set and to unset to be that turn's.
pub fn turn_vars(var: impl Fn(&str) -> Option<String>) -> Option<Vec<(String, Option<String>)>> {
    let handed =
        |name| var(&handed_as(name)).filter(|it| !it.is_empty() && *it != placeholder(name));
    handed(RUN_VAR)?;
    let changes =
        BRIDGE_VARS.map(|name| [(name.to_owned(), handed(name)), (handed_as(name), None)]);
    Some(changes.concat())
}
