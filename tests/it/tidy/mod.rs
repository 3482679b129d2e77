//! House rules, and docs that must agree with the code.

mod clients;
mod layers;
mod typescript;

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use crewline_protocol::ops::{Access, OpName};
use crewline_protocol::{Code, Key};
use crewline_rig::assert_generated;

pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

pub fn read(relative: &str) -> String {
    fs::read_to_string(path(relative)).unwrap()
}

/// Every Rust file under `folder`, with its text.
fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if entry.is_dir() {
            found.extend(sources(&entry));
        } else if entry.extension().is_some_and(|extension| extension == "rs") {
            found.push((entry.clone(), fs::read_to_string(entry).unwrap()));
        }
    }
    found
}

#[test]
fn dependencies_point_the_way_that_the_architecture_draws_them() {
    for (of, forbidden) in [
        ("protocol", &["crewline-hub", "crewline-station", "tokio", "rusqlite", "rustix"][..]),
        ("hub", &["crewline-station", "rustix", "toml_edit"]),
        ("station", &["crewline-hub", "rusqlite", "tokio-postgres"]),
    ] {
        let manifest = read(&format!("crates/{of}/Cargo.toml"));
        for name in forbidden {
            assert!(!manifest.lines().any(|line| line.starts_with(name)), "{of} depends on {name}");
        }
    }
}

/// Asserts that some of the product's files hold one of `marks`, and that all of those are in `places`.
#[track_caller]
fn assert_only_in(places: &[&str], marks: &[&str]) {
    let folders = ["src", "crates/protocol/src", "crates/hub/src", "crates/station/src"];
    let files = folders.iter().flat_map(|folder| sources(&path(folder)));
    let marked: Vec<_> =
        files.filter(|(_, text)| marks.iter().any(|it| text.contains(it))).collect();
    assert!(!marked.is_empty());
    for (file, _) in marked {
        assert!(
            places.iter().any(|it| file.starts_with(path(it))),
            "{} holds one of {marks:?}",
            file.display()
        );
    }
}

#[test]
fn sql_stays_in_the_store() {
    // The second has a query for opencode's own database.
    let places =
        ["crates/hub/src/store", "crates/station/src/clients/opencode/headless/session.rs"];
    assert_only_in(&places, &["\"SELECT ", "\"INSERT ", "\"UPDATE ", "\"DELETE "]);
}

#[test]
fn what_differs_between_systems_stays_in_their_modules() {
    // The second names the sandbox's own `/proc`, and reads nothing from it.
    let places = ["crates/station/src/sys/platform", "crates/station/src/sandbox/bubblewrap.rs"];
    assert_only_in(&places, &["target_os", "\"/proc", "libc::"]);
}

#[test]
fn every_link_in_the_manual_leads_somewhere_and_every_page_is_listed() {
    let in_group = |group| fs::read_dir(path("docs").join(group)).unwrap();
    let pages = ["guides", "reference", "internals"].into_iter().flat_map(in_group);
    let pages = Vec::from_iter(pages.map(|entry| entry.unwrap().path()));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    for page in pages.iter().chain([&path("README.md"), &path("CHANGELOG.md")]) {
        let text = fs::read_to_string(page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = |text: String| {
                text.lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            let leads = target.exists()
                && (heading.is_empty() || has_heading(fs::read_to_string(target).unwrap()));
            assert!(leads, "{}: {link} leads nowhere", page.display());
        }
    }
    for name in pages.iter().map(|page| page.strip_prefix(path("")).unwrap().display()) {
        assert!(read("README.md").contains(&format!("({name}) |")), "README.md lacks {name}");
    }
}

#[test]
fn every_failure_mode_has_a_test() {
    let tests = [sources(&path("tests/it")), sources(&path("crates/hub/tests"))].concat();
    let names = tests.iter().flat_map(|(_, text)| text.split("fn ").skip(1));
    let rows_shown: Vec<_> = names.flat_map(|name| name.split('_').take(3)).collect();
    let page = read("docs/internals/failure-modes.md").to_lowercase();
    let rows =
        Vec::from_iter(page.lines().filter_map(|line| line.strip_prefix("- ")?.split(':').next()));
    assert!(rows.len() >= 25);
    for row in rows {
        assert!(rows_shown.contains(&row), "no test's name begins with {row}_");
    }
}

#[test]
fn the_reference_of_settings_is_current() {
    const PAGE: &str = "docs/reference/settings.md";
    const MARK: &str = "<!-- The rest is generated from the table of settings. -->\n";
    let mut text = read(PAGE).split_once(MARK).unwrap().0.to_owned() + MARK;
    text += "\n## All settings\n\n| Setting | Default | Meaning |\n|---|---|---|\n";
    for key in Key::ALL {
        writeln!(text, "| `{key}` | `{}` | {} |", key.default(), key.meaning()).unwrap();
    }
    assert_generated(PAGE, &text);
}

#[test]
fn the_reference_of_operations_is_current() {
    const MARK: &str = "<!-- The rest is generated from the table of operations. -->\n";
    let page = read("docs/reference/operations.md");
    let mut text = page.split_once(MARK).unwrap().0.to_owned() + MARK + "\n## Operations\n";
    for op in OpName::ALL {
        let entry = op.entry();
        let Some(schema) = entry.schema.map(|schema| schema()) else { continue };
        let mut notes = vec![
            match entry.access {
                _ if matches!(op, OpName::GetStatus | OpName::StopDaemon) => {
                    "For anyone on the socket"
                }
                Access::Sender => "For agents, their detached jobs and the owner",
                Access::Reader => "For agents and the owner",
                Access::Owner | Access::Station => "For the owner",
                Access::InPerson => {
                    "For the owner, and not by a device's credential or a browser's"
                }
                Access::Admin => "For the hub's administrator",
            }
            .to_owned(),
        ];
        notes.extend(entry.confined.then(|| "open to a confined turn".to_owned()));
        notes.extend(entry.set.map(|set| format!("a tool of the `{set}` set")));
        notes.extend(entry.stores.then(|| "takes `key`".to_owned()));
        notes.extend((!op.is_served_over_http()).then(|| "not over HTTP".to_owned()));
        writeln!(text, "\n### `{op}`\n\n{}\n\n{}.", entry.summary, notes.join("; ")).unwrap();

        let fields = schema["properties"].as_object().unwrap();
        if !fields.is_empty() {
            text += "\n| Input | Type | |\n|---|---|---|\n";
        }
        for (name, field) in fields {
            let is_required = schema
                .get("required")
                .is_some_and(|it| it.as_array().unwrap().contains(&name.as_str().into()));
            let (kind, about) = (
                field["type"].as_str().unwrap(),
                field["description"].as_str().unwrap_or_default(),
            );
            writeln!(text, "| `{name}{}` | {kind} | {about} |", if is_required { "" } else { "?" })
                .unwrap();
        }
    }
    text += "\n## Error codes\n\n| Code | HTTP status | Exit code | Usual next step |\n|---|---|---|---|\n";
    for code in Code::ALL {
        let (status, exit) = (code.class().http_status(), code.class().exit_code());
        writeln!(text, "| `{}` | {status} | {exit} | {} |", code.as_str(), code.hint()).unwrap();
    }
    assert_generated("docs/reference/operations.md", &text);
}
