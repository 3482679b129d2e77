//! The input from which a client's module works out which files the user has forbidden it to read.

use std::path::{Path, PathBuf};

use crewline_protocol::Result;

use crate::git::globs::Globs;
use crate::home::folder;
use crate::sys::files::{read_optional, split_mark};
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

    /// Adds the patterns of each project's ignore file that is called `name`.
    pub fn add_ignore_files(&self, globs: &mut Globs, name: &str) -> Result<()> {
        for (source, project) in self.project_dirs() {
            let text = read_optional(&source.join(name))?.unwrap_or_default();
            let lines = split_mark(&text).1.lines().map(str::trim);
            for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
                let excepted = line.strip_prefix('!');
                globs.add_like_git(project, excepted.unwrap_or(line), excepted.is_none());
            }
        }
        Ok(())
    }

    /// Lists each folder that can hold project settings, paired with the folder that the settings
    /// apply to.
    pub fn project_dirs(&self) -> impl Iterator<Item = (&PathBuf, &PathBuf)> {
        self.sources.iter().zip(&self.projects).chain(self.projects.iter().zip(&self.projects))
    }
}

/// Denies what `Read(pattern)` matches in Claude Code or Qwen Code. A pattern such as `/path` is relative to
/// `anchor`.
pub fn add_rule(
    globs: &mut Globs,
    pattern: &str,
    home: &Path,
    anchor: &Path,
    projects: &[PathBuf],
) {
    match (pattern.strip_prefix("~/"), pattern.strip_prefix('/')) {
        (Some(rest), _) => globs.add(home, rest, true),
        (_, Some(rest)) if rest.starts_with('/') => globs.add("/".as_ref(), rest, true),
        (_, Some(rest)) => globs.add(anchor, rest, true),
        _ => projects.iter().for_each(|it| globs.add_like_git(it, pattern, true)),
    }
}
