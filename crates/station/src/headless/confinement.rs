//! Which clients, and which folders, may be given another owner's mail.
//!
//! How a turn is confined is in its client's module.

use std::fs;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crewline_protocol::ops::Mode;
use crewline_protocol::{ClientKind, Code, Error, Result};

use super::{Binding, Inherited, adapter};
use crate::Home;
use crate::install::{config_dir, setup, var};
use crate::process::Vars;
use crate::version::is_newer;

const VERSION_PATIENCE: Duration = Duration::from_secs(15);

/// Refuses a client that cannot be confined, and a folder in which confinement would protect nothing.
///
/// It blocks while the client prints its version.
pub fn check_confinable(client: ClientKind, folder: &Path, home: &Home, vars: &Vars) -> Result<()> {
    check_kind(client)?;
    let user = var(vars, "HOME").ok_or_else(|| {
        let cause = "HOME is not set, so the folder is not known to lie apart from it";
        Error::new(Code::CannotConfine, cause).hint("Set HOME.")
    })?;
    let inside = fs::canonicalize(folder).map_err(|cause| Error::file("enter", folder, cause))?;
    let private = [
        ("your home folder".to_owned(), PathBuf::from(user)),
        ("the Crewline home".to_owned(), home.path().to_owned()),
        (format!("{}'s own settings", client.title()), config_dir(client, vars)?),
    ];
    for (what, path) in private {
        // The client would take a relative path to start from its folder.
        if resolved(&inside.join(&path)).starts_with(&inside) {
            let cause = format!("{} holds {what}, {}", folder.display(), path.display());
            let hint = "Run the agent in a folder that holds only what the sender may read.";
            return Err(Error::new(Code::CannotConfine, cause).hint(hint));
        }
    }
    check_version(client, vars)
}

/// The same, on a thread of its own.
pub(crate) async fn check_apart(binding: &Binding, home: &Home, vars: &Vars) -> Result<()> {
    let (client, folder, home, vars) =
        (binding.client, binding.cwd.clone(), home.clone(), vars.clone());
    let check =
        tokio::task::spawn_blocking(move || check_confinable(client, &folder, &home, &vars));
    check.await.map_err(Error::internal)?
}

pub(super) fn check_kind(client: ClientKind) -> Result<()> {
    let why = match adapter::of(client) {
        Ok(adapter) if adapter.can_confine => return Ok(()),
        adapter => adapter.ok().and_then(|it| it.always_writes).unwrap_or("that is not yet proved"),
    };
    let cause = format!("{} cannot be confined for another owner's mail: {why}", client.title());
    Err(Error::new(Code::CannotConfine, cause).hint("Choose Claude Code or Codex."))
}

/// An older client passes over a variable that it does not know, and can mean less by a flag.
pub(super) fn check_version(client: ClientKind, vars: &Vars) -> Result<()> {
    let program = adapter::check(client, Mode::ReadOnly, vars)?;
    let version = version_of(&program, &Inherited::of(client, vars, &[])?.vars());
    let (title, proved) = (client.title(), setup(client)?.tested_version.unwrap_or_default());
    let cause = match version {
        Some(version) if !is_newer(proved, &version) => return Ok(()),
        Some(version) => format!("{title} {version} is too old to be confined"),
        None => format!("`{} --version` gives no version", program.display()),
    };
    Err(Error::new(Code::CannotConfine, cause).hint(format!("Install {title} {proved} or later.")))
}

fn version_of(program: &Path, vars: &Vars) -> Option<String> {
    // Unlike a pipe, a file cannot be held open against its reader.
    let mut output = tempfile::tempfile().ok()?;
    let mut command = Command::new(program);
    command.arg("--version").env_clear().envs(vars).current_dir("/");
    command.stdin(Stdio::null()).stdout(output.try_clone().ok()?).stderr(Stdio::null());
    let (mut child, deadline) = (command.spawn().ok()?, Instant::now() + VERSION_PATIENCE);
    while child.try_wait().ok()?.is_none() {
        if Instant::now() > deadline {
            child.kill().ok()?;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    let mut printed = String::new();
    output.rewind().and_then(|()| output.read_to_string(&mut printed)).ok()?;
    let is_a_version = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit());
    printed.split_whitespace().find(is_a_version).map(str::to_owned)
}

/// With links followed as far as it exists, since a client makes its folder on first use.
fn resolved(path: &Path) -> PathBuf {
    let through =
        |start: &Path| Some(fs::canonicalize(start).ok()?.join(path.strip_prefix(start).ok()?));
    path.ancestors().find_map(through).unwrap_or_else(|| path.to_owned())
}
