//! The user's Gemini CLI settings, in the layers that the client reads.

use std::path::{Path, PathBuf};

use crewline_protocol::{Code, Error, Result};
use serde_json::Value;

use crate::client::headless::Binding;
use crate::client::headless::adapter::{LaunchContext, merge};
use crate::client::headless::turn_log::{items, text};
use crate::client::headless::variables::in_dotenv;
use crate::client::headless::variables::is_on;
use crate::home::folder;
use crate::sys::files::settings_in;
use crate::sys::platform::IS_MACOS;
use crate::sys::process::{RUN_VAR, Vars, var};

pub const DIR: &str = ".gemini";
pub const SETTINGS: &str = "settings.json";
/// The folder of an administrator's settings and policies.
pub const SYSTEM_DIR: &str =
    if IS_MACOS { "/Library/Application Support/GeminiCli" } else { "/etc/gemini-cli" };
const SANDBOX_VAR: &str = "GEMINI_SANDBOX";

pub struct GeminiSettings {
    /// The user's `.gemini`.
    pub dir: PathBuf,
    /// The agent's folder.
    pub cwd: PathBuf,
    admin: Layer,
    project: Layer,
    /// The user's settings, merged with the project's file if the agent's worktree lacks that file.
    pub user: Layer,
    defaults: Layer,
    /// The `.env` that the client loads in the user's folder, and its variables.
    dotenv: Option<(PathBuf, Vars)>,
}

pub struct Layer {
    path: PathBuf,
    pub settings: Value,
}

/// The user's `.gemini`, as Gemini CLI would resolve it in the agent's folder.
pub fn config_dir(binding: &Binding, vars: &Vars) -> Result<PathBuf> {
    let dir = (crate::clients::gemini::install::SETUP.config_dir)(vars).ok_or_else(|| {
        Error::new(Code::InvalidConfig, "Gemini CLI has no home").hint("Set HOME.")
    })?;
    Ok(binding.cwd.join(dir))
}

impl GeminiSettings {
    pub fn read(binding: &Binding, vars: &Vars) -> Result<Self> {
        let dir = config_dir(binding, vars)?;
        let system = |name, file| {
            Layer::read(var(vars, name).map_or(Path::new(SYSTEM_DIR).join(file), Into::into))
        };
        let mut user = Layer::read(dir.join(SETTINGS))?;
        if let Some(path) = binding.missing_from_worktree(&format!("{DIR}/{SETTINGS}")) {
            // The worktree's own copy would outrank the user's edits.
            if binding.cwd.join(DIR).join(SETTINGS).exists() {
                let cause =
                    format!("{} differs from the copy in the agent's worktree", path.display());
                let hint = "Commit it, and merge it into the agent's branch if it has one.";
                return Err(Error::new(Code::CannotRestrict, cause).hint(hint));
            }
            add_layer(&mut user.settings, settings_in(&path)?);
        }
        let folders = binding.user_checkout().ancestors().chain(dir.parent());
        let mut files = folders.flat_map(|it| [it.join(DIR).join(".env"), it.join(".env")]);
        let dotenv = files.find(|path| path.is_file()).map(|path| {
            let vars = in_dotenv(&path);
            (path, vars)
        });
        Ok(Self {
            admin: system("GEMINI_CLI_SYSTEM_SETTINGS_PATH", SETTINGS)?,
            project: Layer::read(binding.cwd.join(DIR).join(SETTINGS))?,
            defaults: system("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", "system-defaults.json")?,
            user,
            dotenv,
            dir,
            cwd: binding.cwd.clone(),
        })
    }

    pub fn home(&self) -> &Path {
        self.dir.parent().unwrap_or(&self.dir)
    }

    /// The layers, highest priority first.
    pub fn layers(&self) -> [&Layer; 4] {
        [&self.admin, &self.project, &self.user, &self.defaults]
    }

    /// A setting's value, from the highest layer that has it.
    pub fn get(&self, pointer: &str) -> &Value {
        self.layers().iter().find_map(|it| it.settings.pointer(pointer)).unwrap_or(&Value::Null)
    }

    /// The paths of a list setting, collected from every layer.
    pub fn paths(&self, pointer: &str) -> impl Iterator<Item = PathBuf> {
        let lists = self.layers().into_iter().filter_map(|it| it.settings.pointer(pointer));
        lists.flat_map(items).map(|path| match Path::new(text(path)).strip_prefix("~") {
            Ok(rest) => self.home().join(rest),
            Err(_) => self.cwd.join(text(path)),
        })
    }

    /// The variables of the `.env` that the environment does not have already.
    pub fn extra_dotenv_vars(&self, vars: &Vars) -> Vars {
        let mut dotenv = self.dotenv.clone().unwrap_or_default().1;
        dotenv.retain(|name, _| !vars.contains_key(name));
        dotenv
    }

    /// Fails if these settings would prevent a turn from running with its restrictions.
    pub fn check(&self, context: &LaunchContext) -> Result<()> {
        for layer in [&self.admin, &self.project] {
            layer.refuse_overrides(context, &self.user)?;
        }
        self.refuse_sandbox(context)?;
        self.refuse_home_in_workspace(context)?;
        if self.is_trusted(context)? {
            return Ok(());
        }
        let folder = context.binding.user_checkout().display();
        let cause = format!("Gemini CLI does not trust {folder}, and would ignore its settings");
        let hint = "Open `gemini` there once, and trust the folder.";
        Err(Error::new(Code::CannotRestrict, cause).hint(hint))
    }

    /// Whether the user trusts the agent's folder or, for a worktree, its source.
    pub fn is_trusted(&self, context: &LaunchContext) -> Result<bool> {
        let is_off = |it: &&Layer| it.settings["security"]["folderTrust"]["enabled"] == false;
        let vars = &context.vars;
        if var(vars, "GEMINI_CLI_TRUST_WORKSPACE").is_some_and(is_on)
            || [&self.admin, &self.user].iter().any(is_off)
        {
            return Ok(true);
        }
        let path = var(vars, "GEMINI_CLI_TRUSTED_FOLDERS_PATH").map(PathBuf::from);
        let rules = settings_in(&path.unwrap_or(self.dir.join("trustedFolders.json")))?;
        let here = folder::resolved(context.binding.user_checkout());
        Ok(is_trusted_by(&rules, &here, IS_MACOS))
    }

    /// Fails if the file tools could reach the Crewline home. They reach only the agent's folder
    /// and the folders that settings add.
    pub fn refuse_home_in_workspace(&self, context: &LaunchContext) -> Result<()> {
        let mut folders = self.paths("/context/includeDirectories").chain([self.cwd.clone()]);
        folders.try_for_each(|folder| context.ensure_home_hidden(&folder))
    }

    /// Fails if Gemini CLI's sandbox is on. A container would get neither the turn's policy nor its
    /// conversations, and the macOS sandbox would protect the turn's home instead of the user's.
    fn refuse_sandbox(&self, context: &LaunchContext) -> Result<()> {
        let is_on = |word: &str| !["", "0", "false"].contains(&word.trim().to_lowercase().as_str());
        let in_dotenv = || {
            let (path, vars) = self.dotenv.as_ref()?;
            is_on(vars.get(SANDBOX_VAR)?).then(|| path.clone())
        };
        let in_settings = || {
            let (layer, sandbox) = self
                .layers()
                .into_iter()
                .find_map(|it| Some((it, it.sets("tools", "sandbox")?)))?;
            let switch = sandbox.get("enabled").unwrap_or(sandbox);
            let is_off = switch.is_null() || !is_on(switch.to_string().trim_matches('"'));
            (!is_off).then(|| layer.path.clone())
        };
        let source = match var(&context.vars, SANDBOX_VAR).filter(|it| !it.trim().is_empty()) {
            Some(word) => is_on(word).then(|| SANDBOX_VAR.to_owned()),
            None => in_dotenv().or_else(in_settings).map(|path| path.display().to_string()),
        };
        source.map_or(Ok(()), |source| {
            let cause = format!("{source} turns on Gemini CLI's sandbox, in which no turn can run");
            let hint = "Start the agent with GEMINI_SANDBOX=false, or choose another client.";
            Err(Error::new(Code::InvalidConfig, cause).hint(hint))
        })
    }
}

/// Merges as Gemini CLI does, which joins some lists and replaces the rest.
fn add_layer(lower: &mut Value, mut higher: Value) {
    const JOINED: &str = "/adminPolicyPaths /context/includeDirectories /hooksConfig/disabled \
        /mcp/excluded /policyPaths /tools/exclude";
    let events = higher["hooks"].as_object().into_iter().flat_map(|hooks| hooks.keys());
    let events: Vec<_> = events.map(|event| format!("/hooks/{event}")).collect();
    for pointer in JOINED.split_whitespace().chain(events.iter().map(String::as_str)) {
        if let Some((lower, Value::Array(higher))) =
            lower.pointer(pointer).zip(higher.pointer_mut(pointer))
        {
            higher.splice(..0, items(lower).to_vec());
        }
    }
    merge(lower, higher);
}

impl Layer {
    fn read(path: PathBuf) -> Result<Self> {
        Ok(Self { settings: settings_in(&path)?, path })
    }

    /// The value with which this layer overrides `section.key`. A section that is not an object
    /// overrides all of its keys.
    fn sets(&self, section: &str, key: &str) -> Option<&Value> {
        let section = self.settings.get(section)?;
        section.as_object().map_or(Some(section), |it| it.get(key))
    }

    fn refuse_overrides(&self, context: &LaunchContext, person: &Self) -> Result<()> {
        let path = self.path.display();
        if !context.writes() && self.sets("hooksConfig", "enabled").is_some_and(|it| *it != false) {
            let cause = format!("{path} turns hooks on, and a read-only turn cannot overrule it");
            let hint = "Remove hooksConfig.enabled (hooks are on by default), or pass --write.";
            return Err(Error::new(Code::NoReadOnlyMode, cause).hint(hint));
        }
        // In the home folder, the user's file is also the project's. An entry that `connect` wrote
        // there is allowed, because it acts as the turn.
        let is_a_connection = |entry: &Value| {
            entry["env"].to_string().contains(RUN_VAR) && self.settings == person.settings
        };
        if self.sets("mcpServers", "crewline").is_some_and(|entry| !is_a_connection(entry)) {
            let cause = format!("{path} would replace the turn's own MCP server, `crewline`");
            let hint = "Take that entry out. `crewline install gemini` gives windows the tools.";
            return Err(Error::new(Code::ForeignEntry, cause).hint(hint));
        }
        Ok(())
    }
}

/// Whether the nearest rule of `trustedFolders.json` trusts `folder`. On macOS, Gemini CLI saves
/// paths in lower case and ignores case in comparing them.
fn is_trusted_by(rules: &Value, folder: &Path, ignores_case: bool) -> bool {
    let normalise = |path: &Path| match ignores_case {
        true => PathBuf::from(path.to_string_lossy().to_lowercase()),
        false => path.to_owned(),
    };
    let folder = normalise(folder);
    let covers = |(path, level): &(&String, &Value)| {
        let path = normalise(&folder::resolved(path.as_ref()));
        folder.starts_with(path.parent().filter(|_| *level == "TRUST_PARENT").unwrap_or(&path))
    };
    let nearest =
        rules.as_object().into_iter().flatten().filter(covers).max_by_key(|it| it.0.len());
    nearest.is_some_and(|(_, level)| text(level).starts_with("TRUST_"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lower_case_trust_rules_apply_only_where_case_is_ignored() {
        let rules = serde_json::json!({ "/users/zoë/api": "TRUST_FOLDER", "/users/zoë/api/vendor": "DO_NOT_TRUST" });
        assert!(is_trusted_by(&rules, "/Users/ZOË/API/src".as_ref(), true));
        assert!(!is_trusted_by(&rules, "/Users/ZOË/API/Vendor".as_ref(), true));
        assert!(!is_trusted_by(&rules, "/Users/ZOË/API/src".as_ref(), false));
    }
}
