//! Installing to opencode: a plugin for its server, one for its window, and a skill.
//!
//! Only a window's plugin can see which session is shown, and it must be listed in `tui.json`.

use std::path::{Path, PathBuf};

use crewline_protocol::{Code, Error, Result};
use jsonc_parser::ast::Value;
use jsonc_parser::cst::{CstNode, CstRootNode};
use jsonc_parser::parse_to_ast;
use serde_json::json;

use crate::files::read_optional;
use crate::install::{Installer, Setup, Wanted, WasMade, is_signed, skill, var};
use crate::signs::Sign;

const SERVER: &str = "plugins/crewline.js";
const WINDOW: &str = "crewline/window.js";
const SKILL: &str = "skills/crewline-agents/SKILL.md";
const LISTS: [&str; 2] = ["tui.json", "tui.jsonc"];
const KEY: &str = "plugin";
const ENTRY: &str = "./crewline/window.js";
const EMPTY: &str = "{}\n";

pub const SETUP: Setup = Setup {
    config_dir: |vars| {
        let usual = || Some(PathBuf::from(var(vars, "HOME")?).join(".config"));
        Some(var(vars, "XDG_CONFIG_HOME").map(PathBuf::from).or_else(usual)?.join("opencode"))
    },
    with_crewline,
    without_crewline,
    marker: |dir| dir.join(SERVER),
    is_window: |info| super::is_program(&info.name) && super::is_attended(info.process),
    tested_version: "1.19.5",
    examine: |exam| {
        vec![exam.seen("plugin", Sign::Hook, "Open `opencode`, without --pure.".into())]
    },
};

fn with_crewline(dir: &Path, installer: &Installer) -> Result<Vec<Wanted>> {
    for path in [SERVER, WINDOW].map(|file| dir.join(file)) {
        if is_signed(&path)? == Some(false) {
            return Err(Error::new(
                Code::ForeignEntry,
                format!("{} was not written by `install`", path.display()),
            ));
        }
    }
    let command = json!([vec![installer.program.clone()], installer.args("mcp")].concat());
    let socket = json!(installer.home.socket().to_string_lossy());
    let server =
        include_str!("server.mjs").replacen("COMMAND = []", &format!("COMMAND = {command}"), 1);
    let window =
        include_str!("window.mjs").replacen(r#"SOCKET = """#, &format!("SOCKET = {socket}"), 1);
    let files = [(SERVER, server), (WINDOW, window), (SKILL, skill("crewline-agents"))];
    let mut wanted = Vec::from(files.map(|(file, text)| (dir.join(file), Some(text))));

    // opencode reads both, so one that is there already is preferred to a new one.
    let lists = LISTS.map(|file| dir.join(file));
    for path in &lists {
        if read_optional(path)?.is_some_and(|text| text.contains(ENTRY)) {
            return Ok(wanted);
        }
    }
    let path = lists.iter().find(|path| path.exists()).unwrap_or(&lists[0]);
    let text = read_optional(path)?.unwrap_or(EMPTY.to_owned());
    wanted.push((path.clone(), Some(listed(path, &text)?)));
    Ok(wanted)
}

fn without_crewline(dir: &Path, was_made: WasMade) -> Result<Vec<Wanted>> {
    let mut wanted = Vec::new();
    for file in LISTS {
        let path = dir.join(file);
        if let Some(text) = read_optional(&path)?.filter(|text| text.contains(ENTRY)) {
            let rest = unlisted(&path, &text)?;
            wanted
                .push((path, Some(rest).filter(|rest| rest != EMPTY || !was_made(file.as_ref()))));
        }
    }
    for (signed, files) in [(WINDOW, &[WINDOW][..]), (SERVER, &[SKILL, SERVER])] {
        if is_signed(&dir.join(signed))? == Some(true) {
            wanted.extend(files.iter().map(|file| (dir.join(file), None)));
        }
    }
    Ok(wanted)
}

fn invalid(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(Code::InvalidConfig, format!("{}: {cause}", path.display()))
        .hint("Correct the file. It was not changed.")
}

/// Puts the entry first in the list, or a list first in the file, as one piece of text. So cutting
/// that out again leaves every other byte, whatever the file's layout.
fn listed(path: &Path, text: &str) -> Result<String> {
    let body = text.trim_start_matches('\u{feff}');
    let parsed = parse_to_ast(body, &Default::default(), &Default::default())
        .map_err(|cause| invalid(path, cause))?;
    let (at, piece) = match &parsed.value {
        Some(Value::Object(object)) => match object.get(KEY).map(|it| &it.value) {
            Some(Value::Array(list)) => {
                (list.range.start + 1, piece(false, list.elements.is_empty()))
            }
            Some(_) => return Err(invalid(path, format!("`{KEY}` is not a list"))),
            None => (object.range.start + 1, piece(true, object.properties.is_empty())),
        },
        Some(_) => return Err(invalid(path, "it is not an object")),
        None => (0, format!("{{{}}} ", piece(true, true))),
    };
    let (before, after) = text.split_at(text.len() - body.len() + at);
    Ok(format!("{before}{piece}{after}"))
}

/// The entry as it is put in. A list of its own has spaces that tell it from the person's.
fn piece(with_list: bool, is_alone: bool) -> String {
    let comma = if is_alone { "" } else { "," };
    if with_list {
        format!(r#" "{KEY}" : [ "{ENTRY}" ]{comma} "#)
    } else {
        format!(r#""{ENTRY}"{comma}"#)
    }
}

fn unlisted(path: &Path, text: &str) -> Result<String> {
    let pieces = [
        format!("{{{}}} ", piece(true, true)),
        piece(true, false),
        piece(true, true),
        piece(false, false),
    ];
    let is_sound = |rest: &String| {
        parse_to_ast(rest.trim_start_matches('\u{feff}'), &Default::default(), &Default::default())
            .is_ok()
    };
    let exact = pieces
        .iter()
        .chain([&format!("[{}]", piece(false, true))])
        .find(|it| text.contains(*it))
        .map(|piece| text.replacen(piece, if piece.starts_with('[') { "[]" } else { "" }, 1));
    if let Some(rest) = exact.filter(is_sound) {
        return Ok(rest);
    }
    // The person, or opencode, has laid the file out anew.
    let body = text.trim_start_matches('\u{feff}');
    let root =
        CstRootNode::parse(body, &Default::default()).map_err(|cause| invalid(path, cause))?;
    let entries =
        root.object_value().and_then(|object| object.array_value(KEY)).map(|list| list.elements());
    let is_ours = |node: &CstNode| {
        node.as_string_lit().is_some_and(|it| it.decoded_value().is_ok_and(|it| it == ENTRY))
    };
    entries.into_iter().flatten().filter(is_ours).for_each(CstNode::remove);
    Ok(format!("{}{root}", &text[..text.len() - body.len()]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listing_and_unlisting_gives_the_bytes_back() {
        let path = Path::new("tui.json");
        for text in [
            "",
            "// Nothing yet\n",
            "{}\n",
            "\u{feff}{\r\n  // Mine\r\n  \"theme\": \"x\",\r\n}",
            "{ \"plugin\": [] }",
            "{\n\t\"plugin\": [\n\t\t\"a\" // first\n\t]\n}\n",
        ] {
            let with = listed(path, text).expect("it is listed");
            let root = CstRootNode::parse(with.trim_start_matches('\u{feff}'), &Default::default())
                .expect("it is JSON");
            assert!(
                root.object_value()
                    .and_then(|it| it.array_value(KEY))
                    .is_some_and(|it| it.to_string().contains(ENTRY)),
                "{with}"
            );
            assert_eq!(unlisted(path, &with).as_deref(), Ok(text));
        }
        let laid_out = format!("{{\n  \"plugin\": [\n    \"a\",\n    \"{ENTRY}\"\n  ]\n}}\n");
        assert_eq!(
            unlisted(path, &laid_out).as_deref(),
            Ok("{\n  \"plugin\": [\n    \"a\"\n  ]\n}\n")
        );
        assert!(listed(path, "{ \"plugin\": \"a\" }").is_err() && listed(path, "{").is_err());
    }
}
