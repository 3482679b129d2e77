//! Installing to Codex: an entry in its `config.toml`, and a skill.

use std::path::Path;
use std::time::Duration;

use crewline_protocol::ops::OpName;
use crewline_protocol::{Code, Error, Result};
use serde_json::{Map, Value, json};
use toml_edit::{Array, InlineTable, Item, Table, value};

use crate::client::setup::servers::{ADDED_BY_VAR, NAME, Servers, Syntax};
use crate::client::setup::toml_entry::{add, entry, parse, remove};
use crate::client::setup::{Draft, FileEdit, Installer, granted_tools};
use crate::sys::files::read_optional;

pub const CONFIG: &str = "config.toml";
/// The skill's name. Codex shows a model only a skill's name, so the name has to explain itself.
const SKILL_NAME: &str = "crewline-ask-other-agents";

pub const SERVERS: Servers = Servers {
    files: |dir, _| vec![dir.join(CONFIG)],
    syntax: Syntax::Toml,
    stdio: |bridge| with_grants(bridge.with(json!({}))),
    http: Some(|url, headers| with_grants(json!({ "url": url, "http_headers": headers }))),
    connect_edits: |_| Ok(Vec::new()),
};

/// Adds the tool settings to `connect`'s entry, as [`fill_in`] does for `install`'s.
fn with_grants(mut entry: Value) -> Value {
    let grant = |tool: OpName| (tool.to_string(), json!({ "approval_mode": "approve" }));
    entry["omit_tools_from"] = json!(["deferred"]);
    entry["tools"] = granted_tools().map(grant).collect::<Map<_, _>>().into();
    entry
}

pub fn with_crewline(dir: &Path, installer: &Installer, draft: &Draft) -> Result<Vec<FileEdit>> {
    let path = dir.join(CONFIG);
    let text = draft.read(&path)?.unwrap_or_default();
    let current = entry(&parse(&path, &text)?);
    if current.as_ref().is_some_and(|entry| !is_ours(entry)) {
        let cause = format!(
            "{} has an MCP server called crewline that `install` did not add",
            path.display()
        );
        return Err(Error::new(Code::ForeignEntry, cause));
    }
    let mut wanted = current.clone().unwrap_or_default();
    fill_in(&mut wanted, installer);
    let text = match current.map(canonical) == Some(canonical(wanted.clone())) {
        true => text,
        false => add(&path, &remove(&path, &text)?, wanted)?,
    };
    Ok(vec![(path, Some(text)), (skill_path(dir), Some(installer.skill(SKILL_NAME)?))])
}

/// Returns the edits that uninstall Crewline. `was_made` says whether `install` made the file at a
/// relative path.
pub fn without_crewline(dir: &Path, was_made: impl Fn(&Path) -> bool) -> Result<Vec<FileEdit>> {
    let path = dir.join(CONFIG);
    let mut wanted = vec![(skill_path(dir), None)];
    // A broken file that Crewline never wrote to must not stop `uninstall`.
    if let Some(text) = read_optional(&path)?.filter(|text| text.contains("CREWLINE_HOME"))
        && entry(&parse(&path, &text)?).is_some_and(|entry| is_ours(&entry))
    {
        let rest = remove(&path, &text)?;
        wanted
            .push((path, Some(rest).filter(|rest| !rest.is_empty() || !was_made(CONFIG.as_ref()))));
    }
    Ok(wanted)
}

/// The tool timeout that the person has put in Crewline's entry, if any.
pub fn tool_timeout(dir: &Path) -> Option<Duration> {
    let seconds = setting(dir, "tool_timeout_sec")?;
    Duration::try_from_secs_f64(seconds.as_float().or(seconds.as_integer().map(|it| it as f64))?)
        .ok()
}

/// A value in Crewline's entry.
pub fn setting(dir: &Path, key: &str) -> Option<Item> {
    let path = dir.join(CONFIG);
    entry(&parse(&path, &read_optional(&path).ok()??).ok()?)?.remove(key)
}

pub fn skill_path(dir: &Path) -> std::path::PathBuf {
    dir.join("skills").join(SKILL_NAME).join("SKILL.md")
}

/// Whether `install` wrote the entry. The comment above the entry cannot be used, since Codex drops
/// it when it edits the file.
fn is_ours(entry: &Table) -> bool {
    let has = |table, key| entry.get(table).is_some_and(|table| table.get(key).is_some());
    has("env", "CREWLINE_HOME") && has("tools", "get_inbox") && !has("env", ADDED_BY_VAR)
}

/// Whether the person has written an entry of their own that leads to Crewline.
pub fn is_set_up_by_hand(dir: &Path) -> bool {
    let text = |key| setting(dir, key).and_then(|it| Some(it.as_str()?.to_owned()));
    text("command").is_some_and(|command| Path::new(&command).ends_with(NAME))
        || text("url").is_some_and(|url| url.contains("/mcp"))
}

/// Sets what Crewline needs, and keeps whatever else the person has put there.
fn fill_in(entry: &mut Table, installer: &Installer) {
    entry["command"] = value(&installer.program);
    let args = entry.get("args").and_then(Item::as_array);
    if args.and_then(|args| args.get(0)?.as_str()) != Some("mcp") {
        entry["args"] = value(Array::from_iter(["mcp"]));
    }
    // Codex passes a bridge almost no variables.
    entry["env"]["CREWLINE_HOME"] = value(installer.home.path().to_string_lossy().as_ref());
    // Otherwise most models are shown no tools, only the server's name.
    entry.entry("omit_tools_from").or_insert(value(Array::from_iter(["deferred"])));
    let tools = entry.entry("tools").or_insert(Table::new().into());
    for tool in granted_tools() {
        if let Some(tools) = tools.as_table_like_mut() {
            tools
                .entry(tool.as_str())
                .or_insert(value(InlineTable::from_iter([("approval_mode", "approve")])));
        }
    }
}

/// Formats a table in a canonical form, so that tables can be compared regardless of layout.
fn canonical(table: Table) -> String {
    fn write(value: &toml_edit::Value) -> String {
        match value {
            toml_edit::Value::InlineTable(table) => {
                let mut fields: Vec<_> =
                    table.iter().map(|(key, it)| format!("{key:?}={}", write(it))).collect();
                fields.sort();
                format!("{{{}}}", fields.join(","))
            }
            toml_edit::Value::Array(items) => {
                format!("{:?}", items.iter().map(write).collect::<Vec<_>>())
            }
            toml_edit::Value::String(text) => format!("{:?}", text.value()),
            other => other.clone().decorated("", "").to_string(),
        }
    }
    write(&table.into_inline_table().into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::home::Home;

    fn installed(text: &str, program: &str) -> Result<String> {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join(CONFIG), text).unwrap();
        let home = Home::locate(Some("/home/a \"b\"/.crewline".into())).unwrap();
        let installer = Installer { home, program: program.into(), vars: Default::default() };
        Ok(with_crewline(dir.path(), &installer, &Draft::default())?.remove(0).1.unwrap())
    }

    #[test]
    fn install_is_idempotent_and_reversible() {
        for original in [
            "",
            "\n",
            "# only a comment",
            "model = 'x' # mine\n\n[mcp_servers.other]\ncommand = \"y\"\n\n# the end\n\n",
            "\u{feff}model = \"x\"\r\n[tui]\r\n\ta = 1\r\n",
            "model = \"x\"\r\nb = 1",
            "mcp_servers.other.command = 'y'\n",
            "mcp_servers = {other = { command = 'y' }}\n",
            "mcp_servers = { docs = { command = \"d\" } }\r\nmodel = 'x'\r\n",
            "\u{feff}a = 'é'\r\nmcp_servers = { docs = { command = \"d\" } } # mine",
            "mcp_servers = {}",
            "mcp_servers = { }\r\n",
            "note = '''\n[mcp_servers.crewline]\n'''\n",
        ] {
            let once = installed(original, "/bin/crewline").unwrap();
            let entry = entry(&once.parse().unwrap()).unwrap();
            assert_eq!(entry["env"]["CREWLINE_HOME"].as_str(), Some("/home/a \"b\"/.crewline"));
            assert_eq!(entry["tools"]["talk"]["approval_mode"].as_str(), Some("approve"));
            assert_eq!(installed(&once, "/bin/crewline").unwrap(), once);
            assert_eq!(remove(CONFIG.as_ref(), &once).unwrap(), original);
        }
    }

    #[test]
    fn later_user_edits_are_kept() {
        let later = "\n# trusted\n[projects.\"/a\"]\ntrust_level = \"trusted\"\n";
        let edited =
            installed("a = 1\n", "/old/crewline").unwrap() + "tool_timeout_sec = 9\n" + later;
        assert_eq!(remove(CONFIG.as_ref(), &edited).unwrap(), format!("a = 1\n{later}"));

        let moved = installed(&edited, "/new/crewline").unwrap();
        let entry = entry(&moved.parse().unwrap()).unwrap();
        assert_eq!(entry["command"].as_str(), Some("/new/crewline"));
        assert_eq!(entry["tool_timeout_sec"].as_integer(), Some(9));
        assert!(moved.contains(later));
    }

    #[test]
    fn inline_entry_is_removed_at_any_position() {
        for (text, rest) in [
            ("mcp_servers = { a = {} , crewline = {} }\r\n", "mcp_servers = { a = {} }\r\n"),
            ("mcp_servers = { a = {}, crewline = {}, b = {} }", "mcp_servers = { a = {}, b = {} }"),
        ] {
            assert_eq!(remove(CONFIG.as_ref(), text).unwrap(), rest);
        }
    }

    #[test]
    fn someone_elses_entry_and_a_broken_file_are_refused() {
        let code = |text| installed(text, "/bin/crewline").unwrap_err().code;
        assert_eq!(code("[mcp_servers.crewline]\ncommand = 'other'\n"), Code::ForeignEntry);
        assert_eq!(code("[mcp_servers\n"), Code::InvalidConfig);
    }
}
