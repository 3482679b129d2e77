//! The permission rules of an opencode agent: the user's own, for only the tools of its mode.
//!
//! The last rule that matches decides, and a session's or an agent's rules come after the user's.
//! So a rule that merely allowed a tool would undo the user's denials.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::super::Flavor;

const READING_TOOLS: [&str; 4] = ["read", "glob", "grep", "list"];
const OUTSIDE: &str = "external_directory";
const WEB: &str = "webfetch";
const ASKING_TOOLS: [&str; 3] = ["bash", WEB, OUTSIDE];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    pub permission: String,
    pub pattern: String,
    pub action: String,
}

impl Rule {
    fn new(permission: &str, pattern: &str, action: &str) -> Self {
        Self { permission: permission.into(), pattern: pattern.into(), action: action.into() }
    }
}

/// Limits the user's rules to the tools of the agent's mode. `user_rules` is the full list of rules
/// of the opencode agent that the user's window starts with.
///
/// opencode has no sandbox, so a writer asks before each use of [`ASKING_TOOLS`] that the user does
/// not deny. It may not ask for a path in `hidden`.
pub fn within_mode(
    flavor: &Flavor,
    user_rules: &[Rule],
    writes: bool,
    hidden: &[PathBuf],
) -> Vec<Rule> {
    // Kilo does not apply a denial of everything to paths outside the project.
    let mut rules = vec![Rule::new("*", "*", "deny"), Rule::new(OUTSIDE, "*", "deny")];
    for tool in READING_TOOLS.into_iter().chain(writes.then_some("edit")) {
        let for_tool = user_rules.iter().filter(|rule| matches(&rule.permission, tool));
        rules.extend(for_tool.map(|rule| Rule::new(tool, &rule.pattern, &rule.action)));
    }
    if writes {
        rules.extend(asking_for_protected(flavor, &rules));
    }
    for tool in ASKING_TOOLS.into_iter().filter(|_| writes) {
        let asking = |rule: &Rule| {
            Rule::new(tool, &rule.pattern, if rule.action == "deny" { "deny" } else { "ask" })
        };
        rules.extend(user_rules.iter().filter(|rule| matches(&rule.permission, tool)).map(asking));
    }
    rules.extend(
        hidden.iter().map(|path| Rule::new(OUTSIDE, &format!("{}/*", path.display()), "deny")),
    );
    // Keep the rule for the folder where opencode stores the rest of a long result for its model.
    let is_tool_output =
        |rule: &&Rule| rule.permission == OUTSIDE && rule.pattern.ends_with("/tool-output/*");
    rules.extend(user_rules.iter().rfind(is_tool_output).cloned());
    rules.push(Rule::new("crewline_*", "*", "allow"));
    rules
}

/// Returns rules that ask before an edit of the client's settings or Git's, unless `rules` deny it.
/// Those can name commands that the next turn would run.
fn asking_for_protected(flavor: &Flavor, rules: &[Rule]) -> Vec<Rule> {
    let pattern = |name: &&str| match flavor.project_dirs.contains(name) {
        true => format!("*{name}/*"),
        false => format!("*{name}"),
    };
    let protected = Vec::from_iter(
        flavor.project_files.iter().map(pattern).chain(["*.git".into(), "*.git/*".into()]),
    );
    let edits = || rules.iter().filter(|rule| rule.permission == "edit");
    let is_denied = |pattern: &str| {
        let last = edits().rfind(|rule| matches(&rule.pattern, pattern.trim_start_matches('*')));
        last.is_none_or(|rule| rule.action == "deny")
    };
    let asking = protected.iter().filter(|it| !is_denied(it));
    // A denial of only some of these files has to come last.
    let is_narrower = |rule: &&Rule| protected.iter().any(|it| matches(it, &rule.pattern));
    let denials = edits().filter(|rule| rule.action == "deny").filter(is_narrower);
    asking.map(|pattern| Rule::new("edit", pattern, "ask")).chain(denials.cloned()).collect()
}

/// Adapts rules for a session that runs outside `project`, where paths begin with `prefix`.
pub fn from_outside(rules: Vec<Rule>, project: &str, prefix: &str) -> Vec<Rule> {
    let with_prefixed = |rule: Rule| {
        let is_a_path = rule.permission == "read" && !rule.pattern.starts_with(['*', '/']);
        let prefixed = is_a_path
            .then(|| Rule { pattern: format!("{prefix}{}", rule.pattern), ..rule.clone() });
        [rule].into_iter().chain(prefixed)
    };
    let entry = Rule::new(OUTSIDE, &format!("{project}/*"), "allow");
    rules.into_iter().flat_map(with_prefixed).chain([entry]).collect()
}

/// Formats rules as the `permission` of an agent in a config, whose keys are read in order.
pub fn as_config(rules: &[Rule]) -> Value {
    let mut config = json!({});
    for Rule { permission, pattern, action } in rules {
        if permission == WEB {
            // A config has no patterns for this tool.
            config[WEB] = action.as_str().into();
            continue;
        }
        if let Some(patterns) = config[permission].as_object_mut() {
            patterns.shift_remove(pattern);
        }
        config[permission][pattern] = action.as_str().into();
    }
    config
}

fn matches(pattern: &str, name: &str) -> bool {
    let pattern = regex_lite::escape(pattern).replace(r"\*", ".*").replace(r"\?", ".");
    regex_lite::Regex::new(&format!("^{pattern}$")).is_ok_and(|it| it.is_match(name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clients::opencode::{Fork, Opencode};

    #[test]
    fn config_keeps_rule_order() {
        let user_rules = [
            ("*", "*", "allow"),
            ("read", "a/*", "allow"),
            ("re*", "*", "deny"),
            ("bash", "*", "allow"),
        ];
        let user_rules =
            user_rules.map(|(permission, pattern, action)| Rule::new(permission, pattern, action));
        let config = as_config(&within_mode(Opencode::FLAVOR, &user_rules, false, &[]));
        assert_eq!(config["read"].to_string(), r#"{"a/*":"allow","*":"deny"}"#);
        assert!(config["bash"].is_null() && config["edit"].is_null());
    }
}
