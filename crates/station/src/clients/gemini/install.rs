//! Installing to Gemini CLI, as an extension and a policy. None of the user's own files is edited.

use std::path::{Path, PathBuf};

use crewline_protocol::Result;
use serde_json::{Map, json};

use super::hooks::{AFTER_TOOL, NOTIFICATION, PROMPT, SESSION_START, STOP};
use crate::client::setup::servers::{Servers, Syntax};
use crate::client::setup::{
    FileEdit, Installer, SIGNATURE, Setup, granted_tools, refuse_unsigned, without_signed,
};
use crate::sys::process::var;

pub const HOOK_NAME: &str = "crewline";
const MANIFEST: &str = "extensions/crewline/gemini-extension.json";
const HOOKS: &str = "extensions/crewline/hooks/hooks.json";
const SKILL: &str = "extensions/crewline/skills/crewline/SKILL.md";
/// The policy file that grants Crewline's tools. An extension cannot grant its own tools.
const POLICY: &str = "policies/crewline.toml";

pub const SETUP: Setup = Setup {
    config_dir: |vars| {
        Some(PathBuf::from(var(vars, "GEMINI_CLI_HOME").or(var(vars, "HOME"))?).join(".gemini"))
    },
    with_crewline: |dir, installer, _| with_crewline(dir, installer),
    without_crewline: |dir, _, _| without_crewline(dir),
    servers: Servers {
        files: |dir, _| vec![dir.join("settings.json")],
        syntax: Syntax::Json(&["mcpServers"]),
        // For a headless turn in the home folder, this file is also the project's, and overrides
        // the turn's settings.
        stdio: |bridge| bridge.with_turn_vars().with(json!({})),
        http: None,
        connect_edits: |dir| Ok(vec![policy(dir)?]),
    },
    marker: Some(|dir| dir.join(MANIFEST)),
    is_window: crate::clients::gemini::is_window,
    examine: crate::clients::gemini::doctor::examine,
};

fn with_crewline(dir: &Path, installer: &Installer) -> Result<Vec<FileEdit>> {
    refuse_unsigned(&dir.join(MANIFEST))?;
    let manifest = json!({
        "name": "crewline",
        "version": env!("CARGO_PKG_VERSION"),
        "description": format!("Ask, tell and wake other coding agents. {SIGNATURE}"),
        "mcpServers": { "crewline": { "command": installer.program, "args": installer.args("mcp") } },
    });
    let command = installer.hook_command();
    let hook = json!([{ "hooks": [{ "type": "command", "name": HOOK_NAME, "command": command, "timeout": 5000 }] }]);
    let events = [SESSION_START, PROMPT, AFTER_TOOL, STOP, NOTIFICATION];
    let hooks: Map<_, _> = events.iter().map(|event| (event.to_string(), hook.clone())).collect();
    let files = [
        (MANIFEST, format!("{manifest:#}\n")),
        (HOOKS, format!("{:#}\n", json!({ "hooks": hooks }))),
        (SKILL, installer.skill("crewline")?),
    ];
    let files = files.map(|(file, text)| (dir.join(file), Some(text)));
    Ok(files.into_iter().chain([policy(dir)?]).collect())
}

fn policy(dir: &Path) -> Result<FileEdit> {
    let path = dir.join(POLICY);
    refuse_unsigned(&path)?;
    // The rule avoids `mcpName`, with which Gemini warns at every start that `reply` may be a
    // misspelt `replace`.
    let rule = |tool| {
        format!(
            "\n[[rule]]\ntoolName = \"mcp_crewline_{tool}\"\ndecision = \"allow\"\npriority = 100\n"
        )
    };
    Ok((path, Some(format!("# {SIGNATURE}\n{}", granted_tools().map(rule).collect::<String>()))))
}

fn without_crewline(dir: &Path) -> Result<Vec<FileEdit>> {
    Ok([without_signed(dir, &[SKILL, HOOKS, MANIFEST])?, without_signed(dir, &[POLICY])?].concat())
}
