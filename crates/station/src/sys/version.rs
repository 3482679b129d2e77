//! Versions, Crewline's and its clients'.

use std::io::{self, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use semver::Version;

use super::process::Vars;

const TIMEOUT: Duration = Duration::from_secs(15);

/// What is no version is older than any.
pub fn is_newer(one: &str, other: &str) -> bool {
    Version::parse(one).ok() > Version::parse(other).ok()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum NoVersion {
    /// A sound client can be, on a busy machine.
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

/// Blocks while a client prints it.
pub(crate) fn version_of(program: &Path, vars: &Vars) -> Result<String, NoVersion> {
    let mut command = Command::new(program);
    command.arg("--version").env_clear().envs(vars).current_dir("/");
    version_from(command, TIMEOUT)
}

fn version_from(command: Command, patience: Duration) -> Result<String, NoVersion> {
    let (printed, is_cut_short) = run(command, patience).map_err(|_| NoVersion::NotGiven)?;
    let is_a_version = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit());
    let version = printed.split_whitespace().find(is_a_version).map(str::to_owned);
    version.ok_or(if is_cut_short { NoVersion::TooSlow } else { NoVersion::NotGiven })
}

/// Gives what it printed, and whether it had to be ended.
fn run(mut command: Command, patience: Duration) -> io::Result<(String, bool)> {
    // Unlike a pipe, a file cannot be held open against its reader.
    let mut output = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(Stdio::null());
    let (mut child, deadline) = (command.spawn()?, Instant::now() + patience);
    let mut is_cut_short = false;
    while child.try_wait()?.is_none() {
        if Instant::now() > deadline {
            is_cut_short = true;
            child.kill()?;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    output.rewind()?;
    Ok((io::read_to_string(output)?, is_cut_short))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_client_is_told_from_one_that_gives_no_version() {
        let version = |script, patience| {
            let mut command = Command::new("sh");
            command.args(["-c", script]);
            version_from(command, patience)
        };
        assert_eq!(version("echo client 1.2.3", TIMEOUT).as_deref(), Ok("1.2.3"));
        assert_eq!(version("echo no such flag", TIMEOUT), Err(NoVersion::NotGiven));
        assert_eq!(version("exec sleep 600", Duration::ZERO), Err(NoVersion::TooSlow));
    }
}
