//! The layers of each crate. A module may import only its own layer and those before it.

use std::path::{Path, PathBuf};

use super::{path, sources};

/// Each layer is one or more top-level modules, which may import each other.
type Layers = &'static [&'static [&'static str]];

const STATION: Layers = &[
    &["util"],
    &["sys"],
    &["home"],
    &["link"],
    &["git"],
    &["sandbox"],
    &["project"],
    &["tmux"],
    &["seats"],
    &["client"],
    &["clients"],
    &["attach"],
    &["activity"],
    &["panes"],
    &["install"],
    &["runner"],
    &["supervisor"],
    &["landing"],
    &["compat"],
    &["serve"],
];

const HUB: Layers = &[
    &["tls"],
    &["store"],
    &["call"],
    &[
        "access",
        "approvals",
        "history",
        "mail",
        "monitoring",
        "runs",
        "seats",
        "teams",
        "upkeep",
        "work",
    ],
    &["dispatch"],
    // The crate's root exports `http` and `mcp` from `edge`.
    &["edge", "http", "mcp"],
];

/// A crate's files, by their paths within `root`.
fn files_of(root: &str) -> Vec<(PathBuf, String)> {
    let root = path(root);
    let relative = |(file, text): (PathBuf, _)| (file.strip_prefix(&root).unwrap().into(), text);
    sources(&root).into_iter().map(relative).collect()
}

/// The first name of each path in `tree`, which is either one path or `{…}` with several.
fn first_names(tree: &str) -> Vec<&str> {
    fn name(text: &str) -> &str {
        text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
    }
    let Some(group) = tree.strip_prefix('{') else { return vec![name(tree)] };
    let (mut names, mut depth) = (vec![name(group)], 0);
    for (index, sign) in group.match_indices(['{', '}', ',']) {
        match sign {
            "{" => depth += 1,
            "}" if depth == 0 => break,
            "}" => depth -= 1,
            _ if depth == 0 => names.push(name(&group[index + 1..])),
            _ => {}
        }
    }
    names
}

/// The names that a file takes from its crate's root, through `crate::` or enough of `super::`.
fn names_from_the_root<'a>(file: &Path, text: &'a str) -> Vec<&'a str> {
    let depth = file.iter().count() - usize::from(file.ends_with("mod.rs"));
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    let mut names = Vec::new();
    for line in code {
        for root in ["crate::".to_owned(), "super::".repeat(depth)] {
            for (index, _) in line.match_indices(&root) {
                // A group can go on over several lines.
                let start = line.as_ptr() as usize - text.as_ptr() as usize + index + root.len();
                names.extend(first_names(&text[start..]));
            }
        }
    }
    names
}

/// Describes each import from a later layer, and each module that is in no layer.
fn violations(layers: Layers, files: &[(PathBuf, String)]) -> Vec<String> {
    let layer_of = |module: &str| layers.iter().position(|layer| layer.contains(&module));
    let mut found = Vec::new();
    for (file, text) in files.iter().filter(|(file, _)| file != Path::new("lib.rs")) {
        let module = file.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        let Some(own) = layer_of(module) else {
            found.push(format!("{} is in no layer", file.display()));
            continue;
        };
        let later =
            names_from_the_root(file, text).into_iter().filter(|it| layer_of(it) > Some(own));
        found.extend(later.map(|name| format!("{} imports {name}", file.display())));
    }
    found
}

#[test]
fn the_station_keeps_to_its_layers() {
    assert_eq!(violations(STATION, &files_of("crates/station/src")), [""; 0]);
}

#[test]
fn the_hub_keeps_to_its_layers() {
    assert_eq!(violations(HUB, &files_of("crates/hub/src")), [""; 0]);
}

#[test]
fn a_planted_wrong_way_import_is_found() {
    for planted in [
        "use crate::serve::Station;",
        "use crate::{\n    home::{config, folder},\n    serve,\n};",
        "fn f() { crate::serve::Station::start(); }",
        "use super::super::serve::Station;",
    ] {
        let mut files = files_of("crates/station/src");
        let seat = files.iter_mut().find(|(file, _)| file == Path::new("seats/seat.rs")).unwrap();
        seat.1 += planted;
        assert_eq!(violations(STATION, &files), ["seats/seat.rs imports serve"], "{planted}");
    }
    assert_eq!(violations(STATION, &[("new.rs".into(), String::new())]), ["new.rs is in no layer"]);
}

#[test]
fn only_serve_adds_methods_to_the_station() {
    super::assert_only_in(&["crates/station/src/serve"], &["impl Station "]);
}

#[test]
fn a_vendors_module_is_named_only_in_clients_and_compat() {
    let entries = path("crates/station/src/clients").read_dir().unwrap();
    let names = entries.map(|entry| entry.unwrap().path().file_stem().unwrap().to_owned());
    let names = names.map(|name| name.into_string().unwrap());
    let vendors = names.filter(|name| !["mod", "lookup", "tests", "windows"].contains(&&**name));
    let marks = Vec::from_iter(vendors.flat_map(|vendor| {
        [" ", ":", "(", "[", "{", "<", "&"].map(|before| format!("{before}{vendor}::"))
    }));
    let places = ["crates/station/src/clients", "crates/station/src/compat"];
    super::assert_only_in(&places, &Vec::from_iter(marks.iter().map(String::as_str)));
}

#[test]
fn only_sys_inspects_or_signals_processes_for_the_station() {
    super::assert_only_in(
        &["crates/station/src/sys", "src"],
        &["rustix::process", "rustix::termios"],
    );
}

#[test]
fn the_command_lines_client_does_not_import_the_hubs_server() {
    super::assert_only_in(&["src/daemon"], &["crewline_hub::http"]);
}
