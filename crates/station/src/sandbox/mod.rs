//! Crewline's own sandbox, for project commands that run code which an agent may have written, and for
//! agents that Crewline cannot otherwise restrict.
//!
//! A command in it can read most files, write only where it is told, and reach no socket of the host.
//! Linux uses bubblewrap. macOS uses `sandbox-exec`, which has never been run.

mod bubblewrap;
mod credentials;
pub mod init;
mod proxy;
mod seatbelt;
mod seccomp;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use crewline_protocol::{Code, Error, Result, first_words};
use tempfile::TempDir;
use tokio::net::unix::OwnedWriteHalf;
use tokio::process::Command;
use tokio_util::task::AbortOnDropHandle;

pub use self::credentials::{credential_files, plain_vars};
pub use self::proxy::{is_this_machine, serve_each};
use crate::sys::files::on_path;
use crate::sys::platform::IS_MACOS;
use crate::sys::process::Vars;

const PROBE_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Write,
    Read,
    Hidden,
}

pub struct Sandbox {
    /// The exceptions to "everything is readable". The rule for the longest path decides.
    pub rules: Vec<(PathBuf, Access)>,
    pub has_network: bool,
    /// The ports of this machine that a command with the network may reach.
    pub local_ports: BTreeSet<u16>,
    /// Whether a command with the network takes input, and has a separate standard error.
    pub is_interactive: bool,
    /// Crewline's binary, which starts a command that has the network.
    pub program: PathBuf,
}

/// A command that is ready to start in a sandbox. Keep this value until the command has ended.
pub struct Sandboxed {
    pub command: Command,
    /// The input of an interactive command. If this is `None`, the input is a pipe as usual.
    pub input: Option<OwnedWriteHalf>,
    _scratch: TempDir,
    _proxy: Option<AbortOnDropHandle<()>>,
}

/// A sandbox's running proxy, and the socket that is its command's standard input.
type Network = (AbortOnDropHandle<()>, OwnedWriteHalf);

impl Sandbox {
    /// Prepares to run `words` in `cwd` with `vars`. `caller` is the environment of whoever gave the
    /// order, which the command does not get.
    pub fn command(
        &self,
        words: &[&str],
        cwd: &Path,
        vars: &Vars,
        caller: &Vars,
    ) -> Result<Sandboxed> {
        let scratch = tempfile::tempdir()
            .map_err(|cause| Error::file("create a folder in", &std::env::temp_dir(), cause))?;
        let (mut command, network) = match IS_MACOS {
            true => (seatbelt::command(self, vars, scratch.path())?, None),
            false => bubblewrap::command(self, cwd, vars, caller, scratch.path())?,
        };
        command.args(words).current_dir(cwd);
        let (proxy, input) = network.unzip();
        let input = input.filter(|_| self.is_interactive);
        Ok(Sandboxed { command, input, _scratch: scratch, _proxy: proxy })
    }

    /// Returns the rules for the paths that exist, with links resolved, and with each path after
    /// those that hold it. Of several rules for one path, the strictest comes last.
    fn ordered_rules(
        &self,
        more: impl IntoIterator<Item = (PathBuf, Access)>,
    ) -> Vec<(PathBuf, Access)> {
        let all = self.rules.iter().cloned().chain(more);
        let mut rules = Vec::from_iter(
            all.filter_map(|(path, access)| Some((path.canonicalize().ok()?, access))),
        );
        rules.sort();
        rules.dedup();
        rules
    }
}

/// Fails unless a sandbox can be made on this machine. Many containers forbid it.
pub async fn check(vars: &Vars) -> Result<()> {
    let (program, args) = if IS_MACOS { seatbelt::PROBE } else { bubblewrap::PROBE };
    let mut probe = Command::new(find(program, vars)?);
    probe.args(args).env_clear().stdin(Stdio::null()).kill_on_drop(true);
    let cause = match tokio::time::timeout(PROBE_TIMEOUT, probe.output()).await {
        Ok(Ok(output)) if output.status.success() => return Ok(()),
        Ok(Ok(output)) => first_words(&String::from_utf8_lossy(&output.stderr), 200),
        Ok(Err(cause)) => cause.to_string(),
        Err(_) => "it did not end".into(),
    };
    let hint = match IS_MACOS {
        true => "Start Crewline outside any other sandbox.",
        false => "Allow unprivileged user namespaces, as docs/guides/project.md describes.",
    };
    Err(Error::new(Code::NoSandbox, format!("`{program}` cannot make a sandbox here: {cause}"))
        .hint(hint))
}

/// Finds a program that a sandbox needs. A relative `PATH` entry is skipped, since an agent could
/// have written to it.
pub fn find(program: &str, vars: &Vars) -> Result<PathBuf> {
    let path = std::env::split_paths(vars.get("PATH").map_or("", String::as_str));
    let found =
        path.filter(|dir| dir.is_absolute()).find_map(|dir| on_path(dir.to_str()?, program));
    found.ok_or_else(|| {
        Error::new(Code::NoSandbox, format!("`{program}` is not on PATH"))
            .hint("Install bubblewrap and socat, as with `sudo apt install bubblewrap socat`.")
    })
}
