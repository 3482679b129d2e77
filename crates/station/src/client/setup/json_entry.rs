//! Adding and removing Crewline's server entry in a user's JSON, JSONC or JSON5 file.
//!
//! The entry is inserted as one piece of text, at the start of the deepest existing object on its
//! key path, so removing it restores the file byte for byte. An object that is added to hold the
//! entry is marked by two spaces before it, to distinguish it from an empty object of the user's.

use std::path::Path;

use crewline_protocol::{Error, Result};
use jsonc_parser::ast::{self, Object, ObjectProp};
use jsonc_parser::common::Ranged;
use jsonc_parser::cst::CstRootNode;
use jsonc_parser::{ParseOptions, parse_to_ast, parse_to_serde_value};
use serde_json::{Value, json};

use super::json_list::invalid;
use super::servers::NAME;
use crate::sys::files::{newline_of, split_mark};

const MARK: &str = "  ";

fn options() -> ParseOptions {
    ParseOptions { allow_missing_commas: false, ..ParseOptions::default() }
}

pub fn entry(path: &Path, text: &str, keys: &[&str]) -> Result<Option<Value>> {
    let all: Value =
        parse_to_serde_value(split_mark(text).1, &options()).map_err(|it| invalid(path, it))?;
    Ok(keys.iter().chain([&NAME]).try_fold(&all, |it, key| it.get(key)).cloned())
}

fn root<'a>(path: &Path, body: &'a str, keys: &[&str]) -> Result<Option<Object<'a>>> {
    match parse_to_ast(body, &Default::default(), &options()).map_err(|it| invalid(path, it))?.value
    {
        None => Ok(None),
        Some(ast::Value::Object(root)) => Ok(Some(root)),
        Some(_) => Err(shape_error(path, keys)),
    }
}

fn shape_error(path: &Path, keys: &[&str]) -> Error {
    invalid(path, format!("`{}` must be a single object of servers", keys.join(".")))
}

/// Returns `text` with the entry added. `text` must have no entry yet.
pub fn added(path: &Path, text: &str, keys: &[&str], new: &Value) -> Result<String> {
    let ((bom, body), newline) = (split_mark(text), newline_of(text));
    let Some(root) = root(path, body, keys)? else {
        return added(path, &format!("{bom}{{}}{MARK}{newline}{body}"), keys, new);
    };
    let (mut object, mut depth) = (&root, 0);
    while let Some(field) = keys.get(depth).and_then(|key| object.get(key)) {
        let ast::Value::Object(inner) = &field.value else { return Err(shape_error(path, keys)) };
        (object, depth) = (inner, depth + 1);
    }

    let unit = indent_unit(body, &root);
    let lines = lines_of(&keys[depth..], new, unit);
    let indent = format!("{newline}{}", unit.repeat(depth + 1));
    let mut piece = format!("{indent}{}", lines.join(&indent));
    match object.properties.is_empty() {
        true => piece += &format!("{newline}{}", unit.repeat(depth)),
        false => piece.push(','),
    }
    let (before, after) = body.split_at(object.start() + 1);
    let with = format!("{bom}{before}{piece}{after}");
    // If a key occurs twice, a client reads the last one, so check that the new entry is found.
    match entry(path, &with, keys)?.as_ref() == Some(new) {
        true => Ok(with),
        false => Err(shape_error(path, keys)),
    }
}

fn indent_unit<'a>(body: &'a str, root: &Object) -> &'a str {
    let line = root.properties.first().and_then(|first| body[..first.start()].rsplit_once('\n'));
    line.map(|(_, indent)| indent)
        .filter(|it| !it.is_empty() && it.trim().is_empty())
        .unwrap_or("  ")
}

/// Formats the entry, nested in an object for each key that the file lacks.
fn lines_of(missing: &[&str], new: &Value, unit: &str) -> Vec<String> {
    let (opening, inner): (_, Vec<_>) = match missing {
        [key, rest @ ..] => (format!("\"{key}\":{MARK}{{"), lines_of(rest, new, unit)),
        [] => {
            let fields = new.as_object().into_iter().flatten();
            let fields: Vec<_> = fields.map(|(key, it)| format!("{}: {it}", json!(key))).collect();
            (format!("\"{NAME}\": {{"), fields.join(",\n").lines().map(str::to_owned).collect())
        }
    };
    let inner = inner.into_iter().map(|line| format!("{unit}{line}"));
    [opening].into_iter().chain(inner).chain(["}".to_owned()]).collect()
}

pub fn removed(path: &Path, text: &str, keys: &[&str]) -> Result<String> {
    let ((bom, body), newline) = (split_mark(text), newline_of(text));
    let Some(root) = root(path, body, keys)? else { return Ok(text.to_owned()) };
    // Each field on the way to the entry, with the object that it is in.
    let mut chain: Vec<(&Object, &ObjectProp)> = Vec::new();
    let mut next = Some(&root);
    for key in keys.iter().chain([&NAME]) {
        let Some((object, field)) = next.and_then(|it| Some((it, it.get(key)?))) else {
            return Ok(text.to_owned());
        };
        chain.push((object, field));
        next = field.value.as_object();
    }
    let is_added_wrapper = |(_, outer): (&Object, &ObjectProp),
                            (object, inner): (&Object, &ObjectProp)| {
        let around = [object.start() + 1..inner.start(), inner.end()..object.end() - 1];
        body[..outer.value.start()].ends_with(&format!(":{MARK}"))
            && around.into_iter().all(|it| body[it].trim().is_empty())
    };
    while let [.., outer, inner] = chain[..]
        && is_added_wrapper(outer, inner)
    {
        chain.pop();
    }

    let (object, field) = chain[chain.len() - 1];
    let closing = format!("{newline}{}", indent_unit(body, &root).repeat(chain.len() - 1));
    let rest = match cut_as_added(body, object, field, &closing) {
        Some(rest) => rest,
        // The user or their client has put something before the entry, so edit the syntax tree.
        None => {
            let root = CstRootNode::parse(body, &options()).map_err(|it| invalid(path, it))?;
            let outer = &keys[..chain.len() - 1];
            let object = outer.iter().fold(root.object_value(), |it, key| it?.object_value(key));
            object
                .and_then(|it| it.get(field.name.as_str()))
                .into_iter()
                .for_each(|it| it.remove());
            root.to_string()
        }
    };
    Ok(format!("{bom}{}", rest.strip_prefix(&format!("{{}}{MARK}{newline}")).unwrap_or(&rest)))
}

/// Cuts the entry out as text, if it is still laid out as it was added. `closing` is the text that
/// was inserted before the closing brace of an empty object.
fn cut_as_added(body: &str, object: &Object, field: &ObjectProp, closing: &str) -> Option<String> {
    let (before, after) = (&body[..=object.start()], &body[field.end()..]);
    let is_first = body[before.len()..field.start()].trim().is_empty();
    let is_alone = object.properties.len() == 1 && !body[field.end()..object.end()].contains(',');
    let after = after.strip_prefix(if is_alone { closing } else { "," }).filter(|_| is_first)?;
    Some(format!("{before}{after}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn new() -> Value {
        json!({ "command": "/a \"b\"\n", "env": { "A": "b" } })
    }

    #[test]
    fn add_then_remove_restores_any_layout() {
        let path = Path::new("config.json");
        for keys in [&["servers"][..], &["mcp", "servers"]] {
            for text in [
                "",
                "\u{feff}",
                "// Nothing yet\r\n",
                "{}",
                "{ }\n",
                "{\n}\n",
                "{ // mine\n}",
                "\u{feff}{\r\n  // Mine\r\n  \"thème\": \"x\",\r\n}",
                r#"{"servers":{},"mcp":{}}"#,
                "{\n  \"servers\": { },\n  \"mcp\" : { \"servers\" : {  } }\n}",
                "{\n\t\"servers\": {\n\t\t\"a\": {} // first\n\t},\n\t\"mcp\": {\"servers\": {\n\t}}\n}\n",
                "/* JSON5 */ {mcp: {servers: {a: {command: 'y', n: +.5,},},}, b: 0xFF}",
            ] {
                let with = added(path, text, keys, &new()).unwrap();
                assert_eq!(entry(path, &with, keys).unwrap(), Some(new()));
                let is_strict = |text: &str| text.parse::<Value>().is_ok();
                assert!(is_strict(&with) || !is_strict(text), "{with}");
                assert_eq!(removed(path, &with, keys).unwrap(), text, "{with}");
            }
        }
    }

    #[test]
    fn later_user_edits_are_kept() {
        let (path, keys) = (Path::new("config.json"), &["servers"][..]);
        let with = added(path, "{}\n", keys, &new()).unwrap();
        let without = |text: String| removed(path, &text, keys).unwrap();
        let parsed = |text: String| without(text).parse::<Value>().unwrap();
        assert_eq!(parsed(with.replacen('{', "{\n  \"a\": 1,", 1)), json!({ "a": 1 }));
        let first = with.replace("\"crewline\"", "\"b\": {},\n\"crewline\"");
        assert_eq!(parsed(first), json!({ "servers": { "b": {} } }));
        let last = with.replace("    }\n", "    }\n, \"b\": {}\n");
        assert_eq!(parsed(last), json!({ "servers": { "b": {} } }));
        assert_eq!(parsed(with.parse::<Value>().unwrap().to_string()), json!({ "servers": {} }));
        assert!(without(with.replace("\"crewline\"", "// mine\n\"crewline\"")).contains("// mine"));
    }

    #[test]
    fn wrongly_shaped_file_is_refused() {
        let twice = r#"{"servers": {}, "servers": {}}"#;
        for text in ["{", "[]", r#"{"servers": []}"#, r#"{"a": 1 "b": 2}"#, twice] {
            assert!(added("config.json".as_ref(), text, &["servers"], &new()).is_err(), "{text}");
        }
    }
}
