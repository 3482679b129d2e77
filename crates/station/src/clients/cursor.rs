//! Installing to Cursor. All of this comes from documentation.

use std::path::PathBuf;

use serde_json::json;

use crate::install::servers::{Servers, Syntax};
use crate::install::{Setup, simple, var};

pub const SETUP: Setup = Setup {
    config_dir: |vars| Some(PathBuf::from(var(vars, "HOME")?).join(".cursor")),
    with_crewline: |dir, installer, _| simple::with_crewline(&SERVERS, dir, dir, installer),
    without_crewline: |dir, _, _| simple::without_skill(dir),
    servers: SERVERS,
    marker: None,
    is_window: |_| false,
    tested_version: None,
    examine: simple::unverified,
};

const SERVERS: Servers = Servers {
    files: |dir, _| vec![dir.join("mcp.json")],
    syntax: Syntax::Json(&["mcpServers"]),
    stdio: |bridge| bridge.with(json!({ "type": "stdio" })),
    http: Some(|url, headers| json!({ "url": url, "headers": headers })),
    beside_connection: |_| Ok(Vec::new()),
};
