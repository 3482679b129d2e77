//! The files that the user has told Claude Code not to read, which are kept out of attachments.

use crewline_protocol::Result;
use serde_json::Value;

use crate::client::read_rules::{SettingsPaths, add_rule};
use crate::git::globs::Globs;
use crate::sys::files::settings_in;

/// Loads the `Read(PATTERN)` rules in `permissions.deny` and `permissions.ask`.
pub fn load(places: &SettingsPaths) -> Result<Globs> {
    let dir = places.config_dir("CLAUDE_CONFIG_DIR", ".claude");
    let mut files = vec![(dir.join("settings.json"), &dir)];
    for (source, project) in places.project_dirs() {
        let names = [".claude/settings.json", ".claude/settings.local.json"];
        files.extend(names.map(|name| (source.join(name), project)));
    }
    let mut globs = Globs::default();
    for (file, anchor) in files {
        let settings = settings_in(&file)?;
        let lists = ["deny", "ask"].map(|list| settings["permissions"][list].as_array());
        let rules = lists.into_iter().flatten().flatten().filter_map(Value::as_str);
        for pattern in rules.filter_map(|rule| rule.strip_prefix("Read(")?.strip_suffix(')')) {
            add_rule(&mut globs, pattern, &places.home, anchor, &places.projects);
        }
    }
    Ok(globs)
}
