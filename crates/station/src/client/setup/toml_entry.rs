//! Adding and removing Crewline's server entry in a user's TOML file.
//!
//! The entry is added and cut out as text, and the result is parsed again to be sure of it. Writing
//! the file back from a parsed form would change its line endings and other details.

use std::ops::Range;
use std::path::Path;

use crewline_protocol::Result;
use serde_json::Value;
use toml_edit::{Document, DocumentMut, InlineTable, Item, Table};

use super::servers::NAME;
use crate::home::config::not_toml;
use crate::sys::files::newline_of;

const SERVERS: &str = "mcp_servers";
const COMMENT: &str = "# Added by `crewline install`, and removed by `crewline uninstall`.";

pub fn parse(path: &Path, text: &str) -> Result<DocumentMut> {
    text.parse().map_err(|cause| not_toml(path, &cause))
}

pub fn entry(document: &DocumentMut) -> Option<Table> {
    document.get(SERVERS)?.get(NAME)?.clone().into_table().ok()
}

pub fn entry_as_json(path: &Path, text: &str) -> Result<Option<Value>> {
    let document = parse(path, text)?;
    let item = document.get(SERVERS).and_then(|servers| servers.get(NAME));
    Ok(item.and_then(|item| item.clone().into_value().ok()).as_ref().map(to_json))
}

fn to_json(value: &toml_edit::Value) -> Value {
    use toml_edit::Value as Toml;
    match value {
        Toml::String(it) => it.value().as_str().into(),
        Toml::Integer(it) => (*it.value()).into(),
        Toml::Float(it) => (*it.value()).into(),
        Toml::Boolean(it) => (*it.value()).into(),
        Toml::Datetime(it) => it.value().to_string().into(),
        Toml::Array(items) => items.iter().map(to_json).collect(),
        Toml::InlineTable(table) => table.iter().map(|(key, it)| (key, to_json(it))).collect(),
    }
}

pub fn table_of(object: &Value) -> InlineTable {
    let fields = object.as_object().into_iter().flatten();
    fields.filter_map(|(key, it)| Some((key, to_toml(it)?))).collect()
}

fn to_toml(value: &Value) -> Option<toml_edit::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(it) => (*it).into(),
        Value::Number(it) => it.as_i64().map(Into::into).or(it.as_f64().map(Into::into))?,
        Value::String(it) => it.into(),
        Value::Array(items) => items.iter().filter_map(to_toml).collect(),
        Value::Object(_) => table_of(value).into(),
    })
}

pub fn add(path: &Path, text: &str, entry: Table) -> Result<String> {
    let spanned = Document::parse(text).map_err(|cause| not_toml(path, &cause))?;
    // TOML does not let a `[section]` extend an inline table, so the entry goes inside it.
    if let Some(servers) = spanned.get(SERVERS).and_then(Item::as_inline_table)
        && let Some(span) = servers.span()
    {
        let (before, after) = text.split_at(span.start + 1);
        let end = if servers.is_empty() { ' ' } else { ',' };
        let added = format!("{before} {NAME} = {}{end}{after}", entry.into_inline_table());
        return parse(path, &added).map(|_| added);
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
    let newline = newline_of(text);
    let block = lines.join(newline);
    // Keep the file's final newline, or its lack of one, so that `remove` can restore the original.
    let added = match text {
        "" => format!("{block}{newline}"),
        _ if text.ends_with('\n') => format!("{text}{newline}{block}{newline}"),
        _ => format!("{text}{newline}{newline}{block}"),
    };
    parse(path, &added).map(|_| added)
}

pub fn remove(path: &Path, text: &str) -> Result<String> {
    let spanned = Document::parse(text).map_err(|cause| not_toml(path, &cause))?;
    if let Some(servers) = spanned.get(SERVERS).and_then(Item::as_inline_table) {
        let field = servers.get_key_value(NAME);
        let span = field.and_then(|(key, value)| Some(key.span()?.start..value.span()?.end));
        let rest = span.map_or(text.to_owned(), |span| without_inline_field(text, span));
        return parse(path, &rest).map(|_| rest);
    }
    let mut spans = Vec::new();
    spanned
        .get(SERVERS)
        .and_then(|servers| servers.get(NAME))
        .inspect(|entry| collect_spans(entry, &mut spans));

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

/// Cuts one field out of an inline table, with its comma and the spaces that `add` put around it.
fn without_inline_field(text: &str, field: Range<usize>) -> String {
    let (before, after) = (&text[..field.start], &text[field.end..]);
    let unspaced = before.strip_suffix(' ').unwrap_or(before);
    match (before.trim_end().strip_suffix(','), after.trim_start().strip_prefix(',')) {
        (_, Some(after)) => [unspaced, after].concat(),
        (Some(before), None) => [before.trim_end_matches(' '), after].concat(),
        (None, None) => [unspaced, after.strip_prefix(' ').unwrap_or(after)].concat(),
    }
}

/// Collects the spans of an entry, which can be spread over several places in the file.
fn collect_spans(item: &Item, spans: &mut Vec<Range<usize>>) {
    match item.as_table() {
        Some(table) => {
            spans.extend(table.span().filter(|_| !table.is_implicit() && !table.is_dotted()));
            table.iter().for_each(|(_, inner)| collect_spans(inner, spans));
        }
        None => spans.extend(item.span()),
    }
}
