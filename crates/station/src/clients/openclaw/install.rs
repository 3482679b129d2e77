//! Installing to OpenClaw: an entry in its JSON5 config, and a skill.

use std::path::PathBuf;

use serde_json::json;

use crate::install::servers::{Servers, Syntax};
use crate::install::{Setup, simple, var};
use crate::process::Vars;

pub const SETUP: Setup = Setup {
    config_dir: |vars| {
        let name = match var(vars, "OPENCLAW_PROFILE") {
            Some(profile) if !profile.eq_ignore_ascii_case("default") => {
                format!(".openclaw-{profile}")
            }
            _ => ".openclaw".to_owned(),
        };
        let home = path_in(vars, "OPENCLAW_HOME").or_else(|| path_in(vars, "HOME"));
        path_in(vars, "OPENCLAW_STATE_DIR").or_else(|| Some(home?.join(name)))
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
    files: |dir, vars| {
        vec![path_in(vars, "OPENCLAW_CONFIG_PATH").unwrap_or_else(|| dir.join("openclaw.json"))]
    },
    syntax: Syntax::Json(&["mcp", "servers"]),
    stdio: |bridge| bridge.with(json!({})),
    http: Some(
        |url, headers| json!({ "url": url, "transport": "streamable-http", "headers": headers }),
    ),
    beside_connection: |_| Ok(Vec::new()),
};

/// OpenClaw expands `~` in these itself.
fn path_in(vars: &Vars, name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(var(vars, name)?);
    match path.strip_prefix("~") {
        Ok(rest) => Some(PathBuf::from(var(vars, "HOME")?).join(rest)),
        Err(_) => std::path::absolute(path).ok(),
    }
}
