//! opencode and its fork Kilo, with no account and no downloads.

use std::fs;
use std::ops::Range;
use std::path::Path;

use serde_json::json;

use super::config::{edit, push, write};
use super::{ASK_FIRST, Client};
use crate::tmux::View;
use crate::{World, installed};

/// The status plugin's folder in the home, separate from the plugins that a test or Crewline
/// installs.
const STATUS_FOLDER: &str = ".rig-opencode";

pub(crate) fn configure(world: &World, client: Client, model_url: &str) {
    let (name, is_kilo) = (client.program(), client == Client::Kilo);
    world.link(name, &if is_kilo { installed::kilo() } else { installed::opencode() });
    if is_kilo {
        world.set_env("KILO_TELEMETRY_LEVEL", "off");
    }
    for what in ["AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "MODELS_FETCH"] {
        world.set_env(format!("{}_DISABLE_{what}", name.to_uppercase()), "1");
    }
    world.set_env("npm_config_offline", "true");
    // An empty catalogue of models loads faster than the built-in one. While it is recent, it also
    // keeps a run whose parent filters the environment from fetching another.
    edit(&world.home().join(format!(".cache/{name}/models.json")), |_| {});

    let plugin = world.home().join(STATUS_FOLDER).join("status.js");
    write(&plugin, include_str!("opencode-status.mjs"));

    // This file is merged with `opencode.json`, which is left to the test and to Crewline.
    let folder = world.home().join(".config").join(name);
    edit(&folder.join("config.json"), |config| {
        config["model"] = json!("scripted/scripted-model");
        config["enabled_providers"] = json!(["scripted"]);
        config["provider"]["scripted"] = json!({
            "npm": "@ai-sdk/openai-compatible",
            "options": { "baseURL": format!("{model_url}/v1"), "apiKey": "scripted" },
            "models": { "scripted-model": {} },
        });
        push(&mut config["plugin"], &format!("file://{}", plugin.display()));
        config["autoupdate"] = json!(false);
        // Snapshots run Git several times for each step.
        config["snapshot"] = json!(false);
        if is_kilo {
            config["permission"]["bash"]["*"] = json!("allow");
        }
        config["permission"]["bash"][ASK_FIRST] = json!("ask");
        config["permission"]["external_directory"] = json!("allow");
    });
    skip_plugin_library(&folder, if is_kilo { "@kilocode/plugin" } else { "@opencode-ai/plugin" });
}

/// Whether a turn is running. The screen can lag behind a turn's start, so the rig's plugin is
/// checked too.
pub(crate) fn is_busy(view: &View, home: &Path, pid: u32) -> bool {
    home.join(STATUS_FOLDER).join(format!("busy-{pid}")).exists()
        || ["esc interrupt", "esc again to interrupt"].iter().any(|hint| view.text.contains(hint))
}

/// Whether a picker is open. It leaves the composer visible, and puts the cursor in a search field
/// below its title.
pub(super) fn shows_picker(view: &View) -> bool {
    let title = view.cursor.1.checked_sub(2).and_then(|row| view.text.lines().nth(row));
    title.is_some_and(|title| title.contains("  esc"))
}

/// The rows of the composer's text, which has a blank row above it and the agent's name below.
pub(super) fn composer(rows: &[&str]) -> Option<Range<usize>> {
    let foot = rows.iter().rposition(|row| row.trim_start().starts_with('╹'))?;
    let barred = |row: &&&str| row.trim_start().starts_with('┃');
    let top = foot - rows[..foot].iter().rev().take_while(barred).count();
    Some(top + 1..foot.checked_sub(2)?)
}

/// An empty composer has one row of text, with the cursor just inside the bar.
pub(super) fn composer_is_empty(view: &View) -> bool {
    let rows: Vec<&str> = view.text.lines().collect();
    let (column, row) = view.cursor;
    composer(&rows).is_some_and(|text| text == (row..row + 1))
        && rows[row].chars().position(|it| it == '┃').is_some_and(|bar| column == bar + 3)
}

/// Lists the plugin library in the lock file. Otherwise opencode would install it before loading
/// any plugin.
fn skip_plugin_library(folder: &Path, library: &str) {
    fs::create_dir_all(folder.join("node_modules")).expect("create the folder");
    edit(&folder.join("package-lock.json"), |lock| {
        lock["packages"][""]["dependencies"][library] = json!("*");
    });
}
