//! Crewline's overrides of the user's Codex settings, for a thread or a window.

use crewline_protocol::Result;
use serde_json::{Value, json};

use super::permissions;
use crate::client::headless::adapter::{Command, LaunchContext, TurnInput};
use crate::client::headless::environment::BRIDGE_VARS;
use crate::client::headless::turn_log::items;

/// Builds the request that starts a turn's thread. `user_config` is the user's effective settings.
pub fn for_thread(context: &LaunchContext, turn: &TurnInput, user_config: &Value) -> Result<Value> {
    let mut config = permissions::for_thread(context, user_config)?;
    config["mcp_servers"] = servers(context, turn, user_config);
    if !context.writes() {
        // Plugins, apps and `notify` run outside the sandbox. The keys are dotted, because a whole
        // `features` table would replace the one that a confined turn's flags set.
        (config["features.plugins"], config["features.apps"]) = (false.into(), false.into());
        config["notify"] = json!([]);
    }
    if context.writes() {
        let users = items(&user_config["shell_environment_policy"]["exclude"]).iter().cloned();
        let secrets = context.account_secrets(&super::Codex).into_iter().map(Value::from);
        config["shell_environment_policy.exclude"] = users.chain(secrets).collect();
        for (name, value) in &context.commands.vars {
            config[format!("shell_environment_policy.set.{name}")] = value.as_str().into();
        }
    }
    Ok(json!({
        "config": config,
        "approvalPolicy": approval_policy(context, user_config),
        // Otherwise a reviewing model may decide, and can let a command out of the sandbox.
        "approvalsReviewer": "user",
        "model": context.binding.model.as_deref().or(user_config["model"].as_str()),
    }))
}

/// Chooses when Codex asks. A writer may always ask to leave its sandbox, and a reader never does,
/// since a user's hook could grant that.
pub fn approval_policy(context: &LaunchContext, user_config: &Value) -> Value {
    match &user_config["approval_policy"] {
        policy if policy == "untrusted" => policy.clone(),
        _ if !context.writes() => "never".into(),
        policy if policy.is_object() => policy.clone(),
        _ => "on-request".into(),
    }
}

/// Builds the MCP server overrides, which add the bridge. A read-only turn also disables every
/// other server.
fn servers(context: &LaunchContext, turn: &TurnInput, user_config: &Value) -> Value {
    let (mut servers, mut name) = (json!({}), "crewline");
    for (server, entry) in user_config["mcp_servers"].as_object().into_iter().flatten() {
        // An entry cannot have both an address and a command.
        let conflicts = server == "crewline" && entry["url"].is_string();
        if conflicts {
            name = "crewline_turn";
        }
        if conflicts || !context.writes() {
            servers[server] = json!({ "enabled": false });
        }
    }
    servers[name] = json!({
        "command": turn.bridge,
        "args": context.bridge_args(),
        // A confined Codex runs in an empty folder, but its mail must come from the agent's folder.
        "cwd": context.binding.cwd,
        "env_vars": BRIDGE_VARS,
        // An entry that `install` wrote may name another home.
        "env": { "CREWLINE_HOME": context.home.path() },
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
