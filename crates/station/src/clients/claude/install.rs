//! Installing to Claude Code, as a plugin in its `skills` folder.
//!
//! A plugin there loads with no dialog, and none of the person's own files is edited.

use std::path::{Path, PathBuf};

use crewline_protocol::{Code, Error, Result};
use serde_json::{Value, json};

use super::hook::{BEFORE_TOOL, PROMPT, SESSION_START, STOP, STOP_FAILURE, TOOL_PREFIX};
use crate::files::read_optional;
use crate::install::{Installer, Wanted, skill};

const PLUGIN: &str = "skills/crewline";
const MANIFEST: &str = ".claude-plugin/plugin.json";
const SERVERS: &str = ".mcp.json";
const HOOKS: &str = "hooks/hooks.json";
const SKILL: &str = "skills/agents/SKILL.md";

pub fn with_crewline(dir: &Path, installer: &Installer) -> Result<Vec<Wanted>> {
    let plugin = dir.join(PLUGIN);
    if !is_ours(&plugin)? && plugin.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::new(
            Code::ForeignEntry,
            format!("{} is not Crewline's plugin", plugin.display()),
        ));
    }
    // With `args` no shell is involved, so no path needs quoting.
    let hook = json!([{ "type": "command", "command": installer.program, "args": installer.args("hook"), "timeout": 5 }]);
    let always = json!([{ "hooks": hook }]);
    let hooks = json!({ "hooks": {
        SESSION_START: always, PROMPT: always, STOP: always, STOP_FAILURE: always,
        // No hook runs for any other tool call.
        BEFORE_TOOL: [{ "matcher": format!("{TOOL_PREFIX}.*"), "hooks": hook }],
    } });
    let manifest = json!({
        "name": "crewline",
        "version": env!("CARGO_PKG_VERSION"),
        "description": "Ask, tell and wake other coding agents. Written by `crewline install`.",
    });
    let servers = json!({ "mcpServers": { "crewline": { "command": installer.program, "args": installer.args("mcp") } } });
    let pretty = |value: Value| format!("{value:#}\n");
    let files = [
        (MANIFEST, pretty(manifest)),
        (SERVERS, pretty(servers)),
        (HOOKS, pretty(hooks)),
        (SKILL, skill("agents")),
    ];
    Ok(files.map(|(file, text)| (plugin.join(file), Some(text))).into())
}

pub fn without_crewline(dir: &Path) -> Result<Vec<Wanted>> {
    let plugin = dir.join(PLUGIN);
    // The manifest goes last, since it is what shows the rest to be ours.
    let files = if is_ours(&plugin)? { &[SKILL, HOOKS, SERVERS, MANIFEST][..] } else { &[] };
    Ok(files.iter().map(|file| (plugin.join(file), None)).collect())
}

pub fn manifest_path(dir: &Path) -> PathBuf {
    dir.join(PLUGIN).join(MANIFEST)
}

fn is_ours(plugin: &Path) -> Result<bool> {
    let manifest = read_optional(&plugin.join(MANIFEST))?
        .and_then(|text| serde_json::from_str::<Value>(&text).ok());
    Ok(manifest.is_some_and(|manifest| manifest["name"] == "crewline"))
}
