//! What Crewline lays over the user's Codex settings, for a thread or a window.

use crewline_protocol::Result;
use serde_json::{Value, json};

use super::permissions;
use crate::client::headless::adapter::{Command, Setting, TurnSetting};
use crate::client::headless::environment::BRIDGE_VARS;

/// The request that starts a turn's thread. `users` is the settings in force.
pub fn for_thread(setting: &Setting, turn: &TurnSetting, users: &Value) -> Result<Value> {
    let mut config = permissions::for_thread(setting, users)?;
    config["mcp_servers"] = servers(setting, turn, users);
    if !setting.writes() {
        // The sandbox holds none of these.
        // A whole `features` table would replace that of a confined turn's flags.
        (config["features.plugins"], config["features.apps"]) = (false.into(), false.into());
        config["notify"] = json!([]);
    }
    let policy = match &users["approval_policy"] {
        policy if policy == "untrusted" || setting.writes() => policy.clone(),
        // A hook of the user's could grant a request to leave the sandbox.
        _ => "never".into(),
    };
    Ok(json!({
        "config": config,
        "approvalPolicy": policy,
        // Otherwise a reviewing model may decide, and can let a command out of the sandbox.
        "approvalsReviewer": "user",
        "model": setting.binding.model.as_deref().or(users["model"].as_str()),
    }))
}

/// What Codex is to merge into its own servers: the bridge and, if read-only, no other.
fn servers(setting: &Setting, turn: &TurnSetting, users: &Value) -> Value {
    let (mut servers, mut name) = (json!({}), "crewline");
    for (server, entry) in users["mcp_servers"].as_object().into_iter().flatten() {
        // An entry cannot have both an address and a command.
        let is_in_the_way = server == "crewline" && entry["url"].is_string();
        if is_in_the_way {
            name = "crewline_turn";
        }
        if is_in_the_way || !setting.writes() {
            servers[server] = json!({ "enabled": false });
        }
    }
    servers[name] = json!({
        "command": turn.bridge,
        "args": setting.bridge_args(),
        // A confined Codex is in an empty folder, which is not where its mail comes from.
        "cwd": setting.binding.cwd,
        "env_vars": BRIDGE_VARS,
        // An entry that `install` wrote may name another home.
        "env": { "CREWLINE_HOME": setting.home.path() },
        "default_tools_approval_mode": "approve",
        "omit_tools_from": ["deferred"],
        "enabled": true,
        "required": true,
    });
    servers
}

/// Settings as `-c KEY=TOML` flags.
pub fn as_flags(config: &Value) -> Command {
    let mut command = Command::default();
    for (key, value) in config.as_object().into_iter().flatten() {
        command.args(["-c", &format!("{key}={}", to_toml(value))]);
    }
    command
}

fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Object(fields) => fields.iter().map(|(key, value)| (key, to_toml(value))).collect(),
        Value::Array(items) => items.iter().map(to_toml).collect(),
        Value::Bool(switch) => (*switch).into(),
        Value::Number(number) => number.as_i64().unwrap_or_default().into(),
        text => text.as_str().unwrap_or_default().into(),
    }
}
