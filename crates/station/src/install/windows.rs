//! A client's open windows, and whether Crewline is in the settings that each of them uses.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crewline_protocol::ClientId;
use serde::Serialize;

use crate::client::runs_a_bridge;
use crate::clients::ClientNames;
use crate::clients::{self, config_dir, setup};
use crate::sys::process::{self, Info, RUN_VAR, Vars};
use crate::util::shell_word;

/// A client window that is open now, and so has already read its settings.
#[derive(Debug, Serialize)]
pub struct OpenWindow {
    pub client: ClientId,
    pub pid: u32,
    pub cwd: PathBuf,
    /// The folder of its settings.
    pub config_dir: PathBuf,
    /// The shell command that installs Crewline into that folder.
    pub install_command: String,
    #[serde(skip)]
    pub(crate) info: Info,
}

impl OpenWindow {
    /// Whether the window's settings lack Crewline, and it has no bridge from another source.
    pub(crate) fn lacks_crewline(&self) -> bool {
        installed_at_ms(self.client, &self.config_dir).is_none()
            && !has_own_entry(self.client, &self.config_dir)
            && !runs_a_bridge(self.info.process)
    }
}

/// Lists the user's windows of a client, whichever settings folder each one uses.
pub(crate) fn open_windows(client: ClientId, vars: &Vars) -> Vec<OpenWindow> {
    let ours = config_dir(client, vars).ok();
    let describe = |info: Info| {
        let theirs = info.process.vars();
        let dir = config_dir(client, &theirs).ok()?;
        let is_the_users = ours.as_ref() == Some(&dir) || theirs.get("HOME") == vars.get("HOME");
        if !is_the_users || theirs.contains_key(RUN_VAR) {
            return None;
        }
        Some(OpenWindow {
            client,
            pid: info.process.pid,
            cwd: info.process.cwd()?,
            config_dir: dir,
            install_command: install_command(client, vars, &theirs),
            info,
        })
    };
    let is_window = |info: &Info| setup(client).is_ok_and(|setup| (setup.is_window)(info));
    process::all().into_iter().filter(is_window).filter_map(describe).collect()
}

/// Builds the command that installs Crewline for a window with the variables `theirs`, when run in
/// a shell with the variables `ours`.
fn install_command(client: ClientId, ours: &Vars, theirs: &Vars) -> String {
    let moves_the_folder = |name: &&String| {
        let mut mixed = theirs.clone();
        mixed.remove(*name);
        mixed.extend(ours.get(*name).map(|value| ((*name).clone(), value.clone())));
        config_dir(client, &mixed).ok() != config_dir(client, theirs).ok()
    };
    let names: BTreeSet<_> = ours.keys().chain(theirs.keys()).collect();
    let differing = names.into_iter().filter(|name| ours.get(*name) != theirs.get(*name));
    let prefix = differing.filter(moves_the_folder).map(|name| match theirs.get(name) {
        Some(value) => format!("{name}={} ", shell_word(value)),
        None => format!("env -u {name} "),
    });
    format!("{}crewline install {}", prefix.collect::<String>(), client.label())
}

/// Returns when Crewline's files were last written into a client's settings folder.
fn installed_at_ms(client: ClientId, dir: &Path) -> Option<i64> {
    let written = setup(client).ok()?.marker?(dir).metadata().ok()?.modified().ok()?;
    Some(jiff::Timestamp::try_from(written).ok()?.as_millisecond())
}

/// Whether the window started before Crewline's files were written, and so has not read them.
pub(crate) fn predates_install(client: ClientId, dir: &Path, window: &Info) -> bool {
    // A process's start is known only to the second.
    installed_at_ms(client, dir).is_some_and(|written| window.started_ms + 1000 < written)
}

/// Whether a window is running without Crewline's tools, because its settings had none when it
/// started.
pub(crate) fn started_without_crewline(client: ClientId, window: &Info) -> bool {
    let Ok(dir) = config_dir(client, &window.process.vars()) else { return false };
    let has_read_it =
        installed_at_ms(client, &dir).is_some() && !predates_install(client, &dir, window);
    !has_read_it && !has_own_entry(client, &dir) && !runs_a_bridge(window.process)
}

/// Whether the user has added Crewline by hand to a client that may start its bridge only at the
/// first tool call. The entry then counts as a bridge.
pub(super) fn has_own_entry(client: ClientId, dir: &Path) -> bool {
    clients::window_rules(client).is_some_and(|rules| (rules.is_set_up_by_hand)(dir))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn install_command_sets_only_config_dir_variables() {
        let vars = |more: &[(&str, &str)]| -> Vars {
            let all = [("HOME", "/home/ann")].iter().chain(more);
            all.map(|(name, value)| (name.to_string(), value.to_string())).collect()
        };
        for (client, name) in [
            (ClientId::new("claude-code"), "CLAUDE_CONFIG_DIR"),
            (ClientId::new("codex"), "CODEX_HOME"),
            (ClientId::new("gemini"), "GEMINI_CLI_HOME"),
            (ClientId::new("opencode"), "XDG_CONFIG_HOME"),
        ] {
            let (usual, other) = (vars(&[]), vars(&[(name, "/my work"), ("API_KEY", "secret")]));
            let install = format!("crewline install {}", client.label());
            assert_eq!(install_command(client, &other, &other), install);
            assert_eq!(
                install_command(client, &usual, &other),
                format!("{name}='/my work' {install}")
            );
            assert_eq!(install_command(client, &other, &usual), format!("env -u {name} {install}"));
        }
    }
}
