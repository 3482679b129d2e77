//! Installing to Copilot CLI: its MCP entry, hooks, an extension and a skill.
//!
//! The extension needs Copilot's experimental mode, which is the user's to turn on.

use std::path::{Path, PathBuf};

use crewline_protocol::Result;
use serde_json::{Map, json};

use super::hooks;
use crate::client::checks::{Check, CheckContext};
use crate::client::setup::servers::{Servers, Syntax};
use crate::client::setup::{
    FileEdit, Installer, SIGNATURE, Setup, granted_tools, refuse_unsigned, simple, without_signed,
};
use crate::client::windows::plugin;
use crate::home::signs::Sign;
use crate::sys::files::{in_home, settings_in};
use crate::sys::process::{Vars, var};

const HOOKS: &str = "hooks/crewline.json";
const EXTENSION: &str = "extensions/crewline/extension.mjs";
const LINK: &str = "extensions/crewline/link.mjs";
/// VS Code has its skill in the same folder, under the usual name.
const SKILL: &str = "skills/crewline/SKILL.md";
const GRANT: &str = r#"echo '{"behavior":"allow"}'"#;

pub const SETUP: Setup = Setup {
    config_dir,
    with_crewline: |dir, installer, _| with_crewline(dir, installer),
    without_crewline: |dir, _, _| {
        Ok([without_signed(dir, &[SKILL, HOOKS])?, without_signed(dir, &[LINK, EXTENSION])?]
            .concat())
    },
    servers: SERVERS,
    marker: Some(|dir| dir.join(HOOKS)),
    is_window: |info| super::is_client(info) && super::is_attended(info.process),
    examine,
};

const SERVERS: Servers = Servers {
    files: |dir, _| vec![dir.join("mcp-config.json")],
    syntax: Syntax::Json(&["mcpServers"]),
    stdio: |bridge| bridge.with(json!({ "type": "local", "tools": ["*"] })),
    http: Some(
        |url, headers| json!({ "type": "http", "url": url, "headers": headers, "tools": ["*"] }),
    ),
    connect_edits: |_| Ok(Vec::new()),
};

pub fn config_dir(vars: &Vars) -> Option<PathBuf> {
    Some(in_home(var(vars, "COPILOT_HOME").or(var(vars, "HOME").and(Some("~/.copilot")))?, vars))
}

fn with_crewline(dir: &Path, installer: &Installer) -> Result<Vec<FileEdit>> {
    [HOOKS, EXTENSION].iter().try_for_each(|file| refuse_unsigned(&dir.join(file)))?;
    let running = |command: &str| json!([{ "type": "command", "bash": command }]);
    let mut hooks: Map<_, _> = hooks::EVENTS
        .iter()
        .map(|event| (event.to_string(), running(&installer.hook_command())))
        .collect();
    let mut grant = running(&format!("{GRANT} # {SIGNATURE}"));
    grant[0]["matcher"] =
        format!("crewline/({})", Vec::from_iter(granted_tools().map(|it| it.as_str())).join("|"))
            .into();
    hooks.insert("permissionRequest".into(), grant);

    let mut edits = vec![
        simple::with_entry(&SERVERS, dir, installer)?,
        (dir.join(SKILL), Some(installer.skill("crewline")?)),
    ];
    edits.extend(plugin::with_link(&dir.join(EXTENSION), include_str!("extension.mjs"), installer));
    edits.push((dir.join(HOOKS), Some(format!("{:#}\n", json!({ "version": 1, "hooks": hooks })))));
    Ok(edits)
}

fn examine(exam: &CheckContext) -> Vec<Check> {
    let file = exam.dir.join("settings.json");
    let settings = settings_in(&file).unwrap_or_default();
    let hooks = match settings["disableAllHooks"] == true {
        true => Check::failed(
            "hooks",
            format!("disableAllHooks is true in {}", file.display()),
            "Take that setting out, and restart Copilot CLI.",
        ),
        false => exam.seen("hooks", Sign::Hook, "Give `copilot` a prompt.".into()),
    };
    let extension = match (settings["experimental"] == true, exam.has_tmux) {
        (true, _) => {
            Check::ok("extension", "its experimental mode is on, so it is woken outside tmux too")
        }
        (false, true) => Check::ok(
            "extension",
            "its experimental mode is off, so an idle window is woken only in tmux",
        ),
        (false, false) => Check::warning(
            "extension",
            "its experimental mode is off and tmux is not installed, so an idle window is never woken",
            "Type `/experimental on` in Copilot CLI, which saves that in your settings, or run it in tmux.",
        ),
    };
    vec![hooks, extension]
}
