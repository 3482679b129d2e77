//! Versions, Crewline's and its clients'.

use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use semver::Version;

use crate::process::Vars;

const PATIENCE: Duration = Duration::from_secs(15);

/// What is no version is older than any.
pub fn is_newer(one: &str, other: &str) -> bool {
    Version::parse(one).ok() > Version::parse(other).ok()
}

/// Blocks while a client prints it.
pub(crate) fn version_of(program: &Path, vars: &Vars) -> Option<String> {
    // Unlike a pipe, a file cannot be held open against its reader.
    let mut output = tempfile::tempfile().ok()?;
    let mut command = Command::new(program);
    command.arg("--version").env_clear().envs(vars).current_dir("/");
    command.stdin(Stdio::null()).stdout(output.try_clone().ok()?).stderr(Stdio::null());
    let (mut child, deadline) = (command.spawn().ok()?, Instant::now() + PATIENCE);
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
