//! Installing to Hermes: an entry in its YAML config, and a skill.

use std::path::PathBuf;

use serde_json::json;

use crate::client::setup::servers::{Servers, Syntax};
use crate::client::setup::{Setup, simple};
use crate::sys::process::var;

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
    examine: |_| Vec::new(),
};

const SERVERS: Servers = Servers {
    files: |dir, _| vec![dir.join("config.yaml")],
    syntax: Syntax::Yaml,
    // Hermes ignores a headless turn's server if its config has a server of the same name. Over MCP
    // it gives only its library's name.
    stdio: |bridge| bridge.with_turn_vars().with_client_name("hermes").with(json!({})),
    http: None,
    connect_edits: |_| Ok(Vec::new()),
};
