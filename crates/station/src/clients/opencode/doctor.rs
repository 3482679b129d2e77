//! What `doctor` checks of opencode: the settings that turn Crewline off.

use std::path::PathBuf;

use crate::client::checks::{Check, CheckContext};
use crate::home::folder;
use crate::home::signs::Sign;
use crate::sys::files::settings_in;

pub(crate) fn examine(exam: &CheckContext) -> Vec<Check> {
    const REMEDY: &str = "Take that setting out, and restart opencode.";
    let plugin = match turned_off_in(exam, "tui", "/plugin_enabled/crewline") {
        Some(file) => {
            let cause = format!("plugin_enabled.crewline is false in {}", file.display());
            Check::failed("plugin", cause, REMEDY)
        }
        None => exam.seen("plugin", Sign::Hook, "Open `opencode`, without --pure.".into()),
    };
    let server = turned_off_in(exam, "opencode", "/mcp/crewline/enabled").map(|file| {
        let cause = format!("mcp.crewline.enabled is false in {}", file.display());
        Check::failed("server", cause, REMEDY)
    });
    [plugin].into_iter().chain(server).collect()
}

/// The `STEM.json` or `STEM.jsonc` that makes a setting false. The project's file wins.
fn turned_off_in(exam: &CheckContext, stem: &str, pointer: &str) -> Option<PathBuf> {
    let project = folder::checkout(exam.cwd).unwrap_or(exam.cwd.to_owned());
    let folders = [project.join(".opencode"), project, exam.dir.to_owned()];
    let mut files =
        folders.iter().flat_map(|dir| ["jsonc", "json"].map(|it| dir.join(format!("{stem}.{it}"))));
    let (is_on, file) = files
        .find_map(|file| Some((settings_in(&file).ok()?.pointer(pointer)?.as_bool()?, file)))?;
    (!is_on).then_some(file)
}
