//! Installing to VS Code's default profile. All of this comes from documentation.

use std::path::{Path, PathBuf};

use crewline_protocol::ClientProfile;
use serde_json::json;

use crate::client::Client;
use crate::client::setup::servers::{Servers, Syntax};
use crate::client::setup::{Setup, simple};
use crate::sys::process::{Vars, var};

pub const CLIENT: Client = Client {
    setup: Some(SETUP),
    is_unverified: true,
    project_mcp_file: Some(".vscode/mcp.json"),
    session_state_vars: "VSCODE_*",
    ..Client::new(ClientProfile {
        aliases: &["vs-code", "visual-studio-code"],
        ..ClientProfile::new("vscode", "VS Code")
    })
};

const SETUP: Setup = Setup {
    config_dir: |vars| Some(crate::sys::platform::settings_dir(vars)?.join("Code/User")),
    with_crewline: |dir, installer, _| {
        simple::with_crewline(&SERVERS, dir, &skills_in(dir, &installer.vars), installer)
    },
    without_crewline: |dir, vars, _| simple::without_skill(&skills_in(dir, vars)),
    servers: SERVERS,
    marker: None,
    is_window: |_| false,
    examine: simple::unverified,
};

const SERVERS: Servers = Servers {
    files: |dir, _| vec![dir.join("mcp.json")],
    syntax: Syntax::Json(&["servers"]),
    stdio: |bridge| bridge.with(json!({ "type": "stdio" })),
    http: Some(|url, headers| json!({ "type": "http", "url": url, "headers": headers })),
    connect_edits: |_| Ok(Vec::new()),
};

/// The folder that holds `skills`. VS Code's agent is Copilot, whose skills are not kept with the
/// editor's settings.
fn skills_in(dir: &Path, vars: &Vars) -> PathBuf {
    var(vars, "HOME").map_or(dir, Path::new).join(".copilot")
}
