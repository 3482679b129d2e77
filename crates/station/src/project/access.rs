//! What sandboxed commands may reach in a project: a worker's own, and those that Crewline runs.

use std::path::{Path, PathBuf};

use super::caches::Caches;
use super::{FILE, Project, Settings};
use crate::git::worktree::{Kind, Worktree};
use crate::home::{HiddenHome, Home, folder};
use crate::sandbox::{self, Access, Sandbox};
use crate::sys::process::Vars;

/// These keep tools from calling home on the side, which would hold a turn up for an approval.
const QUIET_VARS: [(&str, &str); 4] = [
    ("DO_NOT_TRACK", "1"),
    ("NEXT_TELEMETRY_DISABLED", "1"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("npm_config_update_notifier", "false"),
];

/// What a worker's commands get from its client's sandbox, besides the worker's folder.
#[derive(Default)]
pub struct CommandAccess {
    pub has_network: bool,
    pub writable: Vec<PathBuf>,
    /// The Git directory that the worker's worktree shares with the owner's checkout.
    pub repository: Option<PathBuf>,
    /// The settings and logins of coding clients, which commands may not read.
    pub logins: Vec<PathBuf>,
    /// The variables to set for commands.
    pub vars: Vars,
}

/// The machine that a project's commands run on, and whoever gave the order.
pub struct Host {
    pub home: Home,
    /// Crewline's binary.
    pub program: PathBuf,
    /// The caller's variables.
    pub vars: Vars,
    /// The settings and logins of the coding clients.
    pub client_files: Vec<PathBuf>,
}

impl CommandAccess {
    /// Finds the access of a worker in `cwd`. A project file that is not trusted grants nothing.
    pub fn at(home: &Home, cwd: &Path, vars: &Vars) -> Self {
        let (project, worktree) = (Project::at(home, cwd).ok(), Worktree::containing(home, cwd));
        let root = project.as_ref().map_or(cwd, |project| &project.root);
        let settings = project.as_ref().map(Project::in_force).unwrap_or_default();
        let has_own_downloads =
            worktree.as_ref().is_some_and(|it| it.preparation.has_own_downloads);
        let mut access = Self::new(root, &settings, has_own_downloads, vars);
        access.repository = worktree.as_ref().map(|it| it.common_dir.clone());
        access.writable.extend(worktree.map(|it| it.path).filter(|top| top != cwd));
        access
    }

    fn new(root: &Path, settings: &Settings, has_own_downloads: bool, vars: &Vars) -> Self {
        let (mut writable, caches) =
            (settings.writable_paths(vars), Caches::create(root, has_own_downloads, vars));
        writable.extend(caches.as_ref().map(|caches| caches.folder.clone()));
        let mut vars = caches.map(|it| it.vars).unwrap_or_default();
        vars.extend(QUIET_VARS.map(|(name, value)| (name.to_owned(), value.to_owned())));
        Self { has_network: settings.network, writable, vars, ..Self::default() }
    }
}

impl Project {
    /// Describes the sandbox for a command in the checkout `top`, and the variables within it.
    pub(super) fn sandbox(
        &self,
        top: &Path,
        worktree: Option<&Worktree>,
        host: &Host,
    ) -> (Sandbox, Vars) {
        let has_own_downloads = worktree.is_some_and(|it| it.preparation.has_own_downloads);
        // A queue has caches of its own, so that no worker can plant what a check will run.
        let is_queue = worktree.is_some_and(|it| it.kind == Kind::Queue);
        let access = CommandAccess::new(
            if is_queue { top } else { &self.root },
            &self.settings,
            has_own_downloads,
            &host.vars,
        );
        let mut hidden = sandbox::credential_files(&host.vars);
        hidden.extend(
            host.client_files.iter().cloned().chain(HiddenHome::new(&host.home, top).folders()),
        );
        let writable = access.writable.into_iter().chain([top.to_owned()]);
        // These decide what runs outside the sandbox. A link could lead to a hidden file.
        let read_only = [".git", FILE].map(|name| top.join(name)).into_iter();
        let read_only = read_only.filter(|it| !is_queue && !it.is_symlink());
        let read_only = read_only.chain([folder::of(&self.root).root.into()]);

        let mut rules = Vec::from_iter(writable.map(|path| (path, Access::Write)));
        rules.extend(read_only.map(|path| (path, Access::Read)));
        rules.extend(hidden.into_iter().map(|path| (path, Access::Hidden)));
        let mut vars = sandbox::plain_vars(&host.vars);
        vars.extend(access.vars);
        (
            Sandbox {
                rules,
                has_network: access.has_network,
                local_ports: Default::default(),
                is_interactive: false,
                program: host.program.clone(),
            },
            vars,
        )
    }

    /// Describes the sandbox for the setup. It has the network, so it gets no copied file, nor the
    /// owner's checkout that those came from, nor the remotes' addresses, which can hold a password.
    pub(super) fn setup_sandbox(&self, worktree: &Worktree, host: &Host) -> (Sandbox, Vars) {
        let (mut sandbox, vars) = self.sandbox(&worktree.path, Some(worktree), host);
        let git_settings = Path::new(&folder::of(&self.root).root).join("config");
        let hidden = worktree.copies().chain([self.root.clone(), git_settings]);
        sandbox.rules.extend(hidden.map(|path| (path, Access::Hidden)));
        (Sandbox { has_network: true, ..sandbox }, vars)
    }
}
