//! tmux-team's two stores: `tmux-team.json`, and the pane option `@tmux-team.agent`.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crewline_protocol::{Key, Layer, Result, first_words, limits};
use serde_json::{Map, Value};

use crate::client::setup::json_list::{invalid, not_json};
use crate::sys::files::{read_optional, split_mark};

pub const FILE: &str = "tmux-team.json";
pub const OPTION: &str = "@tmux-team.agent";
pub const CONFIG: &str = "$config";
const MAX_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub name: String,
    /// The pane target as written in the file. An entry from a pane option has none.
    pub pane: Option<String>,
    pub remark: Option<String>,
    pub preamble: Option<String>,
}

#[derive(Debug, Default)]
pub struct File {
    pub fields: Map<String, Value>,
    pub entries: Vec<Entry>,
    pub settings: Layer,
    /// Notes on what was dropped or changed.
    pub notes: Vec<String>,
    /// The entries and settings that could not be read, each with the reason.
    pub skipped: Vec<String>,
}

/// Finds the nearest `tmux-team.json` from `cwd` upward. Files of other users are skipped, as in a
/// shared parent folder.
pub fn find(cwd: &Path) -> Option<PathBuf> {
    let user = crate::sys::user_id();
    let is_ours = |path: &PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.uid() == user);
    cwd.ancestors().filter(|it| it.is_absolute()).map(|folder| folder.join(FILE)).find(is_ours)
}

pub fn read(path: &Path) -> Result<File> {
    if path.metadata().is_ok_and(|file| file.len() > MAX_BYTES) {
        return Err(invalid(path, "it is larger than 1 MiB"));
    }
    let text = read_optional(path)?.unwrap_or_default();
    let text = split_mark(&text).1;
    let fields = serde_json::from_str(if text.trim().is_empty() { "{}" } else { text });
    let mut file =
        File { fields: fields.map_err(|cause| not_json(path, text, &cause))?, ..File::default() };
    for (name, value) in &file.fields.clone() {
        if name == CONFIG {
            file.read_settings(value);
        } else if !name.starts_with('$') {
            match entry(name, value, &mut file.notes) {
                Ok(entry) => file.entries.push(entry),
                Err(why) => file.skipped.push(format!("{name}: {why}")),
            }
        }
    }
    Ok(file)
}

impl File {
    fn read_settings(&mut self, config: &Value) {
        let Some(config) = config.as_object() else {
            return self.skipped.push(format!("{CONFIG}: it is not an object"));
        };
        for (name, value) in config {
            let text = value.as_str().map_or(value.to_string(), str::to_owned);
            match [Key::PreambleEvery, Key::PasteEnterDelayMs]
                .into_iter()
                .find(|key| key.as_str() == name)
            {
                Some(key) => match key.check(&text) {
                    Ok(value) => drop(self.settings.insert(key, value)),
                    Err(error) => self.skipped.push(format!("{CONFIG}: {}", error.message)),
                },
                None if name == "preambleMode" => {}
                None if name == "mode" => self
                    .notes
                    .push("`mode` is dropped: `talk` always waits, and `send` never does.".into()),
                None => self.notes.push(format!(
                    "`{name}` in {CONFIG} is dropped: Crewline has no such setting."
                )),
            }
        }
        if config.get("preambleMode").is_some_and(|mode| mode == "disabled") {
            self.settings.insert(Key::PreambleEvery, 0.into());
            self.notes.push("Disabled preambles become `preambleEvery` 0.".into());
        }
    }
}

/// Parses one agent's entry. The error says why the entry cannot be read.
pub fn entry(name: &str, value: &Value, notes: &mut Vec<String>) -> Result<Entry, String> {
    let fields = value.as_object().ok_or("it is not an object")?;
    let text = |field: &str| match fields.get(field) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(text)) => {
            Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
        }
        // Numbers are refused, because the panes 1.1 and 1.10 would be the same number.
        Some(_) => Err(format!("its `{field}` must be text, in quotes")),
    };
    let (pane, written, preamble) = (text("pane")?, text("remark")?, text("preamble")?);
    if fields.contains_key("deny") {
        notes.push(format!("`deny` of {name} is dropped: tmux-team never enforced it."));
    }
    let remark = written.as_deref().map(|it| first_words(it, limits::NOTE_CHARS));
    if written.is_some_and(|it| it.chars().count() > limits::NOTE_CHARS) {
        notes.push(format!("The remark of {name} is cut to {} characters.", limits::NOTE_CHARS));
    }
    Ok(Entry { name: name.to_owned(), pane, remark, preamble })
}
