//! Claude Code with no account and no first-run dialogs.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::ASK_FIRST;
use super::config::{edit, push};
use crate::{Command, World, eventually};

pub(crate) fn configure(world: &World, model_url: &str) {
    let env = [
        ("ANTHROPIC_BASE_URL", model_url),
        // Unlike an API key, a token needs no approval in a dialog.
        ("ANTHROPIC_AUTH_TOKEN", "scripted"),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        // A suggestion is a further request that looks like one from the main loop.
        ("CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", "false"),
        ("CLAUDE_CODE_MAX_RETRIES", "0"),
        // The client's switch for containers, where root may use bypassPermissions.
        ("IS_SANDBOX", "1"),
    ];
    // Each variable is set in both places. The environment covers a run that ignores settings, and
    // the settings cover a run whose parent started earlier or filters the environment.
    edit(&world.home().join(".claude/settings.json"), |settings| {
        for (key, value) in env {
            world.set_env(key, value);
            settings["env"][key] = json!(value);
        }
        push(&mut settings["permissions"]["allow"], "Bash");
        push(&mut settings["permissions"]["ask"], &format!("Bash({ASK_FIRST})"));
        settings["skipDangerousModePermissionPrompt"] = json!(true);
        settings["prefersReducedMotion"] = json!(true);
    });
    edit(&world.home().join(".claude.json"), |state| state["hasCompletedOnboarding"] = json!(true));
}

pub(crate) fn trust(home: &Path, folder: &Path) {
    let folder = folder.to_str().expect("the folder's name is UTF-8");
    // Open windows rewrite this file too. Their lock is a folder, which goes stale if one is killed.
    let lock = home.join(".claude.json.lock");
    eventually("the lock on .claude.json", || {
        let age =
            lock.metadata().and_then(|it| it.modified()).ok().and_then(|at| at.elapsed().ok());
        fs::create_dir(&lock).is_ok() || age.is_some_and(|age| age.as_secs() > 10)
    });
    edit(&home.join(".claude.json"), |state| {
        state["projects"][folder]["hasTrustDialogAccepted"] = json!(true);
    });
    fs::remove_dir(&lock).expect("release the lock on .claude.json");
}

/// Adds `--permission-mode manual` unless a mode is given. The client's default mode asks a server
/// to judge each command, and shows no dialogs.
pub(crate) fn default_to_manual(mut command: Command<'_>) -> Command<'_> {
    let sets_mode = command.words.iter().filter_map(|word| word.to_str()).any(|word| {
        word.starts_with("--permission-mode") || word == "--dangerously-skip-permissions"
    });
    if !sets_mode {
        command.words.splice(1..1, ["--permission-mode".into(), "manual".into()]);
    }
    command
}

/// Reads a running client's session file, with fields such as `status` and `sessionId`. Returns
/// null until the client has written it.
pub(crate) fn presence(home: &Path, pid: u32) -> Value {
    let text = fs::read_to_string(home.join(format!(".claude/sessions/{pid}.json")));
    text.ok().and_then(|text| text.parse().ok()).unwrap_or_default()
}
