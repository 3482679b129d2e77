//! What `doctor` checks of Gemini CLI: the settings that turn Crewline off, and tmux.

use std::path::PathBuf;

use serde_json::Value;

use super::install::HOOK_NAME;
use crate::client::checks::{Check, CheckContext};
use crate::home::folder;
use crate::home::signs::Sign;
use crate::sys::files::settings_in;

/// The name of Crewline's extension, and of its MCP server.
const NAME: &str = "crewline";

pub(crate) fn examine(exam: &CheckContext) -> Vec<Check> {
    let tmux = (!exam.has_tmux).then(|| {
        Check::warning(
            "tmux",
            "tmux is not on PATH, and nothing else wakes an idle Gemini CLI",
            "Install tmux, and run `gemini` in it.",
        )
    });
    let checks = [Some(check_hooks(exam)), check_extension(exam), check_server(exam), tmux];
    checks.into_iter().flatten().collect()
}

fn check_hooks(exam: &CheckContext) -> Check {
    let all_off = values(exam, "/hooksConfig/enabled").next().filter(|it| it.1 == false);
    let ours_off = values(exam, "/hooksConfig/disabled").find(|it| lists(&it.1, HOOK_NAME));
    let (setting, file) = match (all_off, ours_off) {
        (Some((file, _)), _) => ("hooksConfig.enabled is false", file),
        (_, Some((file, _))) => ("hooksConfig.disabled lists crewline", file),
        _ => {
            return exam.seen(
                "hooks",
                Sign::Hook,
                "Open `gemini` in a folder that it trusts.".into(),
            );
        }
    };
    Check::failed(
        "hooks",
        format!("installed, but {setting} in {}", file.display()),
        "Take that setting out. Without hooks, no mail reaches a turn and wakes go unconfirmed.",
    )
}

fn check_server(exam: &CheckContext) -> Option<Check> {
    let excluded = values(exam, "/mcp/excluded").find(|it| lists(&it.1, NAME));
    let allows_only_others =
        |list: &Value| list.as_array().is_some_and(|it| !it.is_empty()) && !lists(list, NAME);
    let not_allowed = values(exam, "/mcp/allowed").next().filter(|it| allows_only_others(&it.1));
    let (setting, file, remedy) = match (excluded, not_allowed) {
        (Some((file, _)), _) => ("mcp.excluded lists", file, "Take it off that list"),
        (_, Some((file, _))) => ("mcp.allowed leaves out", file, "Add it to that list"),
        _ => return None,
    };
    let cause = format!("{setting} crewline in {}", file.display());
    Some(Check::failed("server", cause, format!("{remedy}, and restart Gemini CLI.")))
}

/// Checks whether Crewline's extension is disabled in this folder. `gemini extensions disable`
/// writes rules such as `!/home/ann/*`, and the last matching rule wins.
fn check_extension(exam: &CheckContext) -> Option<Check> {
    let file = exam.dir.join("extensions/extension-enablement.json");
    let settings = settings_in(&file).ok()?;
    let here = format!("{}/", folder::resolved(exam.cwd).display());
    let applies = |rule: &&str| {
        let path = rule.trim_start_matches('!');
        path.strip_suffix('*').map_or(here == path, |parent| here.starts_with(parent))
    };
    let rules = settings[NAME]["overrides"].as_array()?.iter().filter_map(Value::as_str);
    rules.rev().find(applies).filter(|rule| rule.starts_with('!'))?;
    let cause = format!("{} disables Crewline's extension in this folder", file.display());
    Some(Check::failed("extension", cause, "Run `gemini extensions enable crewline`."))
}

/// A setting's values, each with its file: the project's first, and then the user's.
fn values(exam: &CheckContext, pointer: &str) -> impl Iterator<Item = (PathBuf, Value)> {
    let files = [exam.cwd.join(".gemini/settings.json"), exam.dir.join("settings.json")];
    files.into_iter().filter_map(move |file| {
        let value = settings_in(&file).ok()?.pointer(pointer)?.clone();
        Some((file, value))
    })
}

fn lists(list: &Value, name: &str) -> bool {
    list.as_array().is_some_and(|items| items.iter().any(|item| item == name))
}
