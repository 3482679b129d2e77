//! Installing to Claude Code, as a plugin in its `skills` folder.
//!
//! A plugin there loads with no dialog, and none of the person's own files is edited. If one of the
//! same name has been installed from a marketplace, Claude Code loads that one alone.

use std::path::{Path, PathBuf};

use crewline_protocol::Result;
use serde_json::json;

use crate::client::setup::plugin::{PluginFiles, marketplace_conflict, source};
use crate::client::setup::servers::{Servers, Syntax};
use crate::client::setup::{FileEdit, Installer};
use crate::sys::files::settings_in;
use crate::sys::process::var;

const PLUGIN: &str = "skills/crewline";

const PLUGIN_FILES: PluginFiles = PluginFiles(&[
    source!(".claude-plugin/plugin.json"),
    source!(".mcp.json"),
    source!("hooks/hooks.json"),
]);

pub const SERVERS: Servers = Servers {
    files: |dir, vars| {
        let is_default =
            var(vars, crate::clients::claude::CONFIG_VAR).is_none() && dir.ends_with(".claude");
        vec![dir.parent().filter(|_| is_default).unwrap_or(dir).join(".claude.json")]
    },
    syntax: Syntax::Json(&["mcpServers"]),
    stdio: |bridge| bridge.with(json!({ "type": "stdio" })),
    http: Some(|url, headers| json!({ "type": "http", "url": url, "headers": headers })),
    connect_edits: |dir| {
        let path = dir.join("settings.json");
        let settings = settings_in(&path).unwrap_or_default();
        match settings["enabledPlugins"]["crewline@crewline"] == true {
            true => Err(marketplace_conflict(&path)),
            false => Ok(Vec::new()),
        }
    },
};

pub fn with_crewline(dir: &Path, installer: &Installer) -> Result<Vec<FileEdit>> {
    PLUGIN_FILES.written_to(&dir.join(PLUGIN), installer)
}

pub fn without_crewline(dir: &Path) -> Result<Vec<FileEdit>> {
    PLUGIN_FILES.removed_from(&dir.join(PLUGIN))
}

pub fn manifest_path(dir: &Path) -> PathBuf {
    dir.join(PLUGIN).join(PLUGIN_FILES.manifest())
}
