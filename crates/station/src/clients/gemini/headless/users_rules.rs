//! Whether the user has a Gemini CLI rule that its ACP mode would skip.
//!
//! Under `auto_edit`, ACP runs the tools in [`UNCHECKED_TOOLS`] without consulting any policy.

use std::fs;
use std::path::PathBuf;

use toml_edit::{DocumentMut, Table};

use super::settings::{DIR, GeminiSettings};
use crate::client::headless::turn_log::{items, text};

const UNCHECKED_TOOLS: [&str; 3] = ["write_file", "replace", "web_fetch"];

/// Whether the user has a policy or setting that could deny one of [`UNCHECKED_TOOLS`], or ask
/// about it.
pub fn restrict_edits(settings: &GeminiSettings) -> bool {
    let in_settings = settings.layers().iter().any(|layer| {
        let tools = &layer.settings["tools"];
        let listed = items(&tools["confirmationRequired"]).iter().chain(items(&tools["exclude"]));
        // `core` denies every tool that it does not list.
        !tools["core"].is_null() || listed.map(text).any(may_cover_an_edit)
    });
    in_settings || policy_files(settings).into_iter().any(file_restricts_edits)
}

fn policy_files(settings: &GeminiSettings) -> Vec<PathBuf> {
    let entries =
        |dir: PathBuf| fs::read_dir(dir).into_iter().flatten().flatten().map(|it| it.path());
    let usual = [settings.dir.clone(), settings.cwd.join(DIR)].into_iter();
    usual
        .chain(entries(settings.dir.join("extensions")))
        .map(|dir| dir.join("policies"))
        .chain(settings.paths("/policyPaths"))
        .chain(settings.paths("/adminPolicyPaths"))
        .flat_map(|path| entries(path.clone()).chain([path]))
        .filter(|path| path.extension().is_some_and(|it| it == "toml"))
        .collect()
}

/// Whether a policy file could restrict edits. A file that cannot be parsed is assumed to.
fn file_restricts_edits(path: PathBuf) -> bool {
    let policy = fs::read_to_string(path).ok().and_then(|it| it.parse::<DocumentMut>().ok());
    policy.is_none_or(|policy| {
        policy.iter().any(|(_, rules)| {
            rules.as_array_of_tables().is_none_or(|rules| rules.iter().any(rule_restricts_edits))
        })
    })
}

fn rule_restricts_edits(rule: &Table) -> bool {
    if rule.get("decision").and_then(|it| it.as_str()) == Some("allow") {
        return false;
    }
    let Some(tools) = rule.get("toolName") else { return true };
    match tools.as_array() {
        Some(tools) => tools.iter().any(|tool| tool.as_str().is_none_or(may_cover_an_edit)),
        None => tools.as_str().is_none_or(may_cover_an_edit),
    }
}

fn may_cover_an_edit(tool: &str) -> bool {
    tool.contains('*') || UNCHECKED_TOOLS.iter().any(|name| tool.starts_with(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rule_that_could_stop_an_edit_counts() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("policy.toml");
        for (policy, restricts) in [
            ("", false),
            ("[[rule]]\ntoolName = 'write_file'\ndecision = 'allow'", false),
            ("[[rule]]\ntoolName = 'run_shell_command'\ndecision = 'deny'", false),
            ("[[rule]]\ntoolName = ['glob', 'replace']\ndecision = 'ask_user'", true),
            ("[[rule]]\ntoolName = '*'\ndecision = 'deny'", true),
            ("[[rule]]\nargsPattern = 'secret'\ndecision = 'deny'", true),
            ("[[safety_checker]]\ntoolName = 'write_file'", true),
            ("[[rule", true),
        ] {
            fs::write(&path, policy).unwrap();
            assert_eq!(file_restricts_edits(path.clone()), restricts, "{policy}");
        }
    }
}
