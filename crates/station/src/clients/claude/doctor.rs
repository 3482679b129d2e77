//! What `doctor` checks of Claude Code: its hooks, and the settings that turn Crewline off.

use std::path::PathBuf;

use serde_json::Value;

use crate::client::checks::{Check, CheckContext};
use crate::home::folder;
use crate::home::signs::Sign;
use crate::sys::files::settings_in;

pub const TESTED_VERSION: &str = "2.1.358";

pub(crate) fn examine(exam: &CheckContext) -> Vec<Check> {
    let mut checks = vec![check_hooks(exam)];
    if let Some((file, _)) =
        setting(exam, "/enabledPlugins/crewline@skills-dir").filter(|it| it.1 == false)
    {
        let cause = format!("{} disables Crewline's plugin", file.display());
        checks.push(Check::failed("plugin", cause, "Enable it with /plugin in Claude Code."));
    }
    if setting(exam, "/enabledPlugins/crewline@crewline").is_some_and(|it| it.1 == true) {
        let detail =
            "the marketplace's copy is loaded in place of this one, and runs `crewline` from PATH";
        checks.push(Check::ok("plugin", detail));
    }
    if let Some((file, value)) =
        setting(exam, "/crossSessionInbound").filter(|it| it.1 == "hold" || it.1 == "refuse")
    {
        let cause =
            format!("crossSessionInbound is {value} in {}, so wakes are blocked", file.display());
        checks.push(Check::warning(
            "inbox",
            cause,
            "Take that setting out, if Claude is to be woken.",
        ));
    }
    checks
}

fn check_hooks(exam: &CheckContext) -> Check {
    const EFFECT: &str = "Without hooks, wakes go unconfirmed and each Crewline tool asks first.";
    if let Some((file, _)) = setting(exam, "/disableAllHooks").filter(|it| it.1 == true) {
        let cause = format!("installed, but disableAllHooks is set in {}", file.display());
        return Check::failed("hooks", cause, format!("Take that setting out. {EFFECT}"));
    }
    if exam.last(Sign::NoHook) > exam.last(Sign::Hook) {
        let remedy =
            format!("See /hooks in that window: a flag or a policy can turn them off. {EFFECT}");
        return Check::failed("hooks", "installed, but a window took a turn and ran none", remedy);
    }
    exam.seen("hooks", Sign::Hook, "Type anything into `claude`.".into())
}

/// Returns a setting's effective value, with the file that it comes from. The nearest file wins.
fn setting(exam: &CheckContext, pointer: &str) -> Option<(PathBuf, Value)> {
    let project = folder::checkout(exam.cwd).unwrap_or(exam.cwd.to_owned()).join(".claude");
    let files = [
        project.join("settings.local.json"),
        project.join("settings.json"),
        exam.dir.join("settings.json"),
    ];
    files.into_iter().find_map(|file| {
        let settings = settings_in(&file).ok()?;
        Some((file, settings.pointer(pointer)?.clone()))
    })
}
