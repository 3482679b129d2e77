//! The command of a confined Claude Code.
//!
//! `--restricted` limits its three tools to its folder, even through symlinks, and skips the user's
//! settings, instructions and memory. Only the model settings and the deny rules are added back.

use crewline_protocol::Result;
use serde_json::{Value, json};

use super::rules;
use super::settings::{env_of, model_settings};
use crate::client::headless::adapter::{Command, LaunchContext};
use crate::client::headless::variables::matches_any;

const SWITCHES: [&str; 5] = [
    "CLAUDE_CODE_DISABLE_ATTACHMENTS",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
    // Even a project's CLAUDE.md can import a file from anywhere.
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS",
    "CLAUDE_CODE_DISABLE_FILE_MENTIONS",
    // The Git instructions show the commits of the whole repository.
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS",
];

/// Claude Code's variables that are needed to reach the model. The others are removed, since they
/// can load a plugin or wrap a server.
const ACCOUNT_VARS: &str = "CLAUDE_CONFIG_DIR CLAUDE_CODE_OAUTH_* CLAUDE_CODE_USE_* \
    CLAUDE_CODE_SKIP_* CLAUDE_CODE_CLIENT_* CLAUDE_CODE_MAX_* CLAUDE_CODE_DISABLE_*";

/// Builds the command for a confined turn. `effective` is the user's settings, and `denied` their
/// rules against reading.
pub fn command(
    context: &LaunchContext,
    effective: &Value,
    mut denied: Vec<String>,
) -> Result<Command> {
    let mut command = crate::clients::claude::headless::headless(context, false);
    command.args(["--restricted", "--disable-slash-commands", "--no-chrome"]);
    for name in SWITCHES {
        command.var(name, "1");
    }
    // Claude Code may always read its temporary folder, where windows keep their commands' output,
    // so the turn gets a separate one.
    command.var("CLAUDE_CODE_TMPDIR", context.scratch.join("tmp").to_string_lossy());

    let is_unwanted = |name: &String| {
        name.starts_with("CLAUDE_")
            && !matches_any(ACCOUNT_VARS.split_whitespace(), name)
            && !command.vars.contains_key(name)
    };
    let removed = context.vars.keys().filter(|name| is_unwanted(name)).cloned().collect();
    let mut env = env_of(effective);
    env.retain(|name, _| !is_unwanted(name));
    // Variables in settings override the environment, so ours go in the settings too.
    env.extend(command.vars.clone());
    command.removed_vars = removed;

    // Hide the settings file: it can hold a key, and `--state` can put it in the agent's folder.
    denied.extend(rules::deny_path(&context.scratch.join("settings.json")));
    let mut settings = model_settings(effective);
    (settings["env"], settings["permissions"]) = (json!(env), json!({ "deny": denied }));
    command
        .option("--settings", Some(&context.file("settings.json", &settings.to_string())?))
        .option("--resume", context.conversation.as_deref());
    Ok(command)
}
