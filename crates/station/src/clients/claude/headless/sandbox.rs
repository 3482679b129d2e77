//! The settings under which a writer's commands run in Claude Code's own sandbox.
//!
//! A command runs without asking only once the client has confirmed that it would rather fail than
//! run without its sandbox. Otherwise each command is an approval, whatever the user's rules allow.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crewline_protocol::Result;
use serde_json::{Value, json};

use super::settings::ClaudeFiles;
use crate::client::headless::adapter::LaunchContext;
use crate::client::headless::turn_log::{items, text};
use crate::sandbox;
use crate::sys::platform::IS_MACOS;
use crate::sys::process::{Vars, var};
use crate::util::shell_word;

/// Names a script that Claude Code runs before each command.
pub const ENV_FILE_VAR: &str = "CLAUDE_ENV_FILE";
const ENV_FILE: &str = "commands.sh";

/// Fails unless this machine has what Claude Code's sandbox needs.
pub async fn check(vars: &Vars) -> Result<()> {
    if !IS_MACOS {
        sandbox::find("socat", vars)?;
    }
    sandbox::check(vars).await
}

/// Builds the `sandbox` settings. Claude Code joins their lists with the user's.
pub fn settings(context: &LaunchContext, files: &ClaudeFiles) -> Value {
    let mut credentials = sandbox::credential_files(&context.vars);
    credentials.extend([".credentials.json", "settings.json"].map(|file| files.dir.join(file)));
    let home = context.hidden_home();
    let hidden = [home.folders(), context.hidden_from_commands(credentials)].concat();
    // On Linux, a writable folder inside a hidden one is readable already. Claude Code's docs say that
    // the user's denials hold inside an allowed folder.
    let readable = Vec::from_iter(home.own.filter(|_| IS_MACOS));
    let mut secrets = context.account_secrets(&super::Claude);
    // The user's settings can set these too.
    secrets.extend(
        ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"].map(Into::into),
    );
    let secrets =
        Vec::from_iter(secrets.iter().map(|name| json!({ "name": name, "mode": "deny" })));
    // Claude Code would let a worktree's commands move any of the repository's branches.
    let repository = context.commands.repository.as_slice();
    json!({
        "enabled": true,
        "failIfUnavailable": true,
        "filesystem": {
            "disabled": false,
            "allowWrite": context.commands.writable,
            "denyWrite": repository,
            "allowRead": readable,
            "denyRead": hidden,
        },
        "network": { "allowAllUnixSockets": false },
        "credentials": { "envVars": secrets },
    })
}

/// Writes the script that sets the variables of commands, and of nothing else, and returns its path.
pub fn env_file(context: &LaunchContext) -> Result<String> {
    let users = var(&context.vars, ENV_FILE_VAR).and_then(|path| fs::read_to_string(path).ok());
    let exports = context
        .commands
        .vars
        .iter()
        .map(|(name, value)| format!("\nexport {name}={}", shell_word(value)));
    context.file(ENV_FILE, &users.into_iter().chain(exports).collect::<String>())
}

/// Returns the `allow` and `ask` rules for commands. `effective` is the settings that are in force,
/// in which an administrator's outrank Crewline's.
pub fn rules(effective: &Value, has_sandbox: bool) -> (Vec<String>, Vec<String>) {
    let sandbox = &effective["sandbox"];
    let is_certain = has_sandbox
        && sandbox["enabled"] == true
        && sandbox["failIfUnavailable"] == true
        && sandbox["filesystem"]["disabled"] != true;
    if !is_certain || sandbox["autoAllowBashIfSandboxed"] == false {
        return (Vec::new(), vec!["Bash".into()]);
    }
    // These commands run outside the sandbox.
    let excluded = items(&sandbox["excludedCommands"]).iter().map(text);
    (vec!["Bash".into()], excluded.map(|command| format!("Bash({command})")).collect())
}

/// Deletes the empty, read-only files that the sandbox puts in place of protected paths, such as
/// `.bashrc`. A client that is killed during a command leaves them, and they would be committed.
pub fn remove_placeholders(context: &LaunchContext) {
    // This file was written when the turn began, if the turn had a sandbox.
    let Ok(start) = context.scratch.join(ENV_FILE).metadata() else { return };
    let since = match context.commands.repository {
        Some(_) => i64::MIN,
        // In the user's own checkout, such a file may be theirs, or belong to one of their windows.
        None if context.log().has_succeeded => return,
        None => start.ctime(),
    };
    let folders = context.worktree_above().into_iter().chain([context.binding.cwd.as_path()]);
    folders.for_each(|folder| remove_placeholders_in(folder, since));
}

fn remove_placeholders_in(folder: &Path, since: i64) {
    let is_placeholder = |path: &PathBuf| {
        let is_empty = |it: &fs::Metadata| it.is_file() && it.len() == 0;
        path.symlink_metadata()
            .is_ok_and(|it| is_empty(&it) && it.mode() & 0o777 == 0o444 && it.ctime() >= since)
    };
    let entries =
        |dir: &Path| fs::read_dir(dir).into_iter().flatten().flatten().map(|it| it.path());
    let is_dotfile =
        |path: &PathBuf| path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."));
    let settings = Some(folder.join(".claude")).filter(|dir| !dir.is_symlink());
    let candidates =
        entries(folder).filter(is_dotfile).chain(settings.iter().flat_map(|dir| entries(dir)));
    for path in candidates.filter(is_placeholder) {
        let _ = fs::remove_file(path);
    }
}
