//! The rules that make a Gemini CLI writer ask before it acts, since it has no sandbox.
//!
//! Crewline's policy outranks the user's. So it repeats their rules for these tools, in the same
//! order, and asks wherever they would allow.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use crewline_protocol::ops::PermissionRequest;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, value};

use super::ADAPTER;
use super::settings::GeminiSettings;
use super::users_rules::policy_files;
use crate::client::headless::turn_log::{items, text};

const SHELL: &str = "run_shell_command";
const WEB: &str = "web_fetch";
const EDITS: [&str; 2] = ["write_file", "replace"];
const MAX_PRIORITY: i64 = 999;
/// Matches an edit of a file that [`is_plain_edit`] would ask about. Gemini CLI also finds a file by
/// the end of its path, and drops NUL from a path.
const PROTECTED_ARGS: &str =
    r#""file_path":"([^"]*(\.gemini|\.env"|\.git[/"]|i/settings\.json|u0000)|settings\.json)"#;

/// Whether a request is for an edit that a writer may make without its owner. Gemini CLI's settings
/// and Git's are excluded, since they can name commands that the next turn would run.
pub fn is_plain_edit(request: &PermissionRequest) -> bool {
    let is_protected = |name: &OsStr| {
        ADAPTER.project_files.iter().chain([&".git"]).any(|it| name.eq_ignore_ascii_case(it))
    };
    request.tool == "edit"
        && !request.paths.is_empty()
        && !request.paths.iter().any(|path| Path::new(path).iter().any(is_protected))
}

/// Builds the policy. A one-way turn cannot ask, so its edits are left to the approval mode.
pub fn for_writer(settings: &GeminiSettings, is_one_way: bool) -> String {
    let files = policy_files(settings).into_iter().filter_map(|path| fs::read_to_string(path).ok());
    let policies = Vec::from_iter(files.filter_map(|text| text.parse::<DocumentMut>().ok()));
    let users = policies.iter().filter_map(|it| it.get("rule")?.as_array_of_tables()).flatten();
    let (users, mut rules) = (Vec::from_iter(users), ArrayOfTables::new());
    for tool in [SHELL, WEB].into_iter().chain(EDITS) {
        if is_one_way && EDITS.contains(&tool) {
            let mut denial = rule(tool, "deny", MAX_PRIORITY);
            denial["argsPattern"] = value(PROTECTED_ARGS);
            rules.push(denial);
            continue;
        }
        rules.push(rule(tool, "ask_user", 0));
        rules.extend(
            users.iter().filter(|it| covers(it, tool)).map(|it| without_allowing(it, tool)),
        );
    }
    let excluded =
        settings.layers().into_iter().flat_map(|it| items(&it.settings["tools"]["exclude"]));
    for rest in excluded
        .filter_map(|it| text(it).strip_prefix(SHELL).or(text(it).strip_prefix("ShellTool")))
    {
        let mut denial = rule(SHELL, "deny", MAX_PRIORITY);
        if let Some(prefix) = rest.strip_prefix('(').and_then(|it| it.strip_suffix(')')) {
            denial["commandPrefix"] = value(prefix);
        }
        rules.push(denial);
    }
    let mut policy = DocumentMut::new();
    policy["rule"] = rules.into();
    policy.to_string()
}

fn rule(tool: &str, decision: &str, priority: i64) -> Table {
    Table::from_iter([
        ("toolName", value(tool)),
        ("decision", value(decision)),
        ("priority", value(priority)),
    ])
}

fn covers(rule: &Table, tool: &str) -> bool {
    let is_it = |name: Option<&str>| name.is_some_and(|it| it == tool || it == "*");
    !rule.contains_key("mcpName")
        && rule.get("toolName").is_none_or(|names| {
            is_it(names.as_str())
                || names.as_array().into_iter().flatten().any(|it| is_it(it.as_str()))
        })
}

fn without_allowing(users: &Table, tool: &str) -> Table {
    let is_denial = users.get("decision").and_then(Item::as_str) == Some("deny");
    // Each must outrank the rule that asks about everything.
    let priority =
        users.get("priority").and_then(Item::as_integer).unwrap_or(0).clamp(0, MAX_PRIORITY - 1)
            + 1;
    let mut repeated = rule(tool, if is_denial { "deny" } else { "ask_user" }, priority);
    for (key, condition) in users.iter() {
        repeated.entry(key).or_insert(condition.clone());
    }
    repeated
}
