//! Joining a project's preparation of a worktree with what is known about the clients.

use std::path::{Path, PathBuf};

use crewline_protocol::ops::Dependency;
use crewline_protocol::{ClientId, Result};

use super::BridgeConfig;
use crate::client::headless::Binding;
use crate::clients;
use crate::git::worktree::Worktree;
use crate::home::Home;
use crate::project::{Host, Preparer, Project};
use crate::sys::process::{Vars, var};
use crate::util::slow;

/// Describes this machine for a project's commands. `program` is Crewline's binary.
pub fn host(home: &Home, program: &Path, vars: Vars) -> Host {
    Host {
        home: home.clone(),
        program: program.to_owned(),
        client_files: logins(&vars, None),
        vars,
    }
}

/// Lists the clients' settings and logins. The client `running` needs the rest of its own folder.
pub(super) fn logins(vars: &Vars, running: Option<ClientId>) -> Vec<PathBuf> {
    let user = Path::new(var(vars, "HOME").unwrap_or("/"));
    let of_client = |client: &'static crate::client::Client| {
        let folder = Some(client.profile.id).filter(|id| Some(*id) != running);
        // A sandboxed client's logins are its own state.
        let is_own =
            folder.is_none() && client.headless.as_ref().is_some_and(|it| it.driver.is_sandboxed());
        let logins = client.login_files.iter().filter(move |_| !is_own).map(|file| user.join(file));
        logins.chain(folder.and_then(|id| clients::config_dir(id, vars).ok()))
    };
    clients::all().flat_map(of_client).collect()
}

pub(crate) fn preparer<'a>(
    project: &'a Project,
    host: &'a Host,
    binding: &Binding,
    top: &Path,
) -> Result<Preparer<'a>> {
    let files = clients::adapter(binding.client)?.project_files;
    let folders = binding.cwd.strip_prefix(top).into_iter().flat_map(Path::ancestors);
    let client_settings: Vec<PathBuf> =
        folders.flat_map(|folder| files.iter().map(|file| folder.join(file))).collect();
    Ok(Preparer { project, host, client_settings, lacks: Vec::new() })
}

/// Merges the code of `dependencies` into the agent's own worktree before a turn. Returns a sentence
/// for each thing that the worktree still lacks.
pub(super) async fn include(
    binding: &Binding,
    dependencies: &[Dependency],
    config: &BridgeConfig,
    vars: Vars,
) -> Result<Vec<String>> {
    // The record on disk is newer than the binding's copy.
    let current =
        binding.worktree.as_ref().and_then(|it| Worktree::containing(&config.home, &it.path));
    let Some(mut worktree) = current else { return Ok(Vec::new()) };
    let (binding, dependencies) = (binding.clone(), dependencies.to_vec());
    let host = host(&config.home, &config.program, vars);
    slow::off_thread(async move {
        if !worktree.lacks_any(&dependencies) {
            let conflicts = worktree.conflicts(&host.vars).await.unwrap_or_default();
            let note = |files| {
                format!("A merge has left conflicts in {files}. Edit those files to resolve them.")
            };
            return Ok(Vec::from_iter(conflicts.map(note)));
        }
        let project = Project::at(&host.home, &worktree.path)?;
        project.check_trusted()?;
        let mut preparer = preparer(&project, &host, &binding, &worktree.path)?;
        preparer.include(&mut worktree, &dependencies).await.map(|()| preparer.lacks)
    })
    .await
}
