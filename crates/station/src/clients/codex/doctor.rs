//! What `doctor` checks of Codex: the settings that turn Crewline off.

use toml_edit::Item;

use super::install;
use crate::client::checks::{Check, CheckContext};

pub const TESTED_VERSION: &str = "0.177.3";

pub(crate) fn examine(exam: &CheckContext) -> Vec<Check> {
    let is_off =
        install::setting(exam.dir, "enabled").as_ref().and_then(Item::as_bool) == Some(false);
    let cause = format!(
        "Crewline's entry in {} has enabled = false",
        exam.dir.join(install::CONFIG).display()
    );
    Vec::from_iter(
        is_off.then(|| Check::failed("server", cause, "Take that line out, and restart Codex.")),
    )
}
