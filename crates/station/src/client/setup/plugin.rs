//! The plugin in `crates/station/plugin/`, as `install` writes it.
//!
//! A marketplace serves those files as they are, and they run `crewline` from PATH. The copy that
//! is made here names this binary and its home.

use std::path::Path;

use crewline_protocol::{Code, Error, Result};
use serde_json::Value;

use super::{FileEdit, Installer, SIGNATURE};
use crate::sys::files::read_optional;

/// A file's path in the plugin, and its text.
pub type File = (&'static str, &'static str);

/// Embeds a [`File`] from `crates/station/plugin/`.
macro_rules! source {
    ($path:literal) => {
        ($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/plugin/", $path)))
    };
}
pub(crate) use source;

pub const GUIDE: File = source!("skills/agents/SKILL.md");

const SHARED: [File; 6] = [
    GUIDE,
    source!("skills/dispatch/SKILL.md"),
    source!("agents/worker.md"),
    source!("agents/scout.md"),
    source!("commands/team.md"),
    source!("commands/learn.md"),
];

/// The plugin files that are specific to one client. The manifest comes first.
pub struct PluginFiles(pub &'static [File]);

impl PluginFiles {
    pub fn manifest(&self) -> &'static str {
        self.0[0].0
    }

    pub fn written_to(&self, dir: &Path, installer: &Installer) -> Result<Vec<FileEdit>> {
        if !self.is_in(dir)? && dir.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            let cause = format!("{} is not Crewline's plugin", dir.display());
            return Err(Error::new(Code::ForeignEntry, cause));
        }
        let mut wanted = Vec::new();
        for (path, text) in self.0 {
            let mut json: Value = text.parse().map_err(Error::internal)?;
            use_this_binary(&mut json, installer);
            if let Some(Value::String(description)) = json.get_mut("description") {
                *description += &format!(" {SIGNATURE}");
            }
            wanted.push((dir.join(path), Some(format!("{json:#}\n"))));
        }
        for (path, text) in SHARED {
            let text = if path == GUIDE.0 { installer.skill("agents")? } else { text.to_owned() };
            wanted.push((dir.join(path), Some(text)));
        }
        Ok(wanted)
    }

    pub fn removed_from(&self, dir: &Path) -> Result<Vec<FileEdit>> {
        // The manifest is removed last, since it identifies the other files as Crewline's.
        let all = self.0.iter().chain(&SHARED).rev().map(|(path, _)| (dir.join(path), None));
        Ok(if self.is_in(dir)? { all.collect() } else { Vec::new() })
    }

    fn is_in(&self, dir: &Path) -> Result<bool> {
        let manifest = read_optional(&dir.join(self.manifest()))?;
        Ok(manifest
            .and_then(|it| it.parse::<Value>().ok())
            .is_some_and(|it| it["name"] == "crewline"))
    }
}

/// The error for a plugin that came from a marketplace. `install` did not add that copy, so
/// `connect` cannot remove its server.
pub fn marketplace_conflict(settings: &Path) -> Error {
    let cause = format!("{} enables Crewline's plugin from a marketplace", settings.display());
    Error::new(Code::ForeignEntry, cause)
        .hint("Disable that plugin, which has a server of its own, and connect again.")
}

/// Points every command in `json` at this binary. With `args` no shell is involved, so no path
/// needs quoting.
fn use_this_binary(json: &mut Value, installer: &Installer) {
    if let Some(command) = json["command"].as_str() {
        let args = installer.args(if command.ends_with("hook") { "hook" } else { "mcp" });
        (json["command"], json["args"]) = (installer.program.as_str().into(), args.into());
    }
    match json {
        Value::Object(fields) => fields.values_mut().for_each(|it| use_this_binary(it, installer)),
        Value::Array(items) => items.iter_mut().for_each(|it| use_this_binary(it, installer)),
        _ => {}
    }
}
