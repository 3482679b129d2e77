//! Claude Code's permission rules, moved from the user's files into a turn's own settings.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::client::headless::Binding;
use crate::client::headless::turn_log::{items, text};
use crate::home::folder;

/// The rules that deny reading or ask about it, from the answer to `list_permission_rules`.
///
/// A turn treats both kinds as deny rules, because a search skips a denied file but reads a file
/// that only has an ask rule.
pub fn read_restrictions(listed: &Value, config_dir: &Path, binding: &Binding) -> Vec<String> {
    let mut rules = BTreeSet::new();
    for entry in items(&listed["state"]["rules"]) {
        let rule = text(&entry["rule"]);
        let is_on_reading =
            ["Read", "Grep", "Glob"].contains(&rule.split('(').next().unwrap_or(rule));
        if is_on_reading && entry["behavior"] != "allow" {
            let anchors = match entry["source"] == "userSettings" {
                true => vec![config_dir.to_owned()],
                false => project_folders(binding),
            };
            rules.extend(anchors.iter().map(|anchor| anchored(rule, anchor)));
        }
    }
    rules.into_iter().collect()
}

/// The folders that a project's rule may be relative to: the agent's, and the top of its checkout.
pub fn project_folders(binding: &Binding) -> Vec<PathBuf> {
    let top = folder::checkout(&binding.cwd).filter(|top| *top != binding.cwd);
    [binding.cwd.clone()].into_iter().chain(top).collect()
}

/// Makes a rule's path absolute. `Read(/a)` is relative to the project of the file that it is in,
/// so in another file it must be `Read(//project/a)`.
pub fn anchored(rule: &str, anchor: &Path) -> String {
    match rule.split_once("(/") {
        Some((tool @ ("Read" | "Edit" | "Write"), path)) if !path.starts_with('/') => {
            format!("{tool}(/{}/{path}", escape_path(anchor))
        }
        _ => rule.to_owned(),
    }
}

/// The rules that deny reading and editing a file or folder.
pub fn deny_path(path: &Path) -> [String; 2] {
    ["Read", "Edit"].map(|tool| format!("{tool}(/{})", escape_path(path)))
}

/// Escapes a path for use in a rule, where it is a `.gitignore`-style pattern.
fn escape_path(path: &Path) -> String {
    let escape = |c: char| if "\\*?[]".contains(c) { format!("\\{c}") } else { c.to_string() };
    path.to_string_lossy().chars().map(escape).collect()
}
