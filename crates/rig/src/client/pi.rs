//! Pi with no account and no downloads.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::config::{edit, write};
use crate::tmux::View;
use crate::{World, installed};

/// The extension that says whether a window is busy. Only the rig's windows load it.
pub(crate) fn status_extension(home: &Path) -> PathBuf {
    home.join(".rig-pi/status.js")
}

pub(crate) fn configure(world: &World, model_url: &str) {
    world.link_script("pi", &installed::pinned(".bin/pi"));
    world.set_env("PI_OFFLINE", "1");
    write(&status_extension(&world.home()), include_str!("pi-status.mjs"));
    let dir = world.home().join(".pi/agent");
    edit(&dir.join("models.json"), |models| {
        models["providers"]["scripted"] = json!({
            "baseUrl": format!("{model_url}/v1"),
            "api": "openai-completions",
            "apiKey": "scripted",
            "models": [{ "id": "scripted-model" }],
        });
    });
    edit(&dir.join("settings.json"), |settings| {
        *settings = json!({ "defaultProvider": "scripted", "defaultModel": "scripted-model" });
    });
}

/// Whether a turn is running. Pi can call its model before it has drawn its spinner, so the status
/// extension's file is checked too.
pub(crate) fn is_busy(view: &View, home: &Path, pid: u32) -> bool {
    status_extension(home).with_file_name(format!("busy-{pid}")).exists()
        || view.text.contains(" Working")
}

/// The composer's first row. The composer has no mark, and lies between the last two rules.
pub(super) fn composer(rows: &[&str]) -> Option<usize> {
    let bottom = rows.iter().rposition(|row| row.starts_with('─'))?;
    let top = rows[..bottom].iter().rposition(|row| row.starts_with('─'))?;
    (!rows[top..bottom].iter().any(|row| row.contains("↑↓ navigate"))).then_some(top + 1)
}
