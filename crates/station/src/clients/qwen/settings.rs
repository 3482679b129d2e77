//! The user's Qwen Code settings.

use std::path::PathBuf;

use crewline_protocol::ops::Mode;
use crewline_protocol::{Code, Error, Result};
use serde_json::{Value, json};

use crate::client::headless::Binding;
use crate::client::headless::adapter::{LaunchContext, merge};
use crate::client::headless::turn_log::{items, text};
use crate::client::headless::variables::{in_dotenv, matches_any, named_in, patterns};
use crate::client::read_rules::{SettingsPaths, add_rule};
use crate::git::globs::Globs;
use crate::home::folder;
use crate::sys::files::{in_home, settings_in};
use crate::sys::platform::IS_MACOS;
use crate::sys::process::{Process, Vars, var};

pub const SYSTEM_VAR: &str = "QWEN_CODE_SYSTEM_SETTINGS_PATH";
pub const DEFAULTS_VAR: &str = "QWEN_CODE_SYSTEM_DEFAULTS_PATH";
const PROJECT_FILE: &str = ".qwen/settings.json";

/// Each kind of login, and its variables.
const ACCOUNT_VARS: [(&str, &str); 4] = [
    ("openai", "OPENAI_* BAILIAN_* DASHSCOPE_* OPENROUTER_API_KEY"),
    ("anthropic", "ANTHROPIC_*"),
    ("gemini", "GEMINI_*"),
    ("vertex-ai", "GOOGLE_API_KEY GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_* GOOGLE_MODEL"),
];
/// The sections of the settings that choose an account.
const ACCOUNT_SECTIONS: [&str; 4] = ["security", "model", "modelProviders", "env"];

pub fn config_dir(vars: &Vars) -> Option<PathBuf> {
    Some(in_home(var(vars, "QWEN_HOME").or(var(vars, "HOME").and(Some("~/.qwen")))?, vars))
}

/// The folder that holds its conversations.
pub fn runtime_dir(vars: &Vars) -> Option<PathBuf> {
    var(vars, "QWEN_RUNTIME_DIR").map(|dir| in_home(dir, vars)).or_else(|| config_dir(vars))
}

/// Says so if a window's settings hold or refuse messages from other sessions.
pub fn inbound_refusal(window: Process) -> Option<&'static str> {
    let binding = Binding::new(super::CLIENT.profile.id, Mode::ReadOnly, window.cwd()?);
    let settings = QwenSettings::read(&binding, &window.vars()).ok()?.merged;
    matches!(settings["agents"]["crossSessionInbound"].as_str(), Some("hold" | "refuse")).then_some(
        "its setting agents.crossSessionInbound keeps messages out; change that, and restart it",
    )
}

pub struct QwenSettings {
    /// The administrator's settings, which override all others.
    pub system: Value,
    pub defaults_path: PathBuf,
    /// The project's account and rules, if the agent's worktree lacks them.
    pub missing_from_worktree: Value,
    pub merged: Value,
    /// Whether the user has Qwen Code ask before it trusts a folder.
    checks_trust: bool,
}

impl QwenSettings {
    pub fn read(binding: &Binding, vars: &Vars) -> Result<Self> {
        let usual =
            if IS_MACOS { "/Library/Application Support/QwenCode" } else { "/etc/qwen-code" };
        let system_path =
            var(vars, SYSTEM_VAR).map_or(PathBuf::from(usual).join("settings.json"), PathBuf::from);
        let defaults_path = var(vars, DEFAULTS_VAR)
            .map_or(system_path.with_file_name("system-defaults.json"), PathBuf::from);
        let project = settings_in(&binding.user_checkout().join(PROJECT_FILE))?;
        let mut missing_from_worktree = json!({});
        if binding.missing_from_worktree(PROJECT_FILE).is_some() {
            let rules = json!({ "deny": project["permissions"]["deny"], "ask": project["permissions"]["ask"] });
            merge(&mut missing_from_worktree, json!({ "permissions": {} }));
            merge(&mut missing_from_worktree["permissions"], rules);
            for section in ACCOUNT_SECTIONS {
                merge(&mut missing_from_worktree, json!({ section: project[section] }));
            }
        }
        let (system, mut merged) = (settings_in(&system_path)?, json!({}));
        let user = settings_in(&config_dir(vars).unwrap_or_default().join("settings.json"))?;
        let defaults = settings_in(&defaults_path)?;
        let trust_setting = [&system, &user, &defaults]
            .into_iter()
            .find_map(|it| it["security"]["folderTrust"]["enabled"].as_bool());
        for layer in [defaults, user, project, system.clone()] {
            merge(&mut merged, layer);
        }
        Ok(Self {
            system,
            defaults_path,
            missing_from_worktree,
            merged,
            checks_trust: trust_setting == Some(true),
        })
    }

    /// Fails unless the user trusts their checkout, or has trust turned off, as it is by default.
    pub fn check_trust(&self, context: &LaunchContext) -> Result<()> {
        let usual = config_dir(&context.vars).unwrap_or_default().join("trustedFolders.json");
        let file =
            var(&context.vars, "QWEN_CODE_TRUSTED_FOLDERS_PATH").map_or(usual, PathBuf::from);
        let (decisions, checkout) =
            (settings_in(&file)?, folder::resolved(context.binding.user_checkout()));
        let covering =
            decisions.as_object().into_iter().flatten().filter_map(|(path, decision)| {
                let path = folder::resolved(path.as_ref());
                let path =
                    if decision == "TRUST_PARENT" { path.parent()?.to_owned() } else { path };
                checkout
                    .starts_with(&path)
                    .then(|| (path.iter().count(), decision == "DO_NOT_TRUST"))
            });
        if !self.checks_trust || covering.max().is_some_and(|(_, is_refused)| !is_refused) {
            return Ok(());
        }
        let cause = format!("Qwen Code does not trust {}", checkout.display());
        Err(Error::new(Code::AccountUnclear, cause)
            .hint("Open `qwen` there once, and trust the folder."))
    }

    /// Lists the variables of the chosen kind of login. If none is chosen, any key can select one.
    pub fn account_vars(&self) -> Vec<String> {
        let chosen = self.merged["security"]["auth"]["selectedType"].as_str();
        let lists =
            ACCOUNT_VARS.iter().filter(|it| chosen.is_none_or(|chosen| chosen.starts_with(it.0)));
        let mut names = Vec::from_iter(lists.map(|it| it.1).chain(["QWEN_*"]).flat_map(patterns));
        names.extend(
            ACCOUNT_SECTIONS.iter().flat_map(|section| named_in(&self.merged[section].to_string())),
        );
        names
    }

    /// The account's variables in the `.env` that Qwen Code would find from the user's checkout, but not
    /// from a worktree. Those in `vars` win, and are left out.
    pub fn dotenv_vars(&self, binding: &Binding, vars: &Vars) -> Vars {
        // It finds the files in the user's home by itself, and in an order of its own.
        let home = in_home("~/", vars);
        let mut files = binding
            .user_checkout()
            .ancestors()
            .take_while(|it| *it != home)
            .flat_map(|it| [it.join(".qwen/.env"), it.join(".env")]);
        let mut found =
            files.find(|path| path.is_file()).map(|path| in_dotenv(&path)).unwrap_or_default();
        let names = self.account_vars();
        // Qwen Code lets no project's file move its settings.
        let is_allowed = |name: &str| {
            !name.starts_with("QWEN_") || name.ends_with("_KEY") || name.ends_with("_MODEL")
        };
        found.retain(|name, _| {
            matches_any(&names, name) && is_allowed(name) && !vars.contains_key(name)
        });
        found
    }
}

/// Loads the files that the user has told Qwen Code not to read, which are kept out of attachments.
pub fn read_rules(places: &SettingsPaths) -> Result<Globs> {
    let mut globs =
        paths_in_rules(places, &["deny", "ask"], &["Read", "ReadFile", "read_file"], None)?;
    places.add_ignore_files(&mut globs, ".qwenignore").map(|()| globs)
}

/// Loads the files for which the user has Qwen Code ask before an edit.
pub fn edits_to_ask_about(context: &LaunchContext) -> Result<Globs> {
    let places = SettingsPaths::new(
        context.vars.clone(),
        context.binding.user_checkout(),
        &folder::resolved(&context.project()),
    );
    paths_in_rules(
        &places,
        &["ask"],
        &["Edit", "EditFile", "edit", "Write", "WriteFile", "write_file"],
        Some("//**"),
    )
}

/// Collects the paths of the rules for `tools` in the named `lists`. A rule with no path has `bare_pattern`.
fn paths_in_rules(
    places: &SettingsPaths,
    lists: &[&str],
    tools: &[&str],
    bare_pattern: Option<&str>,
) -> Result<Globs> {
    let (mut globs, user) =
        (Globs::default(), config_dir(&places.vars).unwrap_or_default().join("settings.json"));
    for (source, project) in places.project_dirs() {
        for file in [&user, &source.join(PROJECT_FILE)] {
            let permissions = settings_in(file)?["permissions"].take();
            for rule in lists.iter().flat_map(|list| items(&permissions[list])).map(text) {
                let call = rule.strip_suffix(')').and_then(|call| call.split_once('('));
                if let Some((_, pattern)) =
                    call.or(bare_pattern.map(|it| (rule, it))).filter(|it| tools.contains(&it.0))
                {
                    add_rule(&mut globs, pattern, &places.home, project, &places.projects);
                }
            }
        }
    }
    Ok(globs)
}
