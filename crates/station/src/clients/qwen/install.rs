//! Installing to Qwen Code, as an extension. None of the user's own files is edited.

use std::path::Path;

use crewline_protocol::Result;
use serde_json::{Map, json};

use super::{hooks, settings};
use crate::client::checks::{Check, CheckContext};
use crate::client::setup::servers::{Servers, Syntax};
use crate::client::setup::{
    FileEdit, Installer, SIGNATURE, Setup, granted_tools, refuse_unsigned, without_signed,
};
use crate::home::signs::Sign;
use crate::sys::files::settings_in;

const MANIFEST: &str = "extensions/crewline/qwen-extension.json";
const HOOKS: &str = "extensions/crewline/hooks/hooks.json";
const SKILL: &str = "extensions/crewline/skills/crewline/SKILL.md";
const GRANT: &str = r#"echo '{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":"allow"}}}'"#;

pub const SETUP: Setup = Setup {
    config_dir: settings::config_dir,
    with_crewline: |dir, installer, _| with_crewline(dir, installer),
    without_crewline: |dir, _, _| without_signed(dir, &[SKILL, HOOKS, MANIFEST]),
    servers: Servers {
        files: |dir, _| vec![dir.join("settings.json")],
        syntax: Syntax::Json(&["mcpServers"]),
        stdio: |bridge| bridge.with_turn_vars().with(json!({ "alwaysLoadTools": true })),
        http: None,
        connect_edits: |_| Ok(Vec::new()),
    },
    marker: Some(|dir| dir.join(MANIFEST)),
    is_window: super::is_window,
    examine,
};

fn with_crewline(dir: &Path, installer: &Installer) -> Result<Vec<FileEdit>> {
    refuse_unsigned(&dir.join(MANIFEST))?;
    // Without `alwaysLoadTools`, the model would have to search for a tool before it could reply.
    let server = json!({ "command": installer.program, "args": installer.args("mcp"), "alwaysLoadTools": true });
    let manifest = json!({
        "name": "crewline",
        "version": env!("CARGO_PKG_VERSION"),
        "description": format!("Ask, tell and wake other coding agents. {SIGNATURE}"),
        "mcpServers": { "crewline": server },
    });
    let running = |command: &str| json!([{ "hooks": [{ "type": "command", "name": "crewline", "command": command }] }]);
    let mut hooks: Map<_, _> = hooks::EVENTS
        .iter()
        .map(|event| (event.to_string(), running(&installer.hook_command())))
        .collect();
    // Trusting the server would grant all of its tools.
    let mut grant = running(GRANT);
    grant[0]["matcher"] = format!(
        "^mcp__crewline__({})$",
        Vec::from_iter(granted_tools().map(|it| it.as_str())).join("|")
    )
    .into();
    hooks.insert("PermissionRequest".into(), grant);
    let files = [
        (MANIFEST, format!("{manifest:#}\n")),
        (HOOKS, format!("{:#}\n", json!({ "hooks": hooks }))),
        (SKILL, installer.skill("crewline")?),
    ];
    Ok(files.map(|(file, text)| (dir.join(file), Some(text))).into())
}

fn examine(exam: &CheckContext) -> Vec<Check> {
    const REMEDY: &str = "Take that setting out, and restart Qwen Code.";
    let file = exam.dir.join("settings.json");
    let (settings, file) = (settings_in(&file).unwrap_or_default(), file.display());
    let mut checks = vec![match settings["disableAllHooks"] == true {
        true => Check::failed("hooks", format!("disableAllHooks is true in {file}"), REMEDY),
        false => exam.seen("hooks", Sign::Hook, "Open `qwen` in a repository.".into()),
    }];
    let agents = &settings["agents"];
    if agents["crossSessionMessaging"] == false
        || ["hold", "refuse"].iter().any(|it| agents["crossSessionInbound"] == *it)
    {
        checks.push(Check::warning(
            "inbox",
            format!("`agents` in {file} keeps wakes out of its inbox"),
            REMEDY,
        ));
    }
    checks
}
