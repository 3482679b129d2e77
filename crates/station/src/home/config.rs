//! `config.toml`: global settings at the top, and a team's own under `[teams.SECTION]`.
//!
//! A section is usually the team's name. The hub knows the exceptions, which are cached beside the
//! file for when there is no daemon or the hub is unreachable.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crewline_protocol::ops::Sections;
use crewline_protocol::{Catalog, Code, Config, Error, Key, Kind, Layer, Name, Result};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::acp_entries::{self, AcpEntry};
use crate::sys::files::{self, Stamp, read_optional, write_private};
use crate::util::lock;
use crate::util::shell_word;

const CLIENTS: &str = "clients";
const TEAMS: &str = "teams";
pub(crate) const SECTIONS_FILE: &str = "sections.json";

#[derive(Debug, Default)]
pub struct Loaded {
    pub config: Config,
    /// Unknown keys. They are not an error, since a newer version may have written them.
    pub ignored: Vec<String>,
}

/// Adds the configured agents to the clients that a machine knows, and returns them all.
pub type AddClients = fn(Vec<AcpEntry>) -> Result<Catalog>;

pub fn load(path: &Path, add_clients: AddClients) -> Result<Loaded> {
    let document = parse(path)?;
    let mut loaded = Loaded::default();
    let in_file =
        |error: Error| Error { message: format!("{}: {}", path.display(), error.message), ..error };
    loaded.config.global =
        layer(document.as_table(), None, &mut loaded.ignored).map_err(in_file)?;
    let teams = document.get(TEAMS).and_then(Item::as_table_like);
    for (team, item) in teams.iter().flat_map(|teams| teams.iter()) {
        match item.as_table_like() {
            Some(table) => {
                let layer = layer(table, Some(team), &mut loaded.ignored).map_err(in_file)?;
                loaded.config.teams.insert(Config::section_key(team), layer);
            }
            None => loaded.ignored.push(format!("{TEAMS}.{team}")),
        }
    }
    let entries = acp_entries::read(document.get(CLIENTS), &mut loaded.ignored);
    let clients = entries.and_then(add_clients).map_err(in_file)?;
    for layer in loaded.config.teams.values().chain([&loaded.config.global]) {
        for (key, value) in layer {
            clients.check_routes(*key, value).map_err(in_file)?;
        }
    }
    loaded.config.clients = clients;
    loaded.config.sections = files::load(&path.with_file_name(SECTIONS_FILE))?.unwrap_or_default();
    Ok(loaded)
}

fn parse(path: &Path) -> Result<DocumentMut> {
    read_optional(path)?.unwrap_or_default().parse().map_err(|cause| not_toml(path, &cause))
}

pub(crate) fn not_toml(path: &Path, cause: &toml_edit::TomlError) -> Error {
    Error::new(Code::InvalidConfig, format!("{}: {}", path.display(), cause.to_string().trim_end()))
        .hint("Correct the file. It was not changed.")
}

fn layer(table: &dyn TableLike, team: Option<&str>, ignored: &mut Vec<String>) -> Result<Layer> {
    let mut layer = Layer::new();
    for (name, item) in
        table.iter().filter(|(name, _)| team.is_some() || ![TEAMS, CLIENTS].contains(name))
    {
        let Some(key) = Key::parse(name).ok().filter(|key| team.is_none() || key.per_team()) else {
            ignored.push(team.map_or(name.to_owned(), |team| format!("{TEAMS}.{team}.{name}")));
            continue;
        };
        let text = (item.as_str().map(str::to_owned))
            .or(item.as_integer().map(|number| number.to_string()))
            .or(item.as_array().filter(|_| key == Key::Notify).and_then(shell_words))
            .or(item.as_array().filter(|_| matches!(key.kind(), Kind::List)).and_then(with_commas))
            .or(item.as_bool().map(|switch| switch.to_string()))
            .unwrap_or_else(|| {
                item.clone()
                    .into_value()
                    .map(|it| it.decorated("", "").to_string())
                    .unwrap_or_default()
            });
        // An empty list means no routes, whereas an empty string means all routes.
        let is_none = key == Key::Routes && item.as_array().is_some_and(|routes| routes.is_empty());
        layer.insert(key, key.check(if is_none { "none" } else { &text })?);
    }
    Ok(layer)
}

/// Joins a program and its arguments into one shell command. Codex's own `notify` uses this form.
fn shell_words(words: &toml_edit::Array) -> Option<String> {
    let quoted = words.iter().map(|word| word.as_str().map(shell_word));
    Some(quoted.collect::<Option<Vec<_>>>()?.join(" "))
}

fn with_commas(items: &toml_edit::Array) -> Option<String> {
    Some(items.iter().map(|item| item.as_str()).collect::<Option<Vec<_>>>()?.join(", "))
}

/// Sets or clears one value, keeping the rest of the file as it is.
pub(crate) fn edit(
    path: &Path,
    key: Key,
    section: Option<&str>,
    value: Option<&Value>,
) -> Result<()> {
    let mut document = parse(path)?;
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for name in section.into_iter().flat_map(|section| [TEAMS, section]) {
        let mut new = Table::new();
        new.set_implicit(true);
        let name = spelling(table, name);
        table = table.entry(&name).or_insert(new.into()).as_table_like_mut().ok_or_else(|| {
            Error::new(Code::InvalidConfig, format!("{}: `{name}` is not a table", path.display()))
        })?;
    }
    let name = spelling(table, key.as_str());
    let value: Option<toml_edit::Value> = value.map(|value| match value {
        Value::Bool(switch) => (*switch).into(),
        Value::String(text) => text.into(),
        number => number.as_i64().unwrap_or_default().into(),
    });
    match (value, table.get_mut(&name).and_then(Item::as_value_mut)) {
        (Some(mut value), Some(old)) => {
            // The decor holds a comment at the end of the line.
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        (Some(value), None) => drop(table.insert(&name, value.into())),
        (None, _) => drop(table.remove(&name)),
    }
    // Restore the line endings and the byte order mark, which the parser drops.
    let old = read_optional(path)?.unwrap_or_default();
    let text = document.to_string().replace("\r\n", "\n").replace('\n', files::newline_of(&old));
    write_private(path, &format!("{}{text}", files::split_mark(&old).0))
}

/// How the file already spells `name`, since names are compared without case.
fn spelling(table: &dyn TableLike, name: &str) -> String {
    let mut spellings = table.iter().map(|(spelling, _)| spelling);
    spellings.find(|it| it.to_lowercase() == name.to_lowercase()).unwrap_or(name).to_owned()
}

/// Holds the current settings, and calls `apply` whenever they are reloaded.
pub struct Watcher {
    pub path: PathBuf,
    add_clients: AddClients,
    seen: Mutex<Stamp>,
    current: Mutex<Arc<Config>>,
    apply: Box<dyn Fn(Arc<Config>) + Send + Sync>,
}

impl Watcher {
    pub fn new(
        path: PathBuf,
        add_clients: AddClients,
        apply: Box<dyn Fn(Arc<Config>) + Send + Sync>,
    ) -> Result<Self> {
        let watcher =
            Self { path, add_clients, seen: Mutex::default(), current: Mutex::default(), apply };
        watcher.reload()?;
        Ok(watcher)
    }

    pub fn reload(&self) -> Result<Loaded> {
        *lock(&self.seen) = files::stamp(&self.path);
        let mut loaded = load(&self.path, self.add_clients)?;
        loaded.config.borrowed.clone_from(&self.current().borrowed);
        *lock(&self.current) = Arc::new(loaded.config.clone());
        (self.apply)(self.current());
        Ok(loaded)
    }

    /// Applies the settings from a team's `tmux-team.json`, replacing any borrowed earlier.
    pub fn borrow(&self, team: &Name, layer: Layer) {
        let section = Config::section_key(self.current().section_of(team.as_str()));
        Arc::make_mut(&mut lock(&self.current)).borrowed.insert(section, layer);
        (self.apply)(self.current());
    }

    /// Stores the teams' sections, and returns whether they changed.
    pub fn set_sections(&self, sections: Sections) -> bool {
        if self.current().sections == sections {
            return false;
        }
        if let Err(error) = files::save(&self.path.with_file_name(SECTIONS_FILE), &sections) {
            tracing::warn!(%error, "the teams' sections were not saved");
        }
        Arc::make_mut(&mut lock(&self.current)).sections = sections;
        true
    }

    pub fn current(&self) -> Arc<Config> {
        lock(&self.current).clone()
    }

    /// Reloads the settings if the file has changed, and returns whether it had.
    pub fn reload_if_changed(&self) -> bool {
        let has_changed = files::stamp(&self.path) != *lock(&self.seen);
        if has_changed && let Err(error) = self.reload() {
            tracing::warn!(%error, "the earlier settings stay in force");
        }
        has_changed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(path: &Path) -> Result<Loaded> {
        super::load(path, |_| Ok(Catalog::default()))
    }

    fn file(text: &str) -> tempfile::NamedTempFile {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        file
    }

    #[test]
    fn bom_crlf_and_key_case_are_tolerated() {
        let clean = load(file("maxHops = 7\n[teams.api]\nautoJoin = false\n").path()).unwrap();
        let typed = "\u{feff}# mine\r\nMaxHops = \"7\"\r\n[teams.API]\r\nautojoin = 'off'";
        assert_eq!(load(file(typed).path()).unwrap().config, clean.config);
        assert_eq!(clean.config.lookup(Key::MaxHops, Some("api")).value, 7);
    }

    #[test]
    fn notify_can_be_a_list_of_words() {
        let loaded = load(file(r#"notify = ["say it", "it's $HOME"]"#).path()).unwrap();
        assert_eq!(
            loaded.config.get(crewline_protocol::setting::NOTIFY, None),
            r"'say it' 'it'\''s $HOME'"
        );
    }

    #[test]
    fn errors_name_the_line_or_key() {
        let error = |text| load(file(text).path()).unwrap_err().message;
        assert!(error("a = 1\nmaxHops = \n").contains("line 2"));
        assert!(error("maxHops = 1.5").contains("maxHops cannot be \"1.5\""));
        assert_eq!(load(file("maxHop = 1").path()).unwrap().ignored, ["maxHop"]);
    }

    #[test]
    fn an_edit_keeps_comments() {
        let file = file("# why\nmaxHops = 7 # few\n");
        edit(file.path(), Key::MaxHops, None, Some(&9.into())).unwrap();
        edit(file.path(), Key::AutoJoin, Some("api"), Some(&false.into())).unwrap();
        let text = std::fs::read_to_string(&file).unwrap();
        assert_eq!(text, "# why\nmaxHops = 9 # few\n\n[teams.api]\nautoJoin = false\n");
    }
}
