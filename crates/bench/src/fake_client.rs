//! A fake client that Crewline identifies as Gemini CLI, and that times the commands it starts.
//!
//! A hook's work depends on its parent process, and a real client's own time would hide that work.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::{Result, process, sandbox};

/// This program acts as the fake client when it is run under this name.
pub const NAME: &str = "gemini";

#[derive(Serialize, Deserialize)]
struct CommandRequest {
    program: String,
    args: Vec<String>,
    vars: BTreeMap<String, String>,
    input: String,
}

pub struct FakeClient {
    child: Child,
    answers: BufReader<ChildStdout>,
    _folder: TempDir,
}

impl FakeClient {
    pub fn start() -> Result<Self> {
        let folder = sandbox::new_folder()?;
        let link = folder.path().join(NAME);
        std::os::unix::fs::symlink(std::env::current_exe()?, &link)?;
        let mut child = Command::new(link).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let answers = BufReader::new(child.stdout.take().ok_or("no pipe")?);
        Ok(Self { child, answers, _folder: folder })
    }

    /// The milliseconds from the command's start to its exit, and what it printed.
    pub fn run(&mut self, command: &Command, input: &str) -> Result<(f64, String)> {
        let text = |word: &std::ffi::OsStr| word.to_string_lossy().into_owned();
        let request = CommandRequest {
            program: text(command.get_program()),
            args: command.get_args().map(text).collect(),
            vars: command
                .get_envs()
                .filter_map(|(name, value)| Some((text(name), text(value?))))
                .collect(),
            input: input.into(),
        };
        let request = serde_json::to_string(&request)? + "\n";
        self.child.stdin.as_ref().ok_or("no pipe")?.write_all(request.as_bytes())?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer)?;
        Ok(serde_json::from_str(&answer)?)
    }
}

impl Drop for FakeClient {
    fn drop(&mut self) {
        // Waiting closes the child's input, which makes it exit.
        let _ = self.child.wait();
    }
}

pub fn serve() -> Result<()> {
    for line in io::stdin().lines() {
        let CommandRequest { program, args, vars, input } = serde_json::from_str(&line?)?;
        let mut command = Command::new(program);
        command.args(args).envs(vars).stdin(Stdio::piped());
        let start = Instant::now();
        let mut child = process::start(&mut command)?;
        // A write error is ignored, because a command that reads no input may have exited already.
        let _ = child.stdin.take().ok_or("no pipe")?.write_all(input.as_bytes());
        let printed = process::finish(child, &command)?;
        let answer = (start.elapsed().as_secs_f64() * 1000.0, printed);
        writeln!(io::stdout(), "{}", serde_json::to_string(&answer)?)?;
    }
    Ok(())
}
