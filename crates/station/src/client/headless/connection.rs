//! A line-based connection to a running client's standard streams.
//!
//! Dropping a connection kills nothing. The owner of the [`LaunchContext`] ends all of its processes.

use std::collections::VecDeque;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use crewline_protocol::{Code, Error, Result};
use serde_json::Value;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::process::Child;
use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, timeout, timeout_at};

use super::adapter::{Command, LaunchContext};
use super::approvals::ApprovalHook;
use super::lines::{self, Line};
use super::turn_log::TurnLog;
use crate::link::wire;
use crate::sandbox::Sandboxed;
use crate::sys::process::{self, Process, RUN_VAR, Tree};
use crate::util::lock;

/// How long a client may take to exit once its input is closed, and its output to end after that.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
/// How many messages are read ahead. A client that prints more is blocked until they are handled.
const MAX_UNREAD: usize = 64;

type Input = Box<dyn AsyncWrite + Send + Unpin>;

/// What a turn's connections share with its runner.
#[derive(Default)]
pub struct Recorder {
    pub log: Mutex<TurnLog>,
    /// Notified for each line that a client prints.
    pub printed: Notify,
    /// The most recently started client process. It leads a process group.
    client: Mutex<Option<Process>>,
}

pub struct Connection<'a> {
    pub context: &'a LaunchContext,
    /// Reads each line of standard error into the log.
    pub on_stderr: fn(&str, &mut TurnLog),
    /// Substrings that mark a line of standard error as routine logging, which is dropped.
    pub log_markers: &'static [&'static str],
    pub on_approval: ApprovalHook,
    child: Child,
    /// Messages that were read while a request waited for its decision.
    unread: VecDeque<Value>,
    lines: mpsc::Receiver<Line>,
    /// Feeds the client's standard input, which closes when this is dropped.
    input: Option<mpsc::UnboundedSender<Vec<u8>>>,
    /// The deadline for reading, set when the client exits. A leftover child process could
    /// otherwise hold the output open forever.
    read_until: Option<Instant>,
}

impl LaunchContext {
    /// Starts the client.
    pub fn start(&self, command: &Command) -> Result<Connection<'_>> {
        self.connect(&mut self.process(&self.program, command), None)
    }

    /// The programs of the client that is running. The one on `PATH` may only launch the real one.
    pub fn running_programs(&self) -> Vec<PathBuf> {
        let group = lock(&self.recorder.client).map(|it| it.pid);
        let members = process::all().into_iter().filter(|it| Some(it.group) == group);
        members.filter_map(|it| it.process.program()).collect()
    }

    /// Starts the client in a sandbox, which must be kept until the client has ended.
    pub fn start_sandboxed(&self, sandboxed: &mut Sandboxed) -> Result<Connection<'_>> {
        let input = sandboxed.input.take().map(|it| Box::new(it) as Input);
        self.connect(sandboxed.command.stdout(Stdio::piped()).stderr(Stdio::piped()), input)
    }

    fn connect(
        &self,
        process: &mut tokio::process::Command,
        stdin: Option<Input>,
    ) -> Result<Connection<'_>> {
        // With its own process group the client gets no Ctrl-C, so the runner can end the turn
        // cleanly.
        let spawned = process.process_group(0).spawn();
        let mut child = spawned.map_err(|cause| Error::file("run", &self.program, cause))?;
        *lock(&self.recorder.client) = child.id().and_then(process::info).map(|it| it.process);

        let ((printed, lines), (input, to_write)) = (mpsc::channel(1), mpsc::unbounded_channel());
        let stdin = stdin.or_else(|| Some(Box::new(child.stdin.take()?)));
        if let (Some(stdin), Some(stdout), Some(stderr)) =
            (stdin, child.stdout.take(), child.stderr.take())
        {
            tokio::spawn(write_all(stdin, to_write));
            tokio::spawn(lines::forward(stdout, Line::Stdout, printed.clone()));
            tokio::spawn(lines::forward(stderr, Line::Stderr, printed));
        }
        Ok(Connection {
            context: self,
            on_stderr: |line, log| log.diagnostic(line),
            log_markers: &[],
            on_approval: |_, _| Ok(()),
            child,
            unread: VecDeque::new(),
            lines,
            input: Some(input),
            read_until: None,
        })
    }

    /// Runs the client with no input, and returns all of its output, standard error first.
    pub async fn output(&self, command: &Command) -> Result<String> {
        let output = self.process(&self.program, command).stdin(Stdio::null()).output().await;
        let output = output.map_err(|cause| Error::file("run", &self.program, cause))?;
        Ok(String::from_utf8_lossy(&[output.stderr, output.stdout].join(&b'\n')).into_owned())
    }

    /// Builds a command for `program` with the client's environment and folder, and piped streams.
    pub fn process(&self, program: &Path, command: &Command) -> tokio::process::Command {
        let cwd = command.cwd.as_ref().unwrap_or(&self.binding.cwd);
        let mut process = tokio::process::Command::new(program);
        process.args(&command.args).env_clear().envs(self.vars.iter().chain(&command.vars));
        for name in &command.removed_vars {
            process.env_remove(name);
        }
        process.env("PWD", cwd).current_dir(cwd);
        process.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        process
    }

    /// Ends every process that was started from this value, and all of their descendants.
    pub(crate) async fn end_processes(&self) {
        let (mark, client) = (self.vars.get(RUN_VAR).cloned(), *lock(&self.recorder.client));
        Tree::marked(move |it| Some(it) == mark.as_deref()).under(client).end().await;
    }
}

impl Connection<'_> {
    pub fn send(&self, message: &Value) {
        self.write(wire::encode(message));
    }

    pub fn write(&self, bytes: Vec<u8>) {
        // A failed send is ignored: the client has exited, and its output says why.
        let _ = self.input.as_ref().map(|input| input.send(bytes));
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    /// The next JSON object that the client prints. It is an error if the client exits first.
    pub async fn next(&mut self) -> Result<Value> {
        match self.unread.pop_front() {
            Some(message) => Ok(message),
            None => self.read_message().await,
        }
    }

    async fn read_message(&mut self) -> Result<Value> {
        while let Some(line) = self.next_line().await {
            match line {
                Line::Stdout(line) => match serde_json::from_str::<Value>(&line) {
                    Ok(message) if message.is_object() => return Ok(message),
                    _ => self.context.log().diagnostic(&line),
                },
                Line::Stderr(line) if self.log_markers.iter().any(|sign| line.contains(sign)) => {}
                Line::Stderr(line) => (self.on_stderr)(&line, &mut self.context.log()),
            }
        }
        Err(self.exited().await)
    }

    /// Returns the next line of standard output or standard error, or `None` when both have ended.
    pub async fn next_line(&mut self) -> Option<Line> {
        let line = loop {
            match self.read_until {
                Some(deadline) => break timeout_at(deadline, self.lines.recv()).await.ok()?,
                None => tokio::select! {
                    line = self.lines.recv() => break line,
                    _ = self.child.wait() => self.read_until = Some(Instant::now() + EXIT_TIMEOUT),
                },
            }
        };
        self.context.recorder.printed.notify_one();
        line
    }

    /// Returns once the client has exited, or has printed a message for which `is_awaited` is true.
    /// Every message is kept for [`Self::next`].
    pub(super) async fn look_ahead(&mut self, is_awaited: impl Fn(&Value) -> bool) {
        while !self.unread.iter().any(&is_awaited) {
            if self.unread.len() >= MAX_UNREAD {
                return drop(self.child.wait().await);
            }
            let Ok(message) = self.read_message().await else { return };
            self.unread.push_back(message);
        }
    }

    /// The error for a client whose output has ended before its result.
    pub async fn exited(&mut self) -> Error {
        let exit = timeout(EXIT_TIMEOUT, self.child.wait()).await.ok().and_then(Result::ok);
        let what = format!("the client {} and gave no result", describe(exit));
        Error::new(Code::ClientFailed, self.context.log().with_diagnostic(&what))
    }

    /// Closes the client's input, and gives it a moment to save its conversation and exit.
    pub async fn close(mut self) {
        self.close_input();
        let _ = timeout(EXIT_TIMEOUT, async { while self.next().await.is_ok() {} }).await;
    }
}

async fn write_all(mut stdin: Input, mut chunks: mpsc::UnboundedReceiver<Vec<u8>>) {
    while let Some(chunk) = chunks.recv().await {
        let _ = stdin.write_all(&chunk).await;
    }
}

fn describe(exit: Option<ExitStatus>) -> String {
    match (exit.and_then(|it| it.code()), exit.and_then(|it| it.signal())) {
        (Some(code), _) => format!("exited with {code}"),
        (_, Some(signal)) => format!("was killed by signal {signal}"),
        _ => "closed its output".into(),
    }
}
