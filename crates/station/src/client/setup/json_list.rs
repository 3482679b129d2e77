//! Adding and removing one list item in a user's JSON file.
//!
//! The item is inserted as one piece of text, at the start of the deepest existing value on its key
//! path. Removing it therefore restores the file byte for byte, whatever the file's layout.

use std::path::Path;

use crewline_protocol::{Code, Error, Result};
use jsonc_parser::ast::Value;
use jsonc_parser::cst::{CstNode, CstRootNode};
use jsonc_parser::parse_to_ast;

use super::{FileEdit, WasMade};
use crate::sys::files::{read_optional, split_mark};

/// The contents assumed for a missing file.
pub const EMPTY: &str = "{}\n";

pub struct Entry {
    /// The key path from the top of the file to the list.
    keys: &'static [&'static str],
    text: String,
    quoted: String,
}

impl Entry {
    pub fn new(keys: &'static [&'static str], text: &str) -> Self {
        Self { keys, text: text.to_owned(), quoted: serde_json::Value::from(text).to_string() }
    }

    pub fn is_in(&self, text: &str) -> bool {
        match CstRootNode::parse(split_mark(text).1, &Default::default()) {
            Ok(root) => !self.nodes(&root).is_empty(),
            Err(_) => text.contains(&self.quoted),
        }
    }

    pub fn added(&self, path: &Path, text: &str) -> Result<String> {
        let body = split_mark(text).1;
        let parsed = parse_to_ast(body, &Default::default(), &Default::default())
            .map_err(|cause| invalid(path, cause))?;
        let (mut value, mut depth) = (parsed.value.as_ref(), 0);
        let (at, piece) = loop {
            match (value, self.keys.get(depth)) {
                (None, _) => break (0, self.whole_file()),
                (Some(Value::Array(list)), None) => {
                    break (list.range.start + 1, self.piece(depth, list.elements.is_empty()));
                }
                (Some(Value::Object(object)), Some(key)) => match object.get(key) {
                    Some(field) => (value, depth) = (Some(&field.value), depth + 1),
                    None => {
                        break (
                            object.range.start + 1,
                            self.piece(depth, object.properties.is_empty()),
                        );
                    }
                },
                _ => {
                    let cause = format!("it has no place for the list `{}`", self.keys.join("."));
                    return Err(invalid(path, cause));
                }
            }
        };
        let (before, after) = text.split_at(text.len() - body.len() + at);
        Ok(format!("{before}{piece}{after}"))
    }

    /// Formats the entry nested in the keys from `depth` on. Extra spaces distinguish those keys
    /// from the user's.
    fn piece(&self, depth: usize, is_alone: bool) -> String {
        let comma = if is_alone { "" } else { "," };
        match &self.keys[depth..] {
            [] => format!("{}{comma}", self.quoted),
            [key] => format!(r#" "{key}" : [ {} ]{comma} "#, self.quoted),
            [key, ..] => format!(r#" "{key}" : {{{}}}{comma} "#, self.piece(depth + 1, true)),
        }
    }

    fn whole_file(&self) -> String {
        format!("{{{}}} ", self.piece(0, true))
    }

    /// Returns the edit that removes the entry from a file, or `None` if the file lacks the entry.
    pub fn removal_edit(
        &self,
        dir: &Path,
        file: &str,
        was_made: WasMade,
    ) -> Result<Option<FileEdit>> {
        let path = dir.join(file);
        let Some(text) = read_optional(&path)?.filter(|text| self.is_in(text)) else {
            return Ok(None);
        };
        let rest = self.removed(&path, &text)?;
        Ok(Some((path, Some(rest).filter(|rest| rest != EMPTY || !was_made(file.as_ref())))))
    }

    fn removed(&self, path: &Path, text: &str) -> Result<String> {
        let pieces =
            (0..=self.keys.len()).flat_map(|depth| [false, true].map(|it| self.piece(depth, it)));
        let exact = [self.whole_file()].into_iter().chain(pieces).find(|it| text.contains(it));
        let is_valid = |rest: &String| {
            let rest = split_mark(rest).1;
            parse_to_ast(rest, &Default::default(), &Default::default()).is_ok()
        };
        let is_bare =
            |piece: &String| *piece == self.quoted && !text.contains(&format!("[{piece}]"));
        let exact = exact.filter(|piece| !is_bare(piece)).map(|it| text.replacen(&it, "", 1));
        if let Some(rest) = exact.filter(is_valid) {
            return Ok(rest);
        }
        // The user or their client has reformatted the file, so edit the syntax tree.
        let body = split_mark(text).1;
        let root =
            CstRootNode::parse(body, &Default::default()).map_err(|cause| invalid(path, cause))?;
        self.nodes(&root).into_iter().for_each(CstNode::remove);
        Ok(format!("{}{root}", &text[..text.len() - body.len()]))
    }

    fn nodes(&self, root: &CstRootNode) -> Vec<CstNode> {
        let list = self.keys.split_last().and_then(|(last, outer)| {
            let inner = outer.iter().try_fold(root.object_value()?, |it, key| it.object_value(key));
            inner?.array_value(last)
        });
        let is_ours = |node: &CstNode| {
            node.as_string_lit()
                .is_some_and(|it| it.decoded_value().is_ok_and(|it| it == self.text))
        };
        list.into_iter().flat_map(|list| list.elements()).filter(is_ours).collect()
    }
}

/// Builds the error for a file that must be strict JSON. It explains that comments are not allowed,
/// since the parser only reports an unexpected character.
pub fn not_json(path: &Path, text: &str, cause: &serde_json::Error) -> Error {
    let line = text.lines().nth(cause.line().saturating_sub(1)).unwrap_or_default();
    match line.as_bytes().get(cause.column().saturating_sub(1)) {
        Some(b'/' | b'#') => invalid(path, format!("{cause}: this file cannot have comments")),
        _ => invalid(path, cause),
    }
}

pub fn invalid(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(Code::InvalidConfig, format!("{}: {cause}", path.display()))
        .hint("Correct the file. It was not changed.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn add_then_remove_restores_the_file() {
        let path = Path::new("config.json");
        for entry in [Entry::new(&["list"], "./x"), Entry::new(&["outer", "list"], "/a \"b\"")] {
            for text in [
                "",
                "// Nothing yet\n",
                "{}\n",
                "\u{feff}{\r\n  // Mine\r\n  \"theme\": \"x\",\r\n}",
                "{ \"list\": [], \"outer\": {} }",
                "{ \"outer\": { \"list\": [] } }",
                "{\n\t\"list\": [\n\t\t\"a\" // first\n\t], \"outer\": {\"on\": true}\n}\n",
            ] {
                let with = entry.added(path, text).expect("it is added");
                let root = CstRootNode::parse(split_mark(&with).1, &Default::default());
                assert_eq!(entry.nodes(&root.expect("it is JSON")).len(), 1, "{with}");
                assert_eq!(entry.removed(path, &with).as_deref(), Ok(text));
            }
        }
    }

    #[test]
    fn reformatted_file_is_edited_and_invalid_file_is_refused() {
        let (path, entry) = (Path::new("config.json"), Entry::new(&["list"], "./x"));
        assert_eq!(
            entry.removed(path, "{\n  \"list\": [\n    \"a\",\n    \"./x\"\n  ]\n}\n").as_deref(),
            Ok("{\n  \"list\": [\n    \"a\"\n  ]\n}\n")
        );
        assert!(
            entry.added(path, "{ \"list\": \"a\" }").is_err() && entry.added(path, "{").is_err()
        );
    }
}
