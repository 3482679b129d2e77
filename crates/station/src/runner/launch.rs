//! Checking that a client can be started, and preparing what it is started with.

use std::path::{Path, PathBuf};

use crewline_protocol::ops::Mode;
use crewline_protocol::{ClientId, Code, Error, Result};

use crate::client::headless::adapter::{LaunchContext, no_window};
use crate::client::headless::connection::Recorder;
use crate::client::headless::{Binding, Inherited};
use crate::clients;
use crate::clients::ClientNames;
use crate::git::worktree::{Hashes, Worktree};
use crate::home::Home;
use crate::project::CommandAccess;
use crate::sys::files::{in_home, is_executable, on_path};
use crate::sys::process::Vars;

/// Checks that the client is installed and can run in `mode`, and returns its program's path.
pub fn check(client: ClientId, mode: Mode, vars: &Vars) -> Result<PathBuf> {
    if let Some(why) = clients::adapter(client)?.always_writes.filter(|_| mode == Mode::ReadOnly) {
        let cause = format!("{} cannot be run read-only: {why}", client.title());
        return Err(Error::new(Code::NoReadOnlyMode, cause));
    }
    let label = client.label();
    let name = clients::adapter(client)?.driver.program().unwrap_or(label.as_str());
    if name.contains('/') {
        let program = in_home(name, vars);
        let missing =
            || Error::new(Code::UnknownClient, format!("{} is not a program", program.display()));
        return is_executable(&program).then(|| program.clone()).ok_or_else(|| {
            missing().hint(format!("Correct `acp` under [clients.{client}] in config.toml."))
        });
    }
    // Skip relative PATH entries: they point into the agent's folder, where a turn can plant a
    // program.
    let path = std::env::split_paths(vars.get("PATH").map_or("", String::as_str));
    let mut absolute = path.filter(|dir| dir.is_absolute());
    absolute.find_map(|dir| on_path(dir.to_str()?, name)).ok_or_else(|| {
        Error::new(Code::UnknownClient, format!("`{name}` is not on PATH"))
            .hint(format!("Install {}, or add its folder to PATH.", client.title()))
    })
}

/// Refuses a client that cannot be shown in a terminal.
pub fn check_window(binding: &Binding, vars: &Vars) -> Result<()> {
    let adapter = clients::adapter(binding.client)?;
    if adapter.runs_elsewhere || adapter.driver.is_sandboxed() {
        return Err(no_window(clients::profile(binding.client)?));
    }
    check(binding.client, binding.mode, vars).map(drop)
}

/// Prepares to start the binding's client in a new conversation that is not confined.
pub(super) fn context(
    binding: &Binding,
    inherited: Inherited,
    home: &Home,
    scratch: PathBuf,
) -> Result<LaunchContext> {
    let vars = inherited.current_vars(binding)?;
    let program = check(binding.client, binding.mode, &vars)?;
    if !binding.cwd.is_dir() {
        return Err(Error::file("enter", &binding.cwd, "the agent's folder is gone"));
    }
    check_subfolder(binding, home)?;
    Ok(LaunchContext {
        commands: CommandAccess::default(),
        asker: None,
        client: clients::profile(binding.client)?,
        binding: binding.clone(),
        conversation: None,
        program,
        vars,
        inherited,
        home: home.clone(),
        scratch,
        is_confined: false,
        recorder: Recorder::default(),
    })
}

/// Fails if an agent's subfolder in a worktree has been tampered with. A writer can replace it with a
/// link, to get another folder to write in, or with a folder that has hooks for its client.
pub(super) fn check_subfolder(binding: &Binding, home: &Home) -> Result<()> {
    let Some(worktree) = Worktree::named_by_path(home, &binding.cwd) else { return Ok(()) };
    let inside = binding.cwd.strip_prefix(&worktree.path).into_iter().flat_map(Path::ancestors);
    let folders = Vec::from_iter(inside.filter(|it| !it.as_os_str().is_empty()));
    if folders.iter().any(|folder| worktree.path.join(folder).is_symlink()) {
        return Err(Error::file("enter", &binding.cwd, "a link has replaced the agent's folder"));
    }
    let files = clients::adapter(binding.client)?.project_files;
    let settings = folders.iter().flat_map(|folder| files.iter().map(|file| folder.join(file)));
    worktree.check_unchanged(&Vec::from_iter(settings), &Hashes::new())
}
