//! Claude Code's key bindings for submitting a prompt.

use std::collections::BTreeMap;
use std::path::Path;

use crate::client::screen::{SubmitKeys, key_name};
use crate::sys::files::settings_in;

const SUBMIT: &str = "chat:submit";

pub fn submit_keys(dir: &Path) -> Option<SubmitKeys> {
    let file = dir.join("keybindings.json");
    let settings = settings_in(&file).ok()?;
    let blocks = settings["bindings"].as_array()?.iter().filter(|it| it["context"] == "Chat");
    let mut submits = BTreeMap::from([("enter".to_owned(), true)]);
    for (key, action) in blocks.filter_map(|block| block["bindings"].as_object()).flatten() {
        submits.insert(key_name(key), action == SUBMIT);
    }
    submits.retain(|_, submits| *submits);
    Some(SubmitKeys { file, setting: SUBMIT, keys: submits.into_keys().collect() })
}
