//! The command of a confined Claude Code.
//!
//! `--restricted` keeps its three tools in its folder, past links too, and leaves out the user's
//! settings, instructions and memory. It gets back only the way to the model and the deny rules.

use crewline_protocol::Result;
use serde_json::{Value, json};

use super::rules;
use super::settings::{env_of, way_to_the_model};
use crate::client::headless::adapter::{Command, Setting};
use crate::client::headless::variables::matches_any;

const SWITCHES: [&str; 5] = [
    "CLAUDE_CODE_DISABLE_ATTACHMENTS",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
    // Even a project's can import a file from anywhere.
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS",
    "CLAUDE_CODE_DISABLE_FILE_MENTIONS",
    // They show the commits of the whole repository.
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS",
];

/// Claude Code's variables that lead to the model. Others can load a plugin or wrap a server.
const ACCOUNT_VARS: &str = "CLAUDE_CONFIG_DIR CLAUDE_CODE_OAUTH_* CLAUDE_CODE_USE_* \
    CLAUDE_CODE_SKIP_* CLAUDE_CODE_CLIENT_* CLAUDE_CODE_MAX_* CLAUDE_CODE_DISABLE_*";

/// `effective` is the user's settings, and `denied` their rules against reading.
pub fn command(setting: &Setting, effective: &Value, mut denied: Vec<String>) -> Result<Command> {
    let mut command = crate::clients::claude::headless::headless(setting, false);
    command.args(["--restricted", "--disable-slash-commands", "--no-chrome"]);
    for name in SWITCHES {
        command.var(name, "1");
    }
    // It may always read its temporary folder, where windows keep the output of their commands.
    command.var("CLAUDE_CODE_TMPDIR", setting.scratch.join("tmp").to_string_lossy());

    let is_unwanted = |name: &String| {
        name.starts_with("CLAUDE_")
            && !matches_any(ACCOUNT_VARS.split_whitespace(), name)
            && !command.vars.contains_key(name)
    };
    let removed = setting.vars.keys().filter(|name| is_unwanted(name)).cloned().collect();
    let mut env = env_of(effective);
    env.retain(|name, _| !is_unwanted(name));
    // The variables of settings outrank the environment.
    env.extend(command.vars.clone());
    command.removed_vars = removed;

    // These settings can hold a key, and `--state` can put them in the agent's folder.
    denied.extend(rules::hiding(&setting.scratch.join("settings.json")));
    let mut settings = way_to_the_model(effective);
    (settings["env"], settings["permissions"]) = (json!(env), json!({ "deny": denied }));
    command
        .option("--settings", Some(&setting.file("settings.json", &settings.to_string())?))
        .option("--resume", setting.conversation.as_deref());
    Ok(command)
}
