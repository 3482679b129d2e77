//! The home of a headless turn: the person's, by links, with a settings file of its own.
//!
//! No flag adds an MCP server or turns hooks off, and Gemini skips a file of system settings unless
//! root alone can write every folder above it. That leaves the user's settings, which the
//! project's and the administrator's outrank.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use crewline_protocol::{Code, Error, Result};
use serde_json::{Value, json};

use crate::files::settings_in;
use crate::files::{remove_all, write_private};
use crate::headless::RUN_VAR;
use crate::headless::adapter::{Setting, merge};
use crate::install::var;
use crate::platform::GEMINI_SYSTEM_DIR;

const DIR: &str = ".gemini";
const SETTINGS: &str = "settings.json";
const SANDBOX_VAR: &str = "GEMINI_SANDBOX";
/// Where conversations are kept, and which folder each is of. They must outlast the turn's home.
const LASTING: [&str; 2] = ["tmp", "history"];

struct Layer {
    path: PathBuf,
    settings: Value,
}

/// Makes the home, in which `server` is Crewline's entry, and gives its path.
pub fn make(setting: &Setting, server: Value) -> Result<PathBuf> {
    let dir = (super::FACTS.setup.config_dir)(setting.vars).ok_or_else(|| {
        Error::new(Code::InvalidConfig, "Gemini CLI has no home").hint("Set HOME.")
    })?;
    // As Gemini would take it, and a link needs the whole path.
    let dir = setting.binding.cwd.join(dir);
    let persons_home = dir.parent().unwrap_or(&dir);
    let system = |name, file| {
        Layer::read(
            var(setting.vars, name).map_or(Path::new(GEMINI_SYSTEM_DIR).join(file), Into::into),
        )
    };
    let admin = system("GEMINI_CLI_SYSTEM_SETTINGS_PATH", SETTINGS)?;
    let project = Layer::read(setting.binding.cwd.join(DIR).join(SETTINGS))?;
    let person = Layer::read(dir.join(SETTINGS))?;
    let defaults = system("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", "system-defaults.json")?;
    for layer in [&admin, &project] {
        layer.refuse_overruling(setting, &person)?;
    }
    refuse_sandbox(setting, persons_home, [&admin, &project, &person, &defaults])?;

    let mut settings = person.settings;
    // Nothing is kept of a connection's entry.
    merge(&mut settings, json!({ "mcpServers": { "crewline": null } }));
    settings["mcpServers"]["crewline"] = server;
    if !setting.writes() {
        merge(&mut settings, json!({ "hooksConfig": { "enabled": false } }));
    }

    let home = setting.scratch.join("home");
    // A runner that was killed leaves its turn's.
    remove_all(&home)?;
    for folder in LASTING.map(|name| dir.join(name)).iter().chain([&home.join(DIR)]) {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        made.map_err(|cause| Error::file("create", folder, cause))?;
    }
    // All of it, since `~` in a setting, such as a policy's path, now means this home.
    link_all(persons_home, &home, DIR)?;
    link_all(&dir, &home.join(DIR), SETTINGS)?;
    write_private(&home.join(DIR).join(SETTINGS), &settings.to_string())?;
    Ok(home)
}

fn link_all(from: &Path, into: &Path, except: &str) -> Result<()> {
    let link = || {
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            if name != except {
                symlink(from.join(&name), into.join(&name))?;
            }
        }
        std::io::Result::Ok(())
    };
    link().map_err(|cause| Error::file("link to", from, cause))
}

impl Layer {
    fn read(path: PathBuf) -> Result<Self> {
        Ok(Self { settings: settings_in(&path)?, path })
    }

    /// What it puts in the place of a lower layer's `key`. A section that is no object replaces all.
    fn sets(&self, section: &str, key: &str) -> Option<&Value> {
        let section = self.settings.get(section)?;
        section.as_object().map_or(Some(section), |it| it.get(key))
    }

    fn refuse_overruling(&self, setting: &Setting, person: &Self) -> Result<()> {
        let path = self.path.display();
        if !setting.writes() && self.sets("hooksConfig", "enabled").is_some_and(|it| *it != false) {
            let cause = format!("{path} turns hooks on, and a read-only turn cannot overrule it");
            let hint = "Take hooksConfig.enabled out of it: hooks are on without. Or pass --write.";
            return Err(Error::new(Code::NoReadOnlyMode, cause).hint(hint));
        }
        // In the home folder the person's file is the project's too, and a connection's entry in it
        // acts as the turn.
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

/// A container is given neither the turn's policy nor its conversations, and the rules of macOS's
/// sandbox would guard the turn's home in place of the person's. `layers` has the highest first.
fn refuse_sandbox(setting: &Setting, home: &Path, layers: [&Layer; 4]) -> Result<()> {
    let is_on = |word: &str| !["", "0", "false"].contains(&word.trim().to_lowercase().as_str());
    let is_set_on = |line: &str| {
        let (name, value) = line.split_once('=').unwrap_or_default();
        let value = value.split('#').next().unwrap_or_default();
        name.trim().trim_start_matches("export ") == SANDBOX_VAR
            && is_on(value.trim().trim_matches(['"', '\'']))
    };
    let in_dotenv = || {
        let folders = setting.binding.cwd.ancestors().chain([home]);
        let mut files = folders.flat_map(|it| [it.join(DIR).join(".env"), it.join(".env")]);
        files.find(|file| fs::read_to_string(file).is_ok_and(|it| it.lines().any(is_set_on)))
    };
    let in_settings = || {
        let (layer, sandbox) =
            layers.iter().find_map(|it| Some((it, it.sets("tools", "sandbox")?)))?;
        let switch = sandbox.get("enabled").unwrap_or(sandbox);
        let is_off = switch.is_null() || !is_on(switch.to_string().trim_matches('"'));
        (!is_off).then(|| layer.path.clone())
    };
    let source = match var(setting.vars, SANDBOX_VAR).filter(|it| !it.trim().is_empty()) {
        Some(word) => is_on(word).then(|| SANDBOX_VAR.to_owned()),
        None => in_dotenv().or_else(in_settings).map(|path| path.display().to_string()),
    };
    source.map_or(Ok(()), |source| {
        let cause = format!("{source} turns on Gemini CLI's sandbox, in which no turn can run");
        let hint = "Start the agent with GEMINI_SANDBOX=false, or choose another client.";
        Err(Error::new(Code::InvalidConfig, cause).hint(hint))
    })
}
