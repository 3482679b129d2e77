//! A process that Crewline takes for Gemini CLI, and that times the commands which it starts.
//!
//! A hook's work depends on whose child it is, and a real client's own time would hide it.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::{Result, process, sandbox};

/// This program is the stand-in when it is run under that name.
pub const NAME: &str = "gemini";

#[derive(Serialize, Deserialize)]
struct Order {
    program: String,
    args: Vec<String>,
    vars: BTreeMap<String, String>,
    input: String,
}

pub struct StandIn {
    child: Child,
    answers: BufReader<ChildStdout>,
    _folder: TempDir,
}

impl StandIn {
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
        let order = Order {
            program: text(command.get_program()),
            args: command.get_args().map(text).collect(),
            vars: command
                .get_envs()
                .filter_map(|(name, value)| Some((text(name), text(value?))))
                .collect(),
            input: input.into(),
        };
        let order = serde_json::to_string(&order)? + "\n";
        self.child.stdin.as_ref().ok_or("no pipe")?.write_all(order.as_bytes())?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer)?;
        Ok(serde_json::from_str(&answer)?)
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        // This closes its input, at which it ends.
        let _ = self.child.wait();
    }
}

pub fn serve() -> Result<()> {
    for line in io::stdin().lines() {
        let Order { program, args, vars, input } = serde_json::from_str(&line?)?;
        let mut command = Command::new(program);
        command.args(args).envs(vars).stdin(Stdio::piped());
        let start = Instant::now();
        let mut child = process::start(&mut command)?;
        // A command that has no use for it may have ended.
        let _ = child.stdin.take().ok_or("no pipe")?.write_all(input.as_bytes());
        let printed = process::finish(child, &command)?;
        let answer = (start.elapsed().as_secs_f64() * 1000.0, printed);
        writeln!(io::stdout(), "{}", serde_json::to_string(&answer)?)?;
    }
    Ok(())
}
