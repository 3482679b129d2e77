//! Installing to Pi, as an extension and a skill. None of the user's own files is edited.

use std::path::Path;

use crewline_protocol::Result;
use serde_json::json;

use super::settings::config_dir;
use crate::client::setup::servers::{Servers, Syntax};
use crate::client::setup::{FileEdit, Installer, Setup, refuse_unsigned, without_signed};
use crate::client::windows::launch::reads_a_terminal;
use crate::client::windows::plugin;
use crate::home::signs::Sign;

const EXTENSION: &str = "extensions/crewline/index.js";
const LINK: &str = "extensions/crewline/link.mjs";
const SKILL: &str = "skills/crewline-agents/SKILL.md";

pub const SETUP: Setup = Setup {
    config_dir,
    with_crewline: |dir, installer, _| with_crewline(dir, installer),
    without_crewline: |dir, _, _| without_signed(dir, &[SKILL, LINK, EXTENSION]),
    servers: Servers {
        files: |dir, _| vec![dir.join("mcp.json")],
        syntax: Syntax::Json(&["mcpServers"]),
        // An entry in this file overrides the server that a headless turn registers.
        stdio: |bridge| bridge.with(json!({ "exposure": "direct" })),
        http: None,
        connect_edits: |_| Ok(Vec::new()),
    },
    marker: Some(|dir| dir.join(EXTENSION)),
    is_window: |info| info.name == "pi" && reads_a_terminal(info.process),
    examine: |exam| {
        vec![exam.seen("extension", Sign::Hook, "Open `pi`, without --no-extensions.".into())]
    },
};

fn with_crewline(dir: &Path, installer: &Installer) -> Result<Vec<FileEdit>> {
    refuse_unsigned(&dir.join(EXTENSION))?;
    let command = json!([vec![installer.program.clone()], installer.args("mcp")].concat());
    let source =
        include_str!("window.mjs").replacen("COMMAND = []", &format!("COMMAND = {command}"), 1);
    let mut edits = Vec::from(plugin::with_link(&dir.join(EXTENSION), &source, installer));
    edits.push((dir.join(SKILL), Some(installer.skill("crewline-agents")?)));
    Ok(edits)
}
