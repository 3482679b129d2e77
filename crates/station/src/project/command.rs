//! Running one of a project's commands, with a timeout and bounded output.

use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use crewline_protocol::{Error, Result, first_words};
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStdout, Command};
use tokio::sync::Notify;

use crate::sandbox::Sandbox;
use crate::sys::process::{self, RUN_VAR, Tree, Vars};
use crate::util::slow;

/// How much of the end of the output is kept.
const MAX_OUTPUT_BYTES: usize = 4000;
/// How much a command may print before it is ended.
const MAX_PRINTED_BYTES: usize = 256 << 20;
/// How long to wait for the rest of the output. A process that escaped could hold the pipe open.
const OUTPUT_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Job<'a> {
    /// What it is, such as "setup".
    pub name: &'static str,
    pub command: &'a str,
    pub cwd: &'a Path,
    pub timeout: Duration,
    /// The value of `CREWLINE_RUN` in its processes.
    pub mark: String,
    /// The sandbox, and the variables within it. Without one, the command gets the caller's.
    pub sandbox: Option<(Sandbox, Vars)>,
}

pub struct Outcome {
    /// How the command failed, as in "failed (exit status: 1)". `None` if it succeeded.
    pub failure: Option<String>,
    /// The end of its output.
    pub output: String,
}

impl Outcome {
    /// Describes a failure with its output, as in "failed (exit status: 1), and printed nothing".
    pub fn explain(&self) -> Option<String> {
        let failure = self.failure.as_ref()?;
        Some(match self.output.as_str() {
            "" => format!("{failure}, and printed nothing"),
            output => format!("{failure}. Its output ends:\n{output}"),
        })
    }
}

impl Job<'_> {
    /// Runs the command, and then ends every process that it started.
    pub async fn run(self, caller: &Vars) -> Result<Outcome> {
        let script = format!("exec 2>&1\n{}", self.command);
        let words = ["/bin/sh", "-ec", &script];
        let mut sandboxed = self
            .sandbox
            .map(|(it, vars)| it.command(&words, self.cwd, &vars, caller))
            .transpose()?;
        let mut plain = Command::new(words[0]);
        // Variables such as `GIT_DIR` would point the command's Git at the caller's checkout.
        let is_kept = |name: &str| !["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].contains(&name);
        plain.args(&words[1..]).current_dir(self.cwd).stdin(Stdio::null());
        plain.env_clear().envs(caller.iter().filter(|(name, _)| is_kept(name)));

        let command = sandboxed.as_mut().map_or(&mut plain, |it| &mut it.command);
        command.env(RUN_VAR, &self.mark).stdout(Stdio::piped()).stderr(Stdio::null());
        let spawned = command.process_group(0).kill_on_drop(true).spawn();
        let mut child =
            spawned.map_err(|cause| Error::file("run a command in", self.cwd, cause))?;
        let root = child.id().and_then(process::info).map(|info| info.process);

        let (step, mut output) = (format!("running the {}", self.name), Vec::new());
        let (pipe, mark) = (child.stdout.take(), self.mark);
        let flood = Notify::new();
        let ending = async {
            let failure = tokio::select! {
                status = child.wait() => status.map(failure_of),
                () = tokio::time::sleep(self.timeout) => Ok(Some(format!("did not end within {} s", self.timeout.as_secs()))),
                () = flood.notified() => Ok(Some(format!("was ended after it printed {} MiB", MAX_PRINTED_BYTES >> 20))),
            };
            Tree::marked(move |it| it == mark).under(root).end().await;
            failure
        };
        let running = async {
            let (mut ending, mut reading) = (
                std::pin::pin!(ending),
                std::pin::pin!(read_end(pipe, &mut output, &step, &flood)),
            );
            tokio::select! {
                () = &mut reading => ending.await,
                ended = &mut ending => {
                    let _ = tokio::time::timeout(OUTPUT_TIMEOUT, reading).await;
                    ended
                }
            }
        };
        let failure =
            slow::step(format!("{step}: {}", first_words(self.command, 60)), running).await;
        let failure = failure.map_err(Error::internal)?;
        Ok(Outcome { failure, output: String::from_utf8_lossy(&output).trim().to_owned() })
    }
}

fn failure_of(status: ExitStatus) -> Option<String> {
    (!status.success()).then(|| format!("failed ({status})"))
}

/// Reads until the pipe closes, keeps the end in `output`, and shows its last line as progress.
/// Notifies `flood` if there is too much.
async fn read_end(pipe: Option<ChildStdout>, output: &mut Vec<u8>, step: &str, flood: &Notify) {
    let Some(mut pipe) = pipe else { return };
    let (mut buffer, mut printed) = (vec![0; 64 << 10], 0);
    while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
        printed += count;
        if printed > MAX_PRINTED_BYTES {
            flood.notify_one();
        }
        output.extend(&buffer[count.saturating_sub(MAX_OUTPUT_BYTES)..count]);
        output.drain(..output.len().saturating_sub(MAX_OUTPUT_BYTES));
        let line = output
            .trim_ascii_end()
            .rsplit(|byte| b"\r\n".contains(byte))
            .next()
            .unwrap_or_default();
        slow::update(format!("{step}: {}", first_words(&String::from_utf8_lossy(line), 60)));
    }
}
