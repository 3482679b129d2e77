//! Running the measuring process with a throwaway home, detached from its caller.
//!
//! Crewline identifies a caller by walking up parent processes, so a benchmark started from a
//! coding client would be mistaken for that client. The rig detaches each command, but its wrappers
//! would be inside the timing. Here the measuring process is detached once, and spawns commands
//! directly.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::{Result, process};

// This script runs the benchmark and cleans up. Its first line of input arrives once `setsid` is
// reaped, when this shell is already an orphan. The input ends when the caller finishes or dies, so
// even an interrupted run leaves nothing behind.
const WRAPPER_SCRIPT: &str = r#"
root=$1
shift
if read -r _; then
    setsid "$@" </dev/null &
    exec >/dev/null
    read -r _
    kill -TERM -$! 2>/dev/null
    wait
fi
rm -rf "$root" 2>/dev/null || { sleep 1; rm -rf "$root"; }
"#;

const NEW_REPOSITORY: &str = "git init -q -b main --template= &&
    git -c user.name=Bench -c user.email=bench@example.invalid commit -q --allow-empty -m Start";

/// Runs `words` in a new Git repository under `dir`, and returns its standard output.
pub fn run(dir: &Path, words: &[PathBuf]) -> Result<String> {
    let root = tempfile::Builder::new().prefix("run").tempdir_in(dir)?;
    let root = root.path();
    for folder in ["home", "repo", "tmp"] {
        fs::create_dir(root.join(folder))?;
    }
    process::run(command(root, "sh").args(["-c", NEW_REPOSITORY]))?;

    let mut setsid = command(root, "setsid")
        .args(["--fork", "sh", "-c", WRAPPER_SCRIPT, "keeper"])
        .arg(root)
        .args(words)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let (mut lifeline, output) = setsid.stdin.take().zip(setsid.stdout.take()).ok_or("no pipes")?;
    setsid.wait()?;
    writeln!(lifeline)?;
    let output = io::read_to_string(output)?;
    drop(lifeline);
    process::until("the sandbox to be deleted", || Ok((!root.exists()).then_some(())))?;
    Ok(output)
}

/// Creates a folder on the disk being measured. Call it only inside the sandbox.
pub fn new_folder() -> Result<TempDir> {
    Ok(tempfile::tempdir_in(std::env::home_dir().ok_or("there is no home")?)?)
}

fn command(root: &Path, program: &str) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .envs([("PATH", "/usr/bin:/bin"), ("LANG", "C.UTF-8"), ("GIT_CONFIG_NOSYSTEM", "1")])
        .envs([("HOME", root.join("home")), ("TMPDIR", root.join("tmp"))])
        .current_dir(root.join("repo"));
    command
}
