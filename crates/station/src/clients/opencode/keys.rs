//! opencode's key bindings for submitting a prompt.

use std::path::Path;

use crate::client::screen::{SubmitKeys, key_name};
use crate::sys::files::settings_in;

pub fn submit_keys(dir: &Path) -> Option<SubmitKeys> {
    // opencode reads both files, and `tui.jsonc` wins.
    ["tui.jsonc", "tui.json"].into_iter().find_map(|name| {
        let file = dir.join(name);
        let settings = settings_in(&file).ok()?;
        let submit = settings.pointer("/keybinds/input_submit")?;
        let listed = submit.as_array().into_iter().flatten().chain([submit]);
        let keys = listed.filter_map(|it| it.as_str()).flat_map(|it| it.split(',')).map(key_name);
        Some(SubmitKeys { file, setting: "keybinds.input_submit", keys: keys.collect() })
    })
}
