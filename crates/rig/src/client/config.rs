//! Changing a client's JSON configuration.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

/// Edits a JSON file, keeping its other contents. The file is replaced atomically.
pub(super) fn edit(path: &Path, change: impl FnOnce(&mut Value)) {
    let mut value = match fs::read_to_string(path) {
        // Copilot CLI starts its file with comments.
        Ok(text) => serde_json::from_str(&text[text.find('{').unwrap_or(0)..])
            .expect("the client's configuration is JSON"),
        Err(_) => json!({}),
    };
    change(&mut value);
    let draft = path.with_extension("draft");
    write(&draft, &format!("{value:#}\n"));
    fs::rename(&draft, path).expect("replace the configuration");
}

pub(super) fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().expect("a file has a folder")).expect("create the folder");
    fs::write(path, text).expect("write the configuration");
}

pub(super) fn push(list: &mut Value, item: &str) {
    match list.as_array_mut() {
        Some(items) => items.push(json!(item)),
        None => *list = json!([item]),
    }
}
