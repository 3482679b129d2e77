//! Installing to OpenClaw: an entry in its JSON5 config, and a skill.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::client::setup::servers::{Servers, Syntax};
use crate::client::setup::{Setup, simple};
use crate::sys::process::{Vars, var};

const FOLDER: &str = ".openclaw";
/// OpenClaw uses the folder and the file of its former name, but only while the new ones are
/// absent.
const FORMER_FOLDER: &str = ".clawdbot";
const CONFIGS: [&str; 2] = ["openclaw.json", "clawdbot.json"];

pub const SETUP: Setup = Setup {
    config_dir: |vars| {
        let name = match var(vars, "OPENCLAW_PROFILE") {
            Some(profile) if !profile.eq_ignore_ascii_case("default") => {
                format!("{FOLDER}-{profile}")
            }
            _ => FOLDER.to_owned(),
        };
        let home = path_in(vars, "OPENCLAW_HOME").or_else(|| path_in(vars, "HOME"));
        path_in(vars, "OPENCLAW_STATE_DIR").or_else(|| {
            let usual = home?.join(name);
            Some(former_folder(&usual).filter(|it| !usual.exists() && it.exists()).unwrap_or(usual))
        })
    },
    with_crewline: |dir, installer, _| simple::with_crewline(&SERVERS, dir, dir, installer),
    without_crewline: |dir, _, _| simple::without_skill(dir),
    servers: SERVERS,
    marker: None,
    is_window: |_| false,
    examine: |_| Vec::new(),
};

const SERVERS: Servers = Servers {
    files: |dir, vars| {
        vec![path_in(vars, "OPENCLAW_CONFIG_PATH").unwrap_or_else(|| config_in(dir))]
    },
    syntax: Syntax::Json(&["mcp", "servers"]),
    stdio: |bridge| bridge.with(json!({})),
    http: Some(
        |url, headers| json!({ "url": url, "transport": "streamable-http", "headers": headers }),
    ),
    connect_edits: |_| Ok(Vec::new()),
};

fn former_folder(dir: &Path) -> Option<PathBuf> {
    dir.ends_with(FOLDER).then(|| dir.with_file_name(FORMER_FOLDER))
}

/// Finds the file that OpenClaw reads, since a new one would hide it.
fn config_in(dir: &Path) -> PathBuf {
    let folders = [Some(dir.to_owned()), former_folder(dir)].into_iter().flatten();
    let mut files = folders.flat_map(|folder| CONFIGS.map(|name| folder.join(name)));
    files.find(|file| file.exists()).unwrap_or_else(|| dir.join(CONFIGS[0]))
}

/// Reads a path from a variable, and expands `~` as OpenClaw does.
fn path_in(vars: &Vars, name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(var(vars, name)?);
    match path.strip_prefix("~") {
        Ok(rest) => Some(PathBuf::from(var(vars, "HOME")?).join(rest)),
        Err(_) => std::path::absolute(path).ok(),
    }
}
