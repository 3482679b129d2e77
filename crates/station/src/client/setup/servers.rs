//! Crewline's entry in a client's own list of MCP servers.
//!
//! Clients rewrite these files and drop their comments, and the Crewline home can be deleted. So
//! each entry records who added it, in a variable or a header. An entry with no such mark is not
//! Crewline's.

use std::path::{Path, PathBuf};

use crewline_protocol::{Code, Error, Result};
use serde_json::{Value, json};

use super::json_list::EMPTY;
use super::{Draft, FileEdit, Installer, json_entry, toml_entry, yaml_entry};
use crate::link::wire::CLIENT_VAR;
use crate::sys::process::Vars;

pub const NAME: &str = "crewline";
pub const ADDED_BY_VAR: &str = "CREWLINE_ADDED_BY";
pub const ADDED_BY_HEADER: &str = "Crewline-Added-By";

/// The names that clients use for an entry's variables. The next two lists are for its headers and
/// URL.
const VARIABLES: [&str; 2] = ["env", "environment"];
const HEADERS: [&str; 2] = ["headers", "http_headers"];
const URLS: [&str; 2] = ["url", "serverUrl"];

crewline_protocol::words! {
    pub enum AddedBy { Install = "install", Connect = "connect" }
}

/// Where and how a client lists its servers.
pub struct Servers {
    /// Lists every file that the client reads servers from, given its settings folder. A new entry
    /// goes in the first.
    pub files: fn(&Path, &Vars) -> Vec<PathBuf>,
    pub syntax: Syntax,
    pub stdio: fn(Bridge) -> Value,
    /// Builds an HTTP entry from a URL and headers. If `None`, the client always runs the bridge.
    pub http: Option<fn(&str, Value) -> Value>,
    /// Returns the other edits that `connect` needs in the settings folder, or an error if the
    /// client cannot be connected.
    pub connect_edits: fn(&Path) -> Result<Vec<FileEdit>>,
}

pub enum Syntax {
    /// JSON, JSONC or JSON5, with the key path to the object of servers.
    Json(&'static [&'static str]),
    Yaml,
    Toml,
}

/// How a client is to run the stdio bridge.
pub struct Bridge {
    pub program: String,
    pub args: Vec<String>,
    pub env: Value,
}

impl Bridge {
    pub fn new(installer: &Installer, by: AddedBy, args: Vec<String>) -> Self {
        // Several clients pass a server almost none of their own variables.
        let home = installer.home.path().to_string_lossy();
        let env = json!({ "CREWLINE_HOME": home, ADDED_BY_VAR: by });
        Self { program: installer.program.clone(), args, env }
    }

    pub fn with_client_name(mut self, name: &str) -> Self {
        self.env[CLIENT_VAR] = name.into();
        self
    }

    /// Adds `command`, `args` and `env`, as most clients name them, after the fields of `entry`.
    pub fn with(self, mut entry: Value) -> Value {
        (entry["command"], entry["args"]) = (self.program.into(), self.args.into());
        entry["env"] = self.env;
        entry
    }
}

/// An entry that is in a file now.
pub struct ServerEntry(Value);

impl ServerEntry {
    fn field(&self, names: [&str; 2]) -> &Value {
        names.iter().find_map(|name| self.0.get(name)).unwrap_or(&Value::Null)
    }

    pub fn added_by(&self) -> Option<AddedBy> {
        let marks = [&self.field(VARIABLES)[ADDED_BY_VAR], &self.field(HEADERS)[ADDED_BY_HEADER]];
        AddedBy::ALL.iter().copied().find(|by| marks.iter().any(|mark| **mark == by.as_str()))
    }

    pub fn url(&self) -> Option<&str> {
        self.field(URLS).as_str()
    }

    pub fn token(&self) -> Option<&str> {
        self.field(HEADERS)["Authorization"].as_str()?.strip_prefix("Bearer ")
    }

    /// The program and its arguments.
    pub fn words(&self) -> Vec<&str> {
        let parts = [&self.0["command"], &self.0["args"]].into_iter();
        let words = parts.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), |it| it));
        words.filter_map(Value::as_str).collect()
    }

    /// Returns `new`, merged with the user's additions and choices in this entry that still apply.
    fn merged_with(&self, new: &Value) -> Value {
        const TRANSPORT_KEYS: [&str; 5] = ["type", "transport", "command", "args", "oauth"];
        let is_transport_key = |key: &str| {
            [&TRANSPORT_KEYS[..], &VARIABLES, &HEADERS, &URLS].iter().any(|it| it.contains(&key))
        };
        let keeps_transport = self.url().is_some() == ServerEntry(new.clone()).url().is_some();
        let mut entry = new.clone();
        for (key, old) in self.0.as_object().into_iter().flatten() {
            match (entry.get_mut(key), old) {
                // Keep arguments that the user added to the same command, such as `--name`.
                (Some(args), _) if key == "args" && *args == json!(["mcp"]) && old[0] == "mcp" => {
                    *args = old.clone()
                }
                (Some(Value::Object(fields)), Value::Object(old)) => {
                    for (name, value) in old {
                        if !is_transport_key(key) || !fields.contains_key(name) {
                            fields.insert(name.clone(), value.clone());
                        }
                    }
                }
                _ if is_transport_key(key) => {}
                (None, _) if !keeps_transport && ["cwd", "env_vars"].contains(&key.as_str()) => {}
                _ => entry[key] = old.clone(),
            }
        }
        entry
    }
}

/// Whether a file may have Crewline's entry, and so is worth parsing. A broken file that Crewline
/// never wrote to must not stop `uninstall`.
pub fn may_have_entry(text: &str) -> bool {
    text.contains(ADDED_BY_VAR) || text.contains(ADDED_BY_HEADER)
}

impl Servers {
    /// The entry that Crewline put in a file, if there is one.
    pub fn ours_in(&self, draft: &Draft, path: &Path) -> Result<Option<ServerEntry>> {
        let bytes = std::fs::read(path).unwrap_or_default();
        if !may_have_entry(&String::from_utf8_lossy(&bytes)) {
            return Ok(None);
        }
        Ok(self.find(draft, path)?.filter(|entry| entry.added_by().is_some()))
    }

    fn find(&self, draft: &Draft, path: &Path) -> Result<Option<ServerEntry>> {
        let Some(text) = draft.read(path)? else { return Ok(None) };
        self.find_in(path, &text)
    }

    fn find_in(&self, path: &Path, text: &str) -> Result<Option<ServerEntry>> {
        let entry = match self.syntax {
            Syntax::Json(keys) => json_entry::entry(path, text, keys)?,
            Syntax::Yaml => yaml_entry::entry(path, text)?,
            Syntax::Toml => toml_entry::entry_as_json(path, text)?,
        };
        Ok(entry.map(ServerEntry))
    }

    /// Returns a file that holds only the entry that Crewline has put in `text`.
    pub fn entry_alone(&self, path: &Path, text: &str) -> Option<String> {
        let entry = self.find_in(path, text).ok()??;
        // The entry that `install` writes for Codex does not say who added it.
        let is_ours = entry.added_by().is_some() || matches!(self.syntax, Syntax::Toml);
        self.added(path, self.empty(), &entry.0).ok().filter(|_| is_ours)
    }

    /// Chooses the file for the entry. Fails if any file has a `crewline` entry that Crewline did
    /// not add.
    pub fn file_for_entry(&self, draft: &Draft, dir: &Path, vars: &Vars) -> Result<PathBuf> {
        let (files, mut holder) = ((self.files)(dir, vars), None);
        for path in &files {
            match self.find(draft, path)?.map(|entry| entry.added_by()) {
                Some(Some(_)) => holder = holder.or(Some(path)),
                Some(None) => {
                    let file = path.display();
                    let cause = format!(
                        "{file} has an MCP server called crewline that Crewline did not add"
                    );
                    return Err(Error::new(Code::ForeignEntry, cause)
                        .hint("Rename or remove it, then run this again."));
                }
                None => {}
            }
        }
        holder.or(files.first()).cloned().ok_or_else(|| Error::internal("a client has no file"))
    }

    /// Returns the edit that adds `entry` to `path`, or updates Crewline's existing entry.
    pub fn with_entry(&self, draft: &Draft, path: &Path, entry: &Value) -> Result<FileEdit> {
        let text = draft.read(path)?.unwrap_or(self.empty().to_owned());
        let text = match self.find(draft, path)? {
            None => self.added(path, &text, entry)?,
            Some(old) => match old.merged_with(entry) {
                entry if entry == old.0 => text,
                entry => self.added(path, &self.removed(path, &text)?, &entry)?,
            },
        };
        Ok((path.to_owned(), Some(text)))
    }

    /// Adds to `draft` the removal of the entry from `path`, if one of `added_by` added the entry.
    pub fn remove_entry(
        &self,
        draft: &mut Draft,
        path: &Path,
        added_by: &[AddedBy],
        was_made: bool,
    ) -> Result<()> {
        let by = self.ours_in(draft, path)?.and_then(|entry| entry.added_by());
        if by.is_some_and(|by| added_by.contains(&by)) {
            let rest = self.removed(path, &draft.read(path)?.unwrap_or_default())?;
            draft.extend([(path.into(), Some(rest).filter(|it| it != self.empty() || !was_made))]);
        }
        Ok(())
    }

    /// The contents assumed for a missing file.
    fn empty(&self) -> &'static str {
        match self.syntax {
            Syntax::Json(_) => EMPTY,
            Syntax::Yaml | Syntax::Toml => "",
        }
    }

    fn added(&self, path: &Path, text: &str, entry: &Value) -> Result<String> {
        match self.syntax {
            Syntax::Json(keys) => json_entry::added(path, text, keys, entry),
            Syntax::Yaml => yaml_entry::added(path, text, entry),
            Syntax::Toml => toml_entry::add(path, text, toml_entry::table_of(entry).into_table()),
        }
    }

    fn removed(&self, path: &Path, text: &str) -> Result<String> {
        match self.syntax {
            Syntax::Json(keys) => json_entry::removed(path, text, keys),
            Syntax::Yaml => yaml_entry::removed(path, text),
            Syntax::Toml => toml_entry::remove(path, text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merge_keeps_user_settings_and_drops_old_transport() {
        let old = ServerEntry(json!({
            "command": "/old", "args": ["mcp", "--name", "ann"], "cwd": "/x", "timeout": 9,
            "env": { "CREWLINE_HOME": "/old", "CREWLINE_TEAM": "api" },
            "tools": { "talk": "prompt" },
        }));
        let stdio =
            json!({ "command": "/new", "args": ["mcp"], "env": { "CREWLINE_HOME": "/new" } });
        let mut expected = old.0.clone();
        (expected["command"], expected["env"]["CREWLINE_HOME"]) = (json!("/new"), json!("/new"));
        assert_eq!(old.merged_with(&stdio), expected);

        let http = json!({ "url": "u", "tools": { "talk": "approve", "reply": "approve" } });
        assert_eq!(
            old.merged_with(&http),
            json!({ "url": "u", "timeout": 9, "tools": { "talk": "prompt", "reply": "approve" } })
        );
    }
}
