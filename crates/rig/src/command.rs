//! Describing a program to run in a world, and checking how it ended.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::{Running, World};

/// A program to run with nothing but the world's environment.
#[must_use = "nothing starts until `run` or `spawn`"]
#[derive(Clone)]
pub struct Command<'w> {
    pub(crate) world: &'w World,
    /// The program, then its arguments.
    pub(crate) words: Vec<OsString>,
    pub(crate) cwd: PathBuf,
    env: BTreeMap<OsString, OsString>,
    stdin: Vec<u8>,
    /// In a pane, no process is told where the tmux server is.
    pub(crate) hides_tmux: bool,
}

impl<'w> Command<'w> {
    pub(crate) fn new(world: &'w World, program: &OsStr) -> Self {
        let words = vec![program.into()];
        Self {
            world,
            words,
            cwd: world.repo(),
            env: BTreeMap::new(),
            stdin: Vec::new(),
            hides_tmux: false,
        }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.words.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    pub fn env(mut self, key: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(key.as_ref().into(), value.as_ref().into());
        self
    }

    pub fn cwd(mut self, folder: impl AsRef<Path>) -> Self {
        self.cwd = folder.as_ref().into();
        self
    }

    pub fn stdin(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.stdin = bytes.as_ref().into();
        self
    }

    /// Runs the program to completion. Panics if something that it started keeps its output open.
    #[track_caller]
    pub fn run(self) -> Output {
        self.spawn().wait()
    }

    /// Starts the program and leaves its standard input open.
    #[track_caller]
    pub fn spawn(self) -> Running {
        let running = Running::start(&self);
        running.write(self.stdin);
        running
    }

    pub(crate) fn whole_env(&self) -> BTreeMap<OsString, OsString> {
        let mut env = self.world.env();
        env.extend(self.env.clone());
        env
    }

    /// The start of the command line, for messages.
    pub(crate) fn label(&self) -> String {
        self.words.join(OsStr::new(" ")).to_string_lossy().chars().take(200).collect()
    }
}

/// How a program ended. Death by a signal gives 128 plus its number, as in a shell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Asserts success.
    #[track_caller]
    pub fn ok(self) -> Self {
        assert!(self.code == 0, "expected success, got {self}");
        self
    }

    /// Asserts success and parses standard output.
    #[track_caller]
    pub fn json(&self) -> Value {
        assert!(self.code == 0, "expected success, got {self}");
        self.parse(&self.stdout)
    }

    /// Asserts failure and parses standard error.
    #[track_caller]
    pub fn error(&self) -> Value {
        assert!(self.code != 0, "expected failure, got {self}");
        self.parse(&self.stderr)
    }

    #[track_caller]
    fn parse(&self, stream: &str) -> Value {
        match serde_json::from_str(stream) {
            Ok(value) => value,
            Err(error) => panic!("expected JSON ({error}), got {self}"),
        }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { code, stdout, stderr } = self;
        write!(f, "exit code {code}\n--- stdout\n{stdout}\n--- stderr\n{stderr}")
    }
}
