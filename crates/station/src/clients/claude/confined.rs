//! What a confined Claude Code is run with, beyond what makes it read-only.
//!
//! `--restricted` already keeps its three tools in its folder, past links too, and leaves out the
//! user's settings, instructions and memory.

use crewline_protocol::{ClientKind, Result};
use serde_json::{Value, json};

use crate::headless::Inherited;
use crate::headless::adapter::{Command, Setting};

const SWITCHES: [&str; 5] = [
    "CLAUDE_CODE_DISABLE_ATTACHMENTS",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
    // Even a project's can import a file from anywhere.
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS",
    "CLAUDE_CODE_DISABLE_FILE_MENTIONS",
    // They show the commits of the whole repository.
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS",
];

/// `settings` are those that a read-only turn keeps of the user's.
pub fn tighten(setting: &Setting, command: &mut Command, settings: &mut Value) -> Result<()> {
    command.args(["--disable-slash-commands", "--no-chrome"]);
    for name in SWITCHES {
        command.var(name, "1");
    }
    // It may always read its temporary folder, where windows keep the output of their commands.
    command.var("CLAUDE_CODE_TMPDIR", setting.scratch.join("tmp").to_string_lossy());

    // A variable can load a plugin or wrap a server, so only the way to the model is kept.
    let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let own = settings["env"].as_object().into_iter().flatten();
    let mut all = setting.vars.clone();
    all.extend(own.map(|(name, value)| (name.clone(), as_text(value))));
    let mut env = Inherited::of(ClientKind::ClaudeCode, &all, &[])?.vars();
    env.retain(|name, _| !settings["env"][name].is_null());
    // Those of the settings outrank the environment.
    env.extend(command.vars.clone());
    settings["env"] = json!(env);

    // These settings can hold a key, and `--state` can put them in the agent's folder.
    let own_file = format!("Read(/{}/settings.json)", setting.scratch.display());
    if let Some(denied) = settings["permissions"]["deny"].as_array_mut() {
        denied.push(own_file.into());
    }
    Ok(())
}
