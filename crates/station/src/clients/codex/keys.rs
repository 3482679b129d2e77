//! Codex's key bindings for submitting a prompt.

use std::path::Path;

use toml_edit::DocumentMut;

use super::install::CONFIG;
use crate::client::screen::{SubmitKeys, key_name};
use crate::sys::files::{read_optional, split_mark};

pub fn submit_keys(dir: &Path) -> Option<SubmitKeys> {
    let file = dir.join(CONFIG);
    let config: DocumentMut = split_mark(&read_optional(&file).ok()??).1.parse().ok()?;
    let keymap = config.get("tui")?.get("keymap")?;
    let submit = ["composer", "global"].iter().find_map(|it| keymap.get(it)?.get("submit"))?;
    let listed = submit.as_array().into_iter().flatten().filter_map(|key| key.as_str());
    let keys = listed.chain(submit.as_str()).map(key_name).collect();
    Some(SubmitKeys { file, setting: "tui.keymap.composer.submit", keys })
}
