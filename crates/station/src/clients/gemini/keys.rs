//! Gemini CLI's key bindings for submitting a prompt.

use std::path::Path;

use serde_json::Value;

use crate::client::screen::{SubmitKeys, key_name};
use crate::sys::files::{read_optional, split_mark};

const SUBMIT: &str = "input.submit";

pub fn submit_keys(dir: &Path) -> Option<SubmitKeys> {
    let file = dir.join("keybindings.json");
    let text = read_optional(&file).ok()??;
    let parsed: Value =
        jsonc_parser::parse_to_serde_value(split_mark(&text).1, &Default::default()).ok()?;
    let entries = parsed.as_array()?;
    // A key that is bound to both submit and newline inserts a newline.
    let newlines = bound(entries, "input.newline", &["alt+enter", "shift+enter", "ctrl+enter"]);
    let mut keys = bound(entries, SUBMIT, &["enter"]);
    keys.retain(|key| !newlines.contains(key));
    Some(SubmitKeys { file, setting: SUBMIT, keys })
}

/// The keys of a command. An entry adds its keys, or removes them if its command starts with `-`.
fn bound(entries: &[Value], command: &str, defaults: &[&str]) -> Vec<String> {
    let mut bound: Vec<_> = defaults.iter().map(|key| key_name(key)).collect();
    for entry in entries {
        let written = entry["keys"].as_array().into_iter().flatten().chain([&entry["key"]]);
        // Here `meta` is the Command key, and not Alt.
        let keys: Vec<_> = written
            .filter_map(|key| Some(key_name(&key.as_str()?.to_lowercase().replace("meta", "cmd"))))
            .collect();
        match entry["command"].as_str().and_then(|name| name.strip_suffix(command)) {
            Some("") => bound.extend(keys),
            Some("-") => bound.retain(|key| !keys.contains(key)),
            _ => {}
        }
    }
    bound
}
