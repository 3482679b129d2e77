//! The `[clients.NAME]` tables of `config.toml`, each of which adds an agent that speaks the Agent
//! Client Protocol.

use crewline_protocol::{ClientId, Code, Error, Name, Result};
use toml_edit::{Item, TableLike};

const EXAMPLE: &str =
    r#"An entry is `[clients.kimi]`, with `acp = ["kimi", "acp"]` on the next line."#;
const KEYS: [&str; 4] = ["acp", "state", "env", "ports"];

#[derive(Debug, Clone, PartialEq)]
pub struct AcpEntry {
    pub id: ClientId,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The paths that hold its login and conversations. Each is absolute or starts with `~/`.
    pub state: Vec<String>,
    /// The secret variables that it needs, as `NAME` or `PREFIX*`.
    pub env: Vec<String>,
    /// The ports of this machine that it may reach.
    pub ports: Vec<u16>,
}

/// Reads the `clients` table. Unknown keys are added to `ignored`.
pub(super) fn read(clients: Option<&Item>, ignored: &mut Vec<String>) -> Result<Vec<AcpEntry>> {
    let invalid = |cause: String| Error::new(Code::InvalidConfig, cause).hint(EXAMPLE);
    let Some(clients) = clients else { return Ok(Vec::new()) };
    let clients =
        clients.as_table_like().ok_or_else(|| invalid("`clients` is not a table".into()))?;
    let mut entries = Vec::<AcpEntry>::new();
    for (name, item) in clients.iter() {
        let in_entry = |cause: &str| invalid(format!("[clients.{name}] {cause}"));
        let table = item.as_table_like().ok_or_else(|| in_entry("is not a table"))?;
        let unknown = table.iter().filter(|(key, _)| !KEYS.contains(&&*key.to_lowercase()));
        ignored.extend(unknown.map(|(key, _)| format!("clients.{name}.{key}")));
        let entry = entry(name, table).map_err(|cause| in_entry(&cause))?;
        if entries.iter().any(|it| it.id == entry.id) {
            return Err(in_entry("is there twice"));
        }
        entries.push(entry);
    }
    Ok(entries)
}

fn entry(name: &str, table: &dyn TableLike) -> Result<AcpEntry, String> {
    let id = ClientId::from_word(&name.to_lowercase())
        .filter(|id| *id != ClientId::CUSTOM && Name::for_agent(id.as_str()).is_ok())
        .ok_or("needs another name, of at most 32 letters, digits and hyphens")?;
    let texts = |key| list(table, key, "strings", |it| it.as_str().map(str::to_owned));
    let ports = list(table, "ports", "port numbers", |it| {
        it.as_integer()?.try_into().ok().filter(|it| *it > 0)
    })?;
    let (command, state, env) = (texts("acp")?, texts("state")?, texts("env")?);
    let is_anchored = |path: &str| path.starts_with('/') || path.starts_with("~/");
    let program = command.first().filter(|it| !it.is_empty()).ok_or("has no `acp` command")?;
    if !is_anchored(program) && program.contains(['/', ' ']) {
        return Err(format!(
            "must begin `acp` with a program's name or its full path, not {program:?}"
        ));
    }
    match state.iter().find(|path| !is_anchored(path)) {
        Some(path) => {
            Err(format!("has {path:?} in `state`, where each path must start with / or ~/"))
        }
        None => Ok(AcpEntry { id, command, state, env, ports }),
    }
}

/// Reads a list. A single value counts as a list of one.
fn list<T>(
    table: &dyn TableLike,
    key: &str,
    kind: &str,
    read: impl Fn(&toml_edit::Value) -> Option<T>,
) -> Result<Vec<T>, String> {
    let Some((_, item)) = table.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)) else {
        return Ok(Vec::new());
    };
    let values = match item.as_array() {
        Some(values) => values.iter().map(read).collect(),
        None => item.as_value().and_then(read).map(|value| vec![value]),
    };
    values.ok_or_else(|| format!("needs a list of {kind} for `{key}`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Vec<AcpEntry>> {
        read(text.parse::<toml_edit::DocumentMut>().unwrap().get("clients"), &mut Vec::new())
    }

    #[test]
    fn case_and_single_values_are_tolerated() {
        let clean =
            parse("[clients.goose]\nacp = ['goose']\nstate = ['~/.goose']\nports = [11434]");
        let typed =
            parse("[clients.Goose]\r\nACP = 'goose'\r\nstate = '~/.goose'\r\nports = 11434");
        assert_eq!(typed.unwrap(), clean.unwrap());
    }

    #[test]
    fn each_mistake_is_named() {
        for (lines, cause) in [
            ("state = ['/a']", "has no `acp` command"),
            ("acp = 'goose acp'", "not \"goose acp\""),
            ("acp = ['bin/goose']", "full path"),
            ("acp = ['goose', 1]", "a list of strings for `acp`"),
            ("acp = 'goose'\nstate = '.goose'", "must start with / or ~/"),
            ("acp = 'goose'\nports = [70000]", "port numbers"),
            ("acp = 'goose'\n[clients.GOOSE]\nacp = 'goose'", "twice"),
            ("acp = 'goose'\n[clients.human]\nacp = 'goose'", "another name"),
        ] {
            let message = parse(&format!("[clients.goose]\n{lines}")).unwrap_err().message;
            assert!(message.contains(cause), "{message}");
        }
    }
}
