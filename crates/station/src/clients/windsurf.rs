//! Installing to Windsurf. All of this comes from documentation.

use std::path::PathBuf;

use crewline_protocol::ClientProfile;
use serde_json::json;

use crate::client::Client;
use crate::client::setup::servers::{Servers, Syntax};
use crate::client::setup::{Setup, simple};
use crate::sys::process::var;

pub const CLIENT: Client = Client {
    setup: Some(SETUP),
    is_unverified: true,
    ..Client::new(ClientProfile {
        aliases: &["codeium"],
        ..ClientProfile::new("windsurf", "Windsurf")
    })
};

const SETUP: Setup = Setup {
    config_dir: |vars| Some(PathBuf::from(var(vars, "HOME")?).join(".codeium/windsurf")),
    with_crewline: |dir, installer, _| simple::with_crewline(&SERVERS, dir, dir, installer),
    without_crewline: |dir, _, _| simple::without_skill(dir),
    servers: SERVERS,
    marker: None,
    is_window: |_| false,
    examine: simple::unverified,
};

const SERVERS: Servers = Servers {
    files: |dir, _| vec![dir.join("mcp_config.json")],
    syntax: Syntax::Json(&["mcpServers"]),
    stdio: |bridge| bridge.with(json!({})),
    http: Some(|url, headers| json!({ "serverUrl": url, "headers": headers })),
    connect_edits: |_| Ok(Vec::new()),
};
