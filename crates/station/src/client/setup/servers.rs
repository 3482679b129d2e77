//! Crewline's entry in a client's own list of MCP servers.
//!
//! Clients rewrite these files and drop their comments, and the Crewline home can be deleted. So an
//! entry says itself who added it, in a variable or a header, and any other is someone else's.

use std::path::{Path, PathBuf};

use crewline_protocol::{Code, Error, Result};
use serde_json::{Value, json};

use super::json_list::EMPTY;
use super::{Draft, Installer, Wanted, json_entry, toml_entry, yaml_entry};
use crate::sys::process::Vars;

pub const NAME: &str = "crewline";
pub const ADDED_BY_VAR: &str = "CREWLINE_ADDED_BY";
pub const ADDED_BY_HEADER: &str = "Crewline-Added-By";

/// What the clients call an entry's variables, and its headers.
const VARIABLES: [&str; 2] = ["env", "environment"];
const HEADERS: [&str; 2] = ["headers", "http_headers"];
const URLS: [&str; 2] = ["url", "serverUrl"];

crewline_protocol::words! {
    pub enum AddedBy { Install = "install", Connect = "connect" }
}

/// Where and how a client lists its servers.
pub struct Servers {
    /// Given its folder, every file that it reads them from. A new entry goes in the first.
    pub files: fn(&Path, &Vars) -> Vec<PathBuf>,
    pub syntax: Syntax,
    pub stdio: fn(Bridge) -> Value,
    /// From a URL and headers. Without it the client always runs the bridge.
    pub http: Option<fn(&str, Value) -> Value>,
    /// What else a connection needs in its folder, or why it cannot have one.
    pub beside_connection: fn(&Path) -> Result<Vec<Wanted>>,
}

pub enum Syntax {
    /// Also JSONC and JSON5. The keys lead to the object of servers.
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

    /// The entry as most clients spell it, after their own fields.
    pub fn with(self, mut entry: Value) -> Value {
        (entry["command"], entry["args"]) = (self.program.into(), self.args.into());
        entry["env"] = self.env;
        entry
    }
}

/// An entry that is in a file now.
pub struct Found(Value);

impl Found {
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

    /// `new`, with whatever the person has added or chosen here that still applies.
    fn updated_to(&self, new: &Value) -> Value {
        const OF_TRANSPORT: [&str; 5] = ["type", "transport", "command", "args", "oauth"];
        let is_of_transport = |key: &str| {
            [&OF_TRANSPORT[..], &VARIABLES, &HEADERS, &URLS].iter().any(|it| it.contains(&key))
        };
        let keeps_transport = self.url().is_some() == Found(new.clone()).url().is_some();
        let mut entry = new.clone();
        for (key, old) in self.0.as_object().into_iter().flatten() {
            match (entry.get_mut(key), old) {
                // Such as `--name`, after the same command.
                (Some(args), _) if key == "args" && *args == json!(["mcp"]) && old[0] == "mcp" => {
                    *args = old.clone()
                }
                (Some(Value::Object(fields)), Value::Object(old)) => {
                    for (name, value) in old {
                        if !is_of_transport(key) || !fields.contains_key(name) {
                            fields.insert(name.clone(), value.clone());
                        }
                    }
                }
                _ if is_of_transport(key) => {}
                (None, _) if !keeps_transport && ["cwd", "env_vars"].contains(&key.as_str()) => {}
                _ => entry[key] = old.clone(),
            }
        }
        entry
    }
}

/// Whether a file is worth parsing. One that Crewline never wrote to must not stop `uninstall`.
pub fn may_have_entry(text: &str) -> bool {
    text.contains(ADDED_BY_VAR) || text.contains(ADDED_BY_HEADER)
}

impl Servers {
    /// The entry that Crewline put in a file, if there is one.
    pub fn ours_in(&self, draft: &Draft, path: &Path) -> Result<Option<Found>> {
        let bytes = std::fs::read(path).unwrap_or_default();
        if !may_have_entry(&String::from_utf8_lossy(&bytes)) {
            return Ok(None);
        }
        Ok(self.find(draft, path)?.filter(|entry| entry.added_by().is_some()))
    }

    fn find(&self, draft: &Draft, path: &Path) -> Result<Option<Found>> {
        let Some(text) = draft.read(path)? else { return Ok(None) };
        self.find_in(path, &text)
    }

    fn find_in(&self, path: &Path, text: &str) -> Result<Option<Found>> {
        let entry = match self.syntax {
            Syntax::Json(keys) => json_entry::entry(path, text, keys)?,
            Syntax::Yaml => yaml_entry::entry(path, text)?,
            Syntax::Toml => toml_entry::entry_as_json(path, text)?,
        };
        Ok(entry.map(Found))
    }

    /// Returns a file that holds only the entry that Crewline has put in `text`.
    pub fn entry_alone(&self, path: &Path, text: &str) -> Option<String> {
        let entry = self.find_in(path, text).ok()??;
        // The entry that `install` writes for Codex does not say who added it.
        let is_ours = entry.added_by().is_some() || matches!(self.syntax, Syntax::Toml);
        self.added(path, self.empty(), &entry.0).ok().filter(|_| is_ours)
    }

    /// The file that the entry is to go in. Someone else's entry, in any, is refused.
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

    /// What `path` should hold, with `entry` in place of any of Crewline's.
    pub fn with_entry(&self, draft: &Draft, path: &Path, entry: &Value) -> Result<Wanted> {
        let text = draft.read(path)?.unwrap_or(self.empty().to_owned());
        let text = match self.find(draft, path)? {
            None => self.added(path, &text, entry)?,
            Some(old) => match old.updated_to(entry) {
                entry if entry == old.0 => text,
                entry => self.added(path, &self.removed(path, &text)?, &entry)?,
            },
        };
        Ok((path.to_owned(), Some(text)))
    }

    /// Drafts `path` without an entry that was added in one of these ways.
    pub fn take_out(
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

    /// What a file that is not there is taken to hold.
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
    fn a_new_entry_keeps_what_the_person_chose_and_nothing_of_another_transport() {
        let old = Found(json!({
            "command": "/old", "args": ["mcp", "--name", "ann"], "cwd": "/x", "timeout": 9,
            "env": { "CREWLINE_HOME": "/old", "CREWLINE_TEAM": "api" },
            "tools": { "talk": "prompt" },
        }));
        let stdio =
            json!({ "command": "/new", "args": ["mcp"], "env": { "CREWLINE_HOME": "/new" } });
        let mut expected = old.0.clone();
        (expected["command"], expected["env"]["CREWLINE_HOME"]) = (json!("/new"), json!("/new"));
        assert_eq!(old.updated_to(&stdio), expected);

        let http = json!({ "url": "u", "tools": { "talk": "approve", "reply": "approve" } });
        assert_eq!(
            old.updated_to(&http),
            json!({ "url": "u", "timeout": 9, "tools": { "talk": "prompt", "reply": "approve" } })
        );
    }
}
