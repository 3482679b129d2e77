//! Adding and removing Crewline's server entry in a user's YAML file.
//!
//! The entry is inserted as one piece of text, with its value as a line of JSON, so removing it
//! restores the file byte for byte. A YAML edit can change the meaning of nearby lines, so an edit
//! is accepted only if everything but the entry still parses to the same values.

use std::path::Path;

use crewline_protocol::Result;
use serde_json::Value;
use yaml_edit::{Mapping, YamlFile, YamlNode};

use super::json_list::invalid;
use super::servers::NAME;
use crate::sys::files::{newline_of, split_mark};

const SERVERS: &str = "mcp_servers";
/// Distinguishes a key that was added to hold the entry from an empty key of the user's.
const MARK: &str = " # added by crewline";

pub fn entry(path: &Path, text: &str) -> Result<Option<Value>> {
    Ok(split_entry(path, split_mark(text).1)?.1)
}

/// Parses a YAML text into JSON.
pub fn settings(path: &Path, text: &str) -> Result<Value> {
    Ok(parse(path, split_mark(text).1)?.1.map_or(Value::Null, |root| object(&root)))
}

fn parse(path: &Path, body: &str) -> Result<(YamlFile, Option<Mapping>)> {
    let file: YamlFile = body.parse().map_err(|cause| invalid(path, cause))?;
    let root = file.document().and_then(|document| document.as_mapping());
    let is_something_else = file.document().is_some_and(|it| {
        it.as_sequence().is_some() || it.as_scalar().is_some_and(|it| !it.is_null())
    });
    if is_something_else || file.documents().count() > 1 {
        return Err(invalid(path, "it must be a single YAML mapping"));
    }
    Ok((file, root))
}

/// Parses a file, and returns its other settings and the entry separately.
fn split_entry(path: &Path, body: &str) -> Result<(Value, Option<Value>)> {
    let mut all = parse(path, body)?.1.map_or(Value::Null, |root| object(&root));
    let entry = all[SERVERS].as_object_mut().and_then(|servers| servers.remove(NAME));
    if all[SERVERS].as_object().is_some_and(|servers| servers.is_empty()) {
        all[SERVERS] = Value::Null;
    }
    Ok((all, entry))
}

fn object(mapping: &Mapping) -> Value {
    let text = |key: YamlNode| key.as_scalar().map_or(key.to_string(), |it| it.as_string());
    let fields = mapping.entries().map(|it| {
        (it.key_node().map(text).unwrap_or_default(), it.value_node().map_or(Value::Null, to_json))
    });
    fields.collect()
}

fn to_json(node: YamlNode) -> Value {
    match node {
        YamlNode::Mapping(mapping) => object(&mapping),
        YamlNode::Sequence(items) => items.values().map(to_json).collect(),
        YamlNode::Scalar(it) if it.is_quoted() => it.as_string().into(),
        YamlNode::Scalar(it) if it.is_null() => Value::Null,
        YamlNode::Scalar(it) => {
            let number = it.as_i64().map(Value::from).or(it.as_f64().map(Value::from));
            number.or(it.as_bool().map(Value::from)).unwrap_or(it.as_string().into())
        }
        other => other.to_string().trim().into(),
    }
}

/// The entry's text for each kind of place that it can be inserted in.
struct Pieces {
    /// For a file that is one flow mapping. `flow` is for a flow mapping of servers.
    flow_with_key: String,
    flow: String,
    /// For insertion before a `null` or `~`, which becomes part of a comment.
    over_null: String,
    block_with_key: String,
    /// A line of a block mapping of servers, without its indent.
    line: String,
}

impl Pieces {
    fn of(entry: &Value, newline: &str) -> Self {
        let (flow, line) = (format!("\"{NAME}\": {entry}"), format!("{NAME}: {entry}"));
        Self {
            flow_with_key: format!("\"{SERVERS}\":  {{{flow}}}"),
            over_null: format!("{{{flow}}}{MARK}, in place of "),
            block_with_key: format!("{SERVERS}:{MARK}{newline}  {line}"),
            flow,
            line,
        }
    }
}

/// Returns `text` with the entry added. `text` must have no entry yet.
pub fn added(path: &Path, text: &str, new: &Value) -> Result<String> {
    let ((bom, body), newline) = (split_mark(text), newline_of(text));
    let (root, pieces) = (parse(path, body)?.1, Pieces::of(new, newline));
    let start = |node: &YamlNode| node.byte_range().start as usize;
    let line_start = |at: usize| body[..at].rfind('\n').map_or(0, |it| it + 1);
    let first_key = |mapping: &Mapping| mapping.keys().next().map(|key| start(&key));
    let in_flow = |mapping: &Mapping, piece: &str| {
        let from = start(&YamlNode::Mapping(mapping.clone()));
        let comma = if mapping.is_empty() { "" } else { ", " };
        Some((from + body[from..].find('{')? + 1, format!("{piece}{comma}")))
    };
    let below = |key: usize, indent: String| {
        let end = body[key..].find(['\r', '\n']).map_or(body.len(), |it| key + it);
        Some((end, format!("{newline}{indent}{}", pieces.line)))
    };

    let field = root.as_ref().and_then(|root| root.find_entry_by_key(SERVERS));
    let key = field.as_ref().and_then(|it| it.key_node()).map(|key| start(&key));
    let block = &pieces.block_with_key;
    let places = match (&root, key, field.and_then(|it| it.value_node())) {
        (_, _, Some(YamlNode::Mapping(it))) if it.is_flow_style() => {
            vec![in_flow(&it, &pieces.flow)]
        }
        (_, Some(key), Some(YamlNode::Mapping(it))) => {
            vec![first_key(&it).and_then(|first| below(key, " ".repeat(first - line_start(first))))]
        }
        (_, Some(key), value) => vec![
            below(key, " ".repeat(key - line_start(key) + 2)),
            value.map(|null| (start(&null), pieces.over_null.clone())),
        ],
        (Some(root), ..) if root.is_flow_style() => vec![in_flow(root, &pieces.flow_with_key)],
        _ => {
            let lines = format!("{block}{newline}");
            let at_top = root.as_ref().and_then(first_key).map(|at| (at, lines.clone()));
            match body.is_empty() || body.ends_with('\n') {
                true => vec![Some((body.len(), lines)), at_top],
                // Try the top first, since an appended newline would become part of a final block
                // scalar.
                false => vec![at_top, Some((body.len(), format!("{newline}{block}")))],
            }
        }
    };
    let expected = Ok((split_entry(path, body)?.0, Some(new.clone())));
    let edits = places.into_iter().flatten();
    let mut edits = edits.map(|(at, piece)| format!("{}{piece}{}", &body[..at], &body[at..]));
    let with = edits.find(|with| split_entry(path, with) == expected);
    let no_place = || invalid(path, format!("it has no place for an entry under `{SERVERS}`"));
    Ok(format!("{bom}{}", with.ok_or_else(no_place)?))
}

pub fn removed(path: &Path, text: &str) -> Result<String> {
    let ((bom, body), newline) = (split_mark(text), newline_of(text));
    let (others, Some(entry)) = split_entry(path, body)? else { return Ok(text.to_owned()) };
    let Pieces { flow_with_key, flow, over_null, block_with_key, line } =
        Pieces::of(&entry, newline);
    let indented = body.lines().find(|it| it.trim_start() == line).unwrap_or(&line);
    let pieces = [
        format!("{block_with_key}{newline}"),
        format!("{newline}{block_with_key}"),
        format!("{newline}{indented}"),
        over_null,
        format!("{flow_with_key}, "),
        flow_with_key,
        format!("{flow}, "),
        flow,
    ];
    let exact = pieces.iter().map(|piece| body.replacen(piece, "", 1));
    // The fallback edits the syntax tree, in case the user or Hermes has reformatted the file.
    let (file, root) = parse(path, body)?;
    root.and_then(|root| root.get_mapping(SERVERS)).and_then(|servers| servers.remove(NAME));
    let expected = Ok((others, None));
    let rest = exact.chain([file.to_string()]).find(|rest| split_entry(path, rest) == expected);
    let entangled = || {
        invalid(path, "Crewline's entry cannot be taken out without changing others")
            .hint(format!("Take `{NAME}` out of `{SERVERS}` by hand. The file was not changed."))
    };
    Ok(format!("{bom}{}", rest.ok_or_else(entangled)?))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn new() -> Value {
        json!({ "command": "/a \"b\": #c", "args": ["mcp"], "env": { "A": "${B}" }, "timeout": 9 })
    }

    #[test]
    fn add_then_remove_restores_any_layout() {
        let path = Path::new("config.yaml");
        for text in [
            "",
            "\n",
            "# only a comment",
            "\u{feff}model: x # mine\r\nlist:\r\n- é\r\n",
            "---\nmodel: &m\n  a: 1\nother: *m\n...\n",
            "prompt: |\n  mcp_servers:\n    crewline: x",
            "mcp_servers:\nmodel: x\n",
            "mcp_servers:   # none yet\n",
            "mcp_servers:",
            "mcp_servers: null # none\nmodel: x\n",
            "mcp_servers: {}\n",
            "mcp_servers: {other: {command: y}}\n",
            "a: 1\r\nmcp_servers: # mine\r\n    # first\r\n    other:\r\n        command: y\r\n\r\n# end",
            r#"{"model":{"a":1}}"#,
            "{}",
        ] {
            let with = added(path, text, &new()).unwrap_or_else(|error| panic!("{text}: {error}"));
            assert_eq!(entry(path, &with).unwrap(), Some(new()));
            assert_eq!(removed(path, &with).unwrap(), text, "{with}");
        }
    }

    #[test]
    fn later_user_edits_are_kept() {
        let path = Path::new("config.yaml");
        let with = added(path, "a: 1\n", &new()).unwrap() + "  other: {}\n";
        assert_eq!(
            removed(path, &with).unwrap(),
            format!("a: 1\n{SERVERS}:{MARK}\n  other: {{}}\n")
        );
        let reformatted =
            "mcp_servers:\n  crewline:\n    args:\n    - mcp\n  b: {}\n# mine\nc: 1\n";
        assert_eq!(removed(path, reformatted).unwrap(), "mcp_servers:\n  b: {}\n# mine\nc: 1\n");
        let alone =
            removed(path, "mcp_servers:\n  crewline:\n    args:\n    - mcp\nc: 1\n").unwrap();
        assert!(!alone.contains(NAME) && alone.ends_with("\nc: 1\n"), "{alone}");
    }

    #[test]
    fn wrongly_shaped_file_is_refused() {
        for text in [
            "a: [1",
            "- a\n",
            "words\n",
            "mcp_servers: [a]\n",
            "mcp_servers: x\n",
            "a: 1\n---\nb: 2\n",
        ] {
            let with = added("config.yaml".as_ref(), text, &new());
            assert!(with.is_err(), "{with:?}");
        }
    }
}
