//! The input from which a client's module works out which files the user has forbidden it to read.

use std::path::{Path, PathBuf};

use crate::home::folder;
use crate::sys::process::Vars;

/// Where a client's settings are, and what their relative paths start from.
pub struct SettingsPaths {
    pub vars: Vars,
    pub home: PathBuf,
    /// The checkout, and the folder that the client runs in.
    pub projects: Vec<PathBuf>,
    /// The same two folders in the client's own checkout. They differ from `projects` when the
    /// model has moved to another worktree.
    pub sources: Vec<PathBuf>,
}

impl SettingsPaths {
    pub fn new(vars: Vars, cwd: &Path, top: &Path) -> Self {
        let cwd = folder::resolved(cwd);
        let own_top = folder::checkout(&cwd).unwrap_or(cwd.clone());
        let same_place = top.join(cwd.strip_prefix(&own_top).unwrap_or(Path::new("")));
        let home = folder::resolved(vars.get("HOME").map_or("/", String::as_str).as_ref());
        Self { vars, home, projects: vec![top.to_owned(), same_place], sources: vec![own_top, cwd] }
    }

    pub fn config_dir(&self, var: &str, usual: &str) -> PathBuf {
        let given = self.vars.get(var).filter(|dir| !dir.is_empty());
        given.map_or(self.home.join(usual), PathBuf::from)
    }

    /// Lists each folder that can hold project settings, paired with the folder that the settings
    /// apply to.
    pub fn project_dirs(&self) -> impl Iterator<Item = (&PathBuf, &PathBuf)> {
        self.sources.iter().zip(&self.projects).chain(self.projects.iter().zip(&self.projects))
    }
}
