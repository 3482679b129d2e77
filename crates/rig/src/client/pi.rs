//! Pi with no account and no downloads.

use serde_json::json;

use super::config::edit;
use crate::{World, installed};

pub(crate) fn configure(world: &World, model_url: &str) {
    world.link_script("pi", &installed::pinned(".bin/pi"));
    world.set_env("PI_OFFLINE", "1");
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

/// The composer's first row. The composer has no mark, and lies between the last two rules.
pub(super) fn composer(rows: &[&str]) -> Option<usize> {
    let bottom = rows.iter().rposition(|row| row.starts_with('─'))?;
    let top = rows[..bottom].iter().rposition(|row| row.starts_with('─'))?;
    (!rows[top..bottom].iter().any(|row| row.contains("↑↓ navigate"))).then_some(top + 1)
}
