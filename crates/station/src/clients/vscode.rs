//! Installing to VS Code's default profile. All of this comes from documentation.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::install::servers::{Servers, Syntax};
use crate::install::{Setup, simple, var};
use crate::process::Vars;

pub const SETUP: Setup = Setup {
    config_dir: |vars| Some(crate::platform::settings_dir(vars)?.join("Code/User")),
    with_crewline: |dir, installer, _| {
        simple::with_crewline(&SERVERS, dir, &skills_in(dir, &installer.vars), installer)
    },
    without_crewline: |dir, vars, _| simple::without_skill(&skills_in(dir, vars)),
    servers: SERVERS,
    marker: None,
    is_window: |_| false,
    tested_version: None,
    examine: simple::unverified,
};

const SERVERS: Servers = Servers {
    files: |dir, _| vec![dir.join("mcp.json")],
    syntax: Syntax::Json(&["servers"]),
    stdio: |bridge| bridge.with(json!({ "type": "stdio" })),
    http: Some(|url, headers| json!({ "type": "http", "url": url, "headers": headers })),
    beside_connection: |_| Ok(Vec::new()),
};

/// Its agent is Copilot, whose skills are not kept with the editor's settings.
fn skills_in(dir: &Path, vars: &Vars) -> PathBuf {
    var(vars, "HOME").map_or(dir, Path::new).join(".copilot")
}
