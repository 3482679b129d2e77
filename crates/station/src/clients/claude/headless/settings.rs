//! Reading the user's Claude Code settings files, for the few cases in which a headless run would
//! behave differently from a window.

use std::path::{Path, PathBuf};

use crewline_protocol::{Code, Error, Result};
use serde_json::{Value, json};

use super::rules;
use crate::client::headless::Binding;
use crate::client::headless::adapter::{LaunchContext, merge};
use crate::client::headless::turn_log::{items, text};
use crate::home::folder;
use crate::sys::files::settings_in;
use crate::sys::process::{Vars, var};

/// A project's settings files. The later one overrides the earlier.
pub const PROJECT_FILES: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];

/// The settings that name a credential helper: a command that supplies a key or a login.
pub const HELPERS: [&str; 4] =
    ["apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"];

pub struct ClaudeFiles {
    /// The user's folder of settings.
    pub dir: PathBuf,
    /// `.claude.json`, where a window keeps the user's answers to its questions.
    pub answers: Value,
    binding: Binding,
}

impl ClaudeFiles {
    pub fn find(binding: &Binding, vars: &Vars) -> Self {
        let dir = crate::clients::claude::config_dir(|name| var(vars, name)).unwrap_or_default();
        let dir = binding.cwd.join(dir);
        let holder =
            var(vars, crate::clients::claude::CONFIG_VAR).or(var(vars, "HOME")).unwrap_or_default();
        // Claude Code replaces an unreadable file and then trusts no folder, so treat it as empty.
        let answers =
            settings_in(&binding.cwd.join(holder).join(".claude.json")).unwrap_or_default();
        Self { dir, answers, binding: binding.clone() }
    }

    /// Whether the user trusts the agent's folder. Trust in a folder extends to its subfolders in
    /// the same repository, and to that repository's worktrees.
    pub fn is_trusted(&self) -> bool {
        let here = folder::resolved(self.binding.user_checkout());
        let top = folder::checkout(&here).unwrap_or_default();
        let above = here.ancestors().take_while(|it| it.starts_with(&top));
        let main = main_checkout(&here);
        above.chain(main.as_deref()).any(|folder| {
            self.answers["projects"][folder.to_string_lossy().as_ref()]["hasTrustDialogAccepted"]
                == true
        })
    }

    /// The user's settings and, if it is trusted, the project's. Unreadable files are left out.
    pub fn all_settings(&self) -> Vec<Value> {
        let mut paths = vec![self.dir.join("settings.json")];
        if self.is_trusted() {
            paths.extend(self.project_files());
        }
        paths.iter().flat_map(|path| settings_in(path)).collect()
    }

    fn project_files(&self) -> Vec<PathBuf> {
        let mut folders = rules::project_folders(&self.binding);
        folders.push(self.binding.user_checkout().to_owned());
        folders.extend(main_checkout(&self.binding.cwd));
        folders.dedup();
        folders.iter().flat_map(|folder| PROJECT_FILES.map(|file| folder.join(file))).collect()
    }

    /// The settings that Crewline adds to the user's, for a turn or a window.
    pub fn additions(&self, context: &LaunchContext) -> Result<Value> {
        let mut added = json!({});
        let missing_from_worktree =
            PROJECT_FILES.map(|file| self.binding.missing_from_worktree(file));
        if missing_from_worktree.iter().any(Option::is_some) && self.is_trusted() {
            let (source, mut project) = (self.binding.user_checkout(), json!({}));
            for file in PROJECT_FILES {
                merge(&mut project, settings_in(&source.join(file))?);
            }
            added = model_settings(&project);
            merge(&mut added, json!({ "sandbox": project["sandbox"] }));
            let mut guards = Vec::new();
            for path in missing_from_worktree.iter().flatten() {
                let groups = settings_in(path)?["hooks"]["PreToolUse"].take();
                guards.extend(items(&groups).iter().map(|group| run_from(source, group.clone())));
            }
            added["hooks"] = json!({ "PreToolUse": guards });
        }
        let hidden = context.hidden_home().parts();
        let mut deny: Vec<_> = hidden.iter().flat_map(|path| rules::deny_path(path)).collect();
        let mut ask = Vec::new();
        // A project's restrictions hold even if it is not trusted, and in a worktree that lacks
        // them.
        let anchors = rules::project_folders(&self.binding);
        for path in self.project_files() {
            let permissions = settings_in(&path)?["permissions"].take();
            for (kind, list) in [("deny", &mut deny), ("ask", &mut ask)] {
                for rule in items(&permissions[kind]) {
                    list.extend(anchors.iter().map(|anchor| rules::anchored(text(rule), anchor)));
                }
            }
        }
        added["permissions"] = json!({ "deny": deny, "ask": ask });
        Ok(added)
    }

    /// Fails if Claude Code skipped a settings file that matters. A headless run skips an invalid
    /// file silently.
    pub fn refuse_skipped(&self, loaded: &Value) -> Result<()> {
        let mut expected = vec![("userSettings", self.dir.join("settings.json"))];
        if self.is_trusted() {
            let files = PROJECT_FILES.map(|file| self.binding.cwd.join(file));
            expected.extend(["projectSettings", "localSettings"].into_iter().zip(files));
        }
        for (source, path) in expected {
            let settings = settings_in(&path)?;
            let is_relevant = ["env", "permissions", "model", "hooks"].iter().chain(&HELPERS);
            let is_relevant = is_relevant.into_iter().any(|key| settings.get(key).is_some());
            // In the home folder, the project's file is the user's.
            let is_the_users = source != "userSettings" && path.parent() == Some(&self.dir);
            if is_relevant
                && !is_the_users
                && !items(&loaded["sources"]).iter().any(|it| it["source"] == source)
            {
                let cause =
                    format!("Claude Code would run without {}, which is not valid", path.display());
                let hint = "Correct that file. `claude doctor` says what is wrong with it.";
                return Err(Error::new(Code::CannotRestrict, cause).hint(hint));
            }
        }
        Ok(())
    }
}

/// Makes a group's hooks run their scripts from the user's checkout, since a worktree may lack
/// them.
fn run_from(source: &Path, mut group: Value) -> Value {
    let folder = crate::util::shell_word(&source.to_string_lossy());
    for hook in group.get_mut("hooks").and_then(Value::as_array_mut).into_iter().flatten() {
        if text(&hook["command"]).contains(".claude/") && hook["args"].is_null() {
            let command = text(&hook["command"]);
            hook["command"] =
                format!("cd {folder}; export CLAUDE_PROJECT_DIR={folder}; {command}").into();
        }
    }
    group
}

/// The settings that choose the provider, the account and the model.
pub fn model_settings(settings: &Value) -> Value {
    let keys =
        ["env", "model", "effortLevel", "modelOverrides", "forceLoginMethod", "forceLoginOrgUUID"];
    let kept =
        keys.iter().chain(&HELPERS).filter_map(|key| Some((*key, settings.get(key)?.clone())));
    kept.collect()
}

pub fn env_of(settings: &Value) -> Vars {
    let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let env = settings["env"].as_object().into_iter().flatten();
    env.map(|(name, value)| (name.clone(), as_text(value))).collect()
}

/// The checkout that holds a repository's `.git` folder.
fn main_checkout(cwd: &Path) -> Option<PathBuf> {
    let git_dir = PathBuf::from(folder::of(cwd).root);
    git_dir.parent().filter(|_| git_dir.ends_with(".git")).map(Path::to_owned)
}
