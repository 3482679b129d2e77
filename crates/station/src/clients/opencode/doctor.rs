//! What `doctor` checks of opencode: the settings that turn Crewline off.

use std::path::PathBuf;

use super::Flavor;
use crate::client::checks::{Check, CheckContext};
use crate::home::folder;
use crate::home::signs::Sign;
use crate::sys::files::settings_in;

pub(crate) fn examine(flavor: &Flavor, exam: &CheckContext) -> Vec<Check> {
    const REMEDY: &str = "Take that setting out, and restart its windows.";
    let plugin =
        match turned_off_in(flavor, exam, &["tui.json", "tui.jsonc"], "/plugin_enabled/crewline") {
            Some(file) => {
                let cause = format!("plugin_enabled.crewline is false in {}", file.display());
                Check::failed("plugin", cause, REMEDY)
            }
            None => exam.seen(
                "plugin",
                Sign::Hook,
                format!("Open `{}`, without --pure.", flavor.name()),
            ),
        };
    let server =
        turned_off_in(flavor, exam, flavor.config_files, "/mcp/crewline/enabled").map(|file| {
            let cause = format!("mcp.crewline.enabled is false in {}", file.display());
            Check::failed("server", cause, REMEDY)
        });
    [plugin].into_iter().chain(server).collect()
}

/// The file, of those called `names`, that makes a setting false. The project's file wins.
fn turned_off_in(
    flavor: &Flavor,
    exam: &CheckContext,
    names: &[&str],
    pointer: &str,
) -> Option<PathBuf> {
    let project = folder::checkout(exam.cwd).unwrap_or(exam.cwd.to_owned());
    let folders = [vec![exam.dir.to_owned()], flavor.with_project_dirs(&project)].concat();
    let mut files = folders.iter().flat_map(|dir| names.iter().map(|name| dir.join(name))).rev();
    let (is_on, file) = files
        .find_map(|file| Some((settings_in(&file).ok()?.pointer(pointer)?.as_bool()?, file)))?;
    (!is_on).then_some(file)
}
