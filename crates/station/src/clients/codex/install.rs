//! Installing to Codex: an entry in its `config.toml`, and a skill.
//!
//! The entry is added and cut out as text, and the result is parsed again to be sure of it. Writing
//! the file back from a parsed form would change its line endings and other details.

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use crewline_protocol::{Code, Error, Result};
use toml_edit::{Array, Document, DocumentMut, InlineTable, Item, Table, value};

use crate::config::not_toml;
use crate::files::read_optional;
use crate::install::{Installer, Wanted, granted_tools, skill};

pub const CONFIG: &str = "config.toml";
/// Codex shows a model only a skill's name, so the name has to explain itself.
const SKILL_NAME: &str = "crewline-ask-other-agents";
const SERVERS: &str = "mcp_servers";
const NAME: &str = "crewline";
const COMMENT: &str = "# Added by `crewline install`, and removed by `crewline uninstall`.";

pub fn with_crewline(dir: &Path, installer: &Installer) -> Result<Vec<Wanted>> {
    let path = dir.join(CONFIG);
    let text = read_optional(&path)?.unwrap_or_default();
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
    Ok(vec![(path, Some(text)), (skill_path(dir), Some(skill(SKILL_NAME)))])
}

/// `was_made` says whether `install` made the file at a relative path.
pub fn without_crewline(dir: &Path, was_made: impl Fn(&Path) -> bool) -> Result<Vec<Wanted>> {
    let path = dir.join(CONFIG);
    let mut wanted = vec![(skill_path(dir), None)];
    if let Some(text) = read_optional(&path)?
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

fn parse(path: &Path, text: &str) -> Result<DocumentMut> {
    text.parse().map_err(|cause| not_toml(path, &cause))
}

fn entry(document: &DocumentMut) -> Option<Table> {
    document.get(SERVERS)?.get(NAME)?.clone().into_table().ok()
}

/// Whether `install` wrote it. Its comment cannot tell, since Codex drops that when it edits.
fn is_ours(entry: &Table) -> bool {
    let has = |table, key| entry.get(table).is_some_and(|table| table.get(key).is_some());
    has("env", "CREWLINE_HOME") && has("tools", "get_inbox")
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

/// What a table means, whatever its layout.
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

fn add(path: &Path, text: &str, entry: Table) -> Result<String> {
    let mut document = parse(path, text)?;
    // No table can be added to an inline one from outside it.
    if let Some(servers) = document.get_mut(SERVERS).and_then(Item::as_inline_table_mut) {
        servers.insert(NAME, entry.into_inline_table().into());
        return Ok(document.to_string());
    }
    let mut lines = vec![COMMENT.to_owned(), format!("[{SERVERS}.{NAME}]")];
    for (key, value) in &entry.into_inline_table() {
        let line = |key: String, value: &toml_edit::Value| {
            format!("{key} = {}", value.clone().decorated("", ""))
        };
        let name = toml_edit::Key::new(key);
        match value.as_inline_table().filter(|table| key == "tools" && !table.is_empty()) {
            Some(tools) => lines.extend(
                tools
                    .iter()
                    .map(|(tool, it)| line(format!("{name}.{}", toml_edit::Key::new(tool)), it)),
            ),
            None => lines.push(line(name.to_string(), value)),
        }
    }
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let block = lines.join(newline);
    // The file ends as it did, with a newline or without, so that `remove` can give it back.
    let added = match text {
        "" => format!("{block}{newline}"),
        _ if text.ends_with('\n') => format!("{text}{newline}{block}{newline}"),
        _ => format!("{text}{newline}{newline}{block}"),
    };
    parse(path, &added).map(|_| added)
}

fn remove(path: &Path, text: &str) -> Result<String> {
    let mut document = parse(path, text)?;
    if let Some(servers) = document.get_mut(SERVERS).and_then(Item::as_inline_table_mut) {
        return Ok(if servers.remove(NAME).is_some() {
            document.to_string()
        } else {
            text.to_owned()
        });
    }
    let spanned = Document::parse(text).map_err(|cause| not_toml(path, &cause))?;
    let mut spans = Vec::new();
    spanned
        .get(SERVERS)
        .and_then(|servers| servers.get(NAME))
        .inspect(|entry| gather(entry, &mut spans));

    let (mut kept, mut start) = (Vec::<&str>::new(), 0);
    let mut was_cut = false;
    for line in text.split_inclusive('\n') {
        let is_cut = spans.iter().any(|span| span.start < start + line.len() && start < span.end);
        if is_cut && !was_cut && kept.pop_if(|before| before.trim() == COMMENT).is_some() {
            kept.pop_if(|before| before.trim().is_empty());
        }
        kept.extend(Some(line).filter(|_| !is_cut));
        (start, was_cut) = (start + line.len(), is_cut);
    }
    let mut rest = kept.concat();
    if was_cut && !text.ends_with('\n') {
        let shorter = rest.strip_suffix("\r\n").or(rest.strip_suffix('\n')).unwrap_or(&rest).len();
        rest.truncate(shorter);
    }
    parse(path, &rest).map(|_| rest)
}

/// Where an entry is written, which can be in several places.
fn gather(item: &Item, spans: &mut Vec<Range<usize>>) {
    match item.as_table() {
        Some(table) => {
            spans.extend(table.span().filter(|_| !table.is_implicit() && !table.is_dotted()));
            table.iter().for_each(|(_, inner)| gather(inner, spans));
        }
        None => spans.extend(item.span()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Home;

    fn installed(text: &str, program: &str) -> Result<String> {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join(CONFIG), text).unwrap();
        let home = Home::locate(Some("/home/a \"b\"/.crewline".into())).unwrap();
        let installer = Installer { home, program: program.into(), vars: Default::default() };
        Ok(with_crewline(dir.path(), &installer)?.remove(0).1.unwrap())
    }

    #[test]
    fn any_layout_gets_the_entry_once_and_its_own_bytes_back() {
        for original in [
            "",
            "\n",
            "# only a comment",
            "model = 'x' # mine\n\n[mcp_servers.other]\ncommand = \"y\"\n\n# the end\n\n",
            "\u{feff}model = \"x\"\r\n[tui]\r\n\ta = 1\r\n",
            "model = \"x\"\r\nb = 1",
            "mcp_servers.other.command = 'y'\n",
            "mcp_servers = {other = { command = 'y' }}\n",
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
    fn what_was_added_since_is_kept() {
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
    fn someone_elses_entry_and_a_broken_file_are_refused() {
        let code = |text| installed(text, "/bin/crewline").unwrap_err().code;
        assert_eq!(code("[mcp_servers.crewline]\ncommand = 'other'\n"), Code::ForeignEntry);
        assert_eq!(code("[mcp_servers\n"), Code::InvalidConfig);
    }
}
