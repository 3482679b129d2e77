//! The names that differ between opencode and its forks.

use std::path::{Path, PathBuf};

use crewline_protocol::ClientProfile;

use crate::sys::process::{Vars, var};

/// A type that stands for one flavor, since the parts of a `Client` are plain functions.
pub trait Fork: 'static {
    const FLAVOR: &'static Flavor;
}

pub struct Flavor {
    /// Its label also names its folders, and its only route is its plugin's.
    pub profile: ClientProfile,
    pub var_prefix: &'static str,
    /// The one variable that gives its children its pid.
    pub pid_var: &'static [&'static str],
    /// The variables, besides `HOME`, that decide where its conversations are kept.
    pub location_vars: &'static [&'static str],
    /// The names of its config files. Each overrides the one before.
    pub config_files: &'static [&'static str],
    /// The folders in a project that hold its settings.
    pub project_dirs: &'static [&'static str],
    /// Both of the above, and anything else in a project that it takes settings from.
    pub project_files: &'static [&'static str],
    pub default_agent: &'static str,
    /// The subcommands that opencode lacks, with spaces between.
    pub more_subcommands: &'static str,
    /// The variables that a headless turn needs besides opencode's.
    pub turn_vars: &'static [(&'static str, &'static str)],
    /// Why a window cannot be woken while its plugin is missing.
    pub no_plugin: &'static str,
}

impl Flavor {
    pub fn name(&self) -> &'static str {
        self.profile.label
    }

    pub fn is_program(&self, name: &str) -> bool {
        name.trim_start_matches('.').trim_end_matches(".exe") == self.name()
    }

    /// The full name of one of its variables.
    pub fn var(&self, suffix: &str) -> String {
        format!("{}_{suffix}", self.var_prefix)
    }

    /// One of its folders, such as `$XDG_STATE_HOME/opencode` or else `~/.local/state/opencode`.
    pub fn folder(&self, vars: &Vars, xdg_var: &str, usual: &str) -> PathBuf {
        let home = Path::new(var(vars, "HOME").unwrap_or_default());
        var(vars, xdg_var).map_or(home.join(usual), PathBuf::from).join(self.name())
    }

    pub fn config_files_in(&self, dir: &Path) -> Vec<PathBuf> {
        self.config_files.iter().map(|file| dir.join(file)).collect()
    }

    /// `folder` and each settings folder in it.
    pub fn with_project_dirs(&self, folder: &Path) -> Vec<PathBuf> {
        let inside = self.project_dirs.iter().map(|dir| folder.join(dir));
        [folder.to_owned()].into_iter().chain(inside).collect()
    }
}
