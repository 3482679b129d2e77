//! Whether the user has a Gemini CLI rule about edits that a turn over ACP would skip.
//!
//! Such a turn asks about every edit, and Crewline allows the plain ones. It cannot tell which of
//! those requests a rule of the user's caused.

use std::fs;
use std::path::PathBuf;

use toml_edit::{DocumentMut, Table};

use super::settings::{DIR, GeminiSettings};
use crate::client::headless::turn_log::{items, text};

const EDIT_TOOLS: [&str; 2] = ["write_file", "replace"];

/// Whether the user has a setting or a rule that could stop an edit, other than a plain denial.
pub fn restrict_edits(settings: &GeminiSettings) -> bool {
    let in_settings = settings.layers().iter().any(|layer| {
        let tools = &layer.settings["tools"];
        let listed = items(&tools["confirmationRequired"]).iter().chain(items(&tools["exclude"]));
        // `core` denies every tool that it does not list.
        !tools["core"].is_null() || listed.map(text).any(may_cover_an_edit)
    });
    in_settings || policy_files(settings).into_iter().any(file_restricts_edits)
}

pub fn policy_files(settings: &GeminiSettings) -> Vec<PathBuf> {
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
    let decision = rule.get("decision").and_then(|it| it.as_str());
    if decision == Some("allow") || decision == Some("deny") && !rule.contains_key("modes") {
        return false;
    }
    let Some(tools) = rule.get("toolName") else { return true };
    match tools.as_array() {
        Some(tools) => tools.iter().any(|tool| tool.as_str().is_none_or(may_cover_an_edit)),
        None => tools.as_str().is_none_or(may_cover_an_edit),
    }
}

fn may_cover_an_edit(tool: &str) -> bool {
    tool.contains('*') || EDIT_TOOLS.iter().any(|name| tool.starts_with(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rule_that_acp_would_skip_counts() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("policy.toml");
        for (policy, restricts) in [
            ("", false),
            ("[[rule]]\ntoolName = 'write_file'\ndecision = 'allow'", false),
            ("[[rule]]\ntoolName = 'run_shell_command'\ndecision = 'deny'", false),
            ("[[rule]]\ntoolName = ['glob', 'replace']\ndecision = 'ask_user'", true),
            ("[[rule]]\ntoolName = '*'\ndecision = 'deny'", false),
            ("[[rule]]\ntoolName = '*'\ndecision = 'deny'\nmodes = ['autoEdit']", true),
            ("[[rule]]\nargsPattern = 'secret'\ndecision = 'ask_user'", true),
            ("[[safety_checker]]\ntoolName = 'write_file'", true),
            ("[[rule", true),
        ] {
            fs::write(&path, policy).unwrap();
            assert_eq!(file_restricts_edits(path.clone()), restricts, "{policy}");
        }
    }
}
