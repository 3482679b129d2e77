//! Installing to Hermes: an entry in its YAML config, and a skill.
//!
//! Hermes ignores the server that a headless turn brings if its config has one of that name, and a
//! run cannot turn that one off. So the entry is always the bridge, and is handed a turn's variables.

use std::path::PathBuf;

use serde_json::json;

use crate::headless::RUN_VAR;
use crate::headless::environment::BRIDGE_VARS;
use crate::install::servers::{Servers, Syntax};
use crate::install::{Setup, simple, var};

pub const SETUP: Setup = Setup {
    config_dir: |vars| {
        let usual = || Some(PathBuf::from(var(vars, "HOME")?).join(".hermes"));
        var(vars, "HERMES_HOME").map(PathBuf::from).or_else(usual)
    },
    with_crewline: |dir, installer, _| simple::with_crewline(&SERVERS, dir, dir, installer),
    without_crewline: |dir, _, _| simple::without_skill(dir),
    servers: SERVERS,
    marker: None,
    is_window: |_| false,
    tested_version: None,
    examine: |_| Vec::new(),
};

const SERVERS: Servers = Servers {
    files: |dir, _| vec![dir.join("config.yaml")],
    syntax: Syntax::Yaml,
    stdio: |mut bridge| {
        for name in BRIDGE_VARS {
            bridge.env[handed_as(name)] = placeholder(name).into();
        }
        bridge.with(json!({}))
    },
    http: None,
    beside_connection: |_| Ok(Vec::new()),
};

/// Not under its own name, since Hermes passes the placeholder itself for one that is not set.
fn handed_as(name: &str) -> String {
    format!("TURN_{name}")
}

fn placeholder(name: &str) -> String {
    format!("${{{name}}}")
}

/// For a bridge that Hermes started in a headless turn, the variables to set and to unset in order
/// to be that turn's.
pub fn turn_vars(var: impl Fn(&str) -> Option<String>) -> Option<Vec<(String, Option<String>)>> {
    let handed = |name| var(&handed_as(name)).filter(|value| *value != placeholder(name));
    handed(RUN_VAR)?;
    let changes =
        BRIDGE_VARS.map(|name| [(name.to_owned(), handed(name)), (handed_as(name), None)]);
    Some(changes.concat())
}
