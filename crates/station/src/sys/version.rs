//! Compares versions, and asks a client for its version.

use std::io::{self, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use semver::Version;

use super::process::Vars;

const TIMEOUT: Duration = Duration::from_secs(15);

/// Whether `one` is newer than `other`. Text that is not a version counts as the oldest.
pub fn is_newer(one: &str, other: &str) -> bool {
    Version::parse(one).ok() > Version::parse(other).ok()
}

/// Why a client's version is unknown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum NoVersion {
    /// The client timed out, as a working one can on a busy machine.
    TooSlow,
    NotGiven,
}

impl NoVersion {
    pub const IF_TOO_SLOW: &str =
        "Try again when the machine is less busy. If it still gives none, install it again.";

    pub fn cause(self, program: &Path) -> String {
        let what = match self {
            Self::TooSlow => format!("gave no version within {} s", TIMEOUT.as_secs()),
            Self::NotGiven => "gives no version".to_owned(),
        };
        format!("`{} --version` {what}", program.display())
    }
}

/// Runs `program --version`, and blocks until it ends.
pub(crate) fn version_of(program: &Path, vars: &Vars) -> Result<String, NoVersion> {
    let mut command = Command::new(program);
    command.arg("--version").env_clear().envs(vars).current_dir("/");
    version_from(command, TIMEOUT)
}

fn version_from(command: Command, timeout: Duration) -> Result<String, NoVersion> {
    let (printed, timed_out) = run(command, timeout).map_err(|_| NoVersion::NotGiven)?;
    let is_a_version = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit());
    let version = printed.split_whitespace().find(is_a_version).map(str::to_owned);
    version.ok_or(if timed_out { NoVersion::TooSlow } else { NoVersion::NotGiven })
}

/// Runs a command. Returns its output, and whether it timed out.
fn run(mut command: Command, timeout: Duration) -> io::Result<(String, bool)> {
    // Output goes to a file, because a grandchild could hold a pipe open and block the read.
    let mut output = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(Stdio::null());
    let (mut child, deadline) = (command.spawn()?, Instant::now() + timeout);
    let mut timed_out = false;
    while child.try_wait()?.is_none() {
        if Instant::now() > deadline {
            timed_out = true;
            child.kill()?;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    output.rewind()?;
    Ok((io::read_to_string(output)?, timed_out))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slow_client_differs_from_one_with_no_version() {
        let version = |script, timeout| {
            let mut command = Command::new("sh");
            command.args(["-c", script]);
            version_from(command, timeout)
        };
        assert_eq!(version("echo client 1.2.3", TIMEOUT).as_deref(), Ok("1.2.3"));
        assert_eq!(version("echo no such flag", TIMEOUT), Err(NoVersion::NotGiven));
        assert_eq!(version("exec sleep 600", Duration::ZERO), Err(NoVersion::TooSlow));
    }
}
