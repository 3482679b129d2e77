//! The sandbox on Linux: new namespaces, a read-only view of the files, and a seccomp filter.
//!
//! Every process is in the sandbox's own PID namespace, so all of them end with the command.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use crewline_protocol::{Error, Result};
use tokio::process::Command;
use tokio_util::task::AbortOnDropHandle;

use super::{Access, Network, Sandbox, init, proxy, seccomp};
use crate::sys::process::Vars;

pub const PROBE: (&str, &[&str]) = (
    "bwrap",
    &[
        "--unshare-all",
        "--ro-bind",
        "/",
        "/",
        "--dev",
        "/dev",
        "--proc",
        "/proc",
        "/bin/sh",
        "-c",
        ":",
    ],
);

/// The folders that start out empty. Most of the host's sockets and temporary files are in them.
const PRIVATE_FOLDERS: [&str; 3] = ["/tmp", "/var/tmp", "/run"];

/// The most entries of a folder that are mounted one by one. Each mount slows the next.
const MAX_MOUNTS: usize = 400;

/// Builds the command up to the words that are to run in the sandbox, and starts its proxy.
pub fn command(
    sandbox: &Sandbox,
    cwd: &Path,
    vars: &Vars,
    caller: &Vars,
    scratch: &Path,
) -> Result<(Command, Option<Network>)> {
    let (filter, empty) = (scratch.join("seccomp"), scratch.join("empty"));
    for (path, bytes) in [(&filter, seccomp::filter()?), (&empty, Vec::new())] {
        std::fs::write(path, bytes).map_err(|cause| Error::file("write", path, cause))?;
    }
    // bubblewrap takes its filter only from a descriptor, which the shell opens.
    let mut command = Command::new("/bin/sh");
    let script =
        if sandbox.is_interactive { r#"exec "$@" 3<"$0""# } else { r#"exec "$@" 3<"$0" 2>&1"# };
    command.args(["-c", script]).arg(filter).arg(super::find("bwrap", caller)?);
    command.env_clear().envs(vars).env("TMPDIR", "/tmp").stdin(Stdio::null());
    command.args(["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]);
    command.args(["--seccomp", "3", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]);
    for folder in PRIVATE_FOLDERS.iter().filter(|folder| Path::new(folder).is_dir()) {
        command.args(["--tmpfs", folder]);
    }
    let home = vars.get("HOME").and_then(|home| Path::new(home).canonicalize().ok());
    if let Some(home) = home.filter(|home| home.parent().is_some()) {
        allow_scratch_files(&mut command, &home);
        allow_scratch_files(&mut command, &home.join(".cache"));
    }
    for (path, access) in sandbox.ordered_rules(needed_from_private_folders(vars)) {
        match access {
            Access::Write => command.arg("--bind").args([&path, &path]),
            Access::Read => command.arg("--ro-bind").args([&path, &path]),
            Access::Hidden if path.is_dir() => command.arg("--tmpfs").arg(path),
            Access::Hidden => command.arg("--ro-bind").args([&empty, &path]),
        };
    }
    // NixOS has its programs behind this link.
    command.args(["--ro-bind-try", "/run/current-system", "/run/current-system"]);
    command.arg("--chdir").arg(cwd);
    if !sandbox.has_network {
        command.arg("--");
        return Ok((command, None));
    }
    let (ours, theirs) = UnixStream::pair().map_err(Error::internal)?;
    let ours = ours.set_nonblocking(true).and_then(|()| tokio::net::UnixStream::from_std(ours));
    let (listeners, input) = ours.map_err(Error::internal)?.into_split();
    command.arg("--ro-bind").arg(&sandbox.program).args([init::PATH, "--", init::PATH]);
    let ports = Vec::from_iter(sandbox.local_ports.iter().copied());
    command.arg(Vec::from_iter(ports.iter().map(u16::to_string)).join(","));
    command.stdin(OwnedFd::from(theirs));
    let proxy =
        AbortOnDropHandle::new(tokio::spawn(proxy::serve(listeners, ports, caller.clone())));
    Ok((command, Some((proxy, input))))
}

/// Lets a command make new files in `folder`, which vanish with it. What is there stays read-only.
///
/// Tools such as `nyc` keep scratch files in the home folder, and fail if they cannot.
fn allow_scratch_files(command: &mut Command, folder: &Path) {
    let Some(entries) = std::fs::read_dir(folder).ok().filter(|_| !folder.is_symlink()) else {
        return;
    };
    let entries = Vec::from_iter(entries.flatten().map(|entry| entry.path()).take(MAX_MOUNTS + 1));
    if entries.len() > MAX_MOUNTS {
        command.arg("--ro-bind").args([folder, folder]);
        return;
    }
    command.arg("--tmpfs").arg(folder);
    for path in entries {
        match std::fs::read_link(&path) {
            Ok(target) => command.arg("--symlink").args([&target, &path]),
            Err(_) => command.arg("--ro-bind-try").args([&path, &path]),
        };
    }
}

/// Keeps the `PATH` readable, where it lies inside a private folder.
fn needed_from_private_folders(vars: &Vars) -> Vec<(PathBuf, Access)> {
    let folders = vars.get("PATH").into_iter().flat_map(std::env::split_paths);
    let is_inside = |path: &PathBuf| {
        PRIVATE_FOLDERS.iter().any(|it| path.parent().is_some_and(|parent| parent.starts_with(it)))
    };
    folders.filter(is_inside).map(|path| (path, Access::Read)).collect()
}
