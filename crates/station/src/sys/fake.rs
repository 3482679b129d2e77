//! A made-up table of processes and terminals, for testing the station's logic without a machine.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::process::{Info, Process, Vars};
use super::terminal::Terminal;
use super::{Signal, System};
use crate::util::lock;

/// Made-up pids start above the highest that a real system gives.
const FIRST_PID: u32 = 5_000_000;
/// The time between one made-up process's start and the next.
const START_INTERVAL_MS: i64 = 10_000;

thread_local! {
    static INSTALLED: Cell<Option<&'static FakeSystem>> = const { Cell::new(None) };
}

pub(super) fn installed() -> Option<&'static FakeSystem> {
    INSTALLED.get()
}

#[derive(Default)]
pub struct FakeSystem(Mutex<State>);

#[derive(Default)]
struct State {
    started: u32,
    processes: BTreeMap<u32, Entry>,
    terminals: BTreeMap<PathBuf, FakeTerminal>,
}

#[derive(Clone)]
struct Entry {
    info: Info,
    args: Vec<String>,
    vars: Vars,
    input: Option<PathBuf>,
    ignores_sigterm: bool,
}

/// A terminal's state. The default is line mode, with echo on and nobody reading.
#[derive(Clone, Copy, Default)]
pub struct FakeTerminal {
    pub is_raw: bool,
    pub has_a_reader: bool,
}

/// A handle to one made-up process.
#[derive(Clone, Copy)]
pub struct FakeProcess {
    system: &'static FakeSystem,
    pub process: Process,
}

impl FakeSystem {
    /// Replaces the real system with an empty one, for the rest of the calling test's thread.
    pub fn install() -> &'static Self {
        let system: &'static Self = Box::leak(Box::default());
        INSTALLED.set(Some(system));
        system
    }

    /// Starts a process that has no parent and no terminal, in a group of its own.
    pub fn start(&'static self, args: &[&str]) -> FakeProcess {
        self.insert(None, args)
    }

    /// Starts a process in the foreground of a new terminal.
    pub fn open_terminal_with(&'static self, args: &[&str]) -> FakeProcess {
        self.start(args).on_new_terminal()
    }

    fn insert(&'static self, pid: Option<u32>, args: &[&str]) -> FakeProcess {
        let mut state = lock(&self.0);
        state.started += 1;
        let pid = pid.unwrap_or(FIRST_PID + state.started);
        let process = Process { pid, stamp: state.started.into() };
        let info = Info {
            process,
            parent: 0,
            name: args[0].rsplit('/').next().unwrap_or_default().to_owned(),
            started_ms: i64::from(state.started) * START_INTERVAL_MS,
            group: pid,
            terminal: None,
            front: None,
            is_stopped: false,
        };
        let args = args.iter().map(|arg| arg.to_string()).collect();
        let (vars, input, ignores_sigterm) = Default::default();
        state.processes.insert(pid, Entry { info, args, vars, input, ignores_sigterm });
        FakeProcess { system: self, process }
    }

    fn entry(&self, pid: u32) -> Option<Entry> {
        lock(&self.0).processes.get(&pid).cloned()
    }
}

impl FakeProcess {
    pub fn pid(self) -> u32 {
        self.process.pid
    }

    pub fn info(self) -> Info {
        self.entry().info
    }

    /// Returns the path of the terminal that is its standard input.
    pub fn tty(self) -> PathBuf {
        self.entry().input.expect("the process has a terminal")
    }

    /// Starts a child in the same group, with the same terminal and an empty environment.
    pub fn start(self, args: &[&str]) -> Self {
        let Entry { info, input, .. } = self.entry();
        self.system.start(args).edit(|child| {
            child.input = input;
            child.info.parent = self.pid();
            (child.info.group, child.info.terminal, child.info.front) =
                (info.group, info.terminal, info.front);
        })
    }

    /// Starts a child as an interactive shell does: in a new group, in the foreground.
    pub fn start_job(self, args: &[&str]) -> Self {
        let job = self.start(args).edit(|job| job.info.group = job.info.process.pid);
        job.take_foreground();
        job
    }

    /// Moves the process to the foreground of a new terminal, in a group of its own.
    pub fn on_new_terminal(self) -> Self {
        let (pid, name) = (self.pid(), format!("/dev/pts/{}", self.pid()));
        lock(&self.system.0).terminals.insert(name.clone().into(), FakeTerminal::default());
        self.edit(|entry| {
            entry.input = Some(name.clone().into());
            (entry.info.group, entry.info.terminal, entry.info.front) =
                (pid, Some(name), Some(pid));
        })
    }

    /// Makes its group the foreground group of its terminal.
    pub fn take_foreground(self) {
        let own = self.info();
        let mut state = lock(&self.system.0);
        let sharing = state.processes.values_mut().filter(|it| it.info.terminal == own.terminal);
        sharing.for_each(|entry| entry.info.front = Some(own.group));
    }

    pub fn set_terminal(self, terminal: FakeTerminal) {
        let path = self.tty();
        lock(&self.system.0).terminals.insert(path, terminal);
    }

    pub fn with_var(self, name: &str, value: &str) -> Self {
        self.edit(|entry| drop(entry.vars.insert(name.into(), value.into())))
    }

    pub fn with_piped_input(self) -> Self {
        self.edit(|entry| entry.input = None)
    }

    pub fn ignoring_sigterm(self) -> Self {
        self.edit(|entry| entry.ignores_sigterm = true)
    }

    pub fn stop(self) {
        self.edit(|entry| entry.info.is_stopped = true);
    }

    pub fn resume(self) {
        self.edit(|entry| entry.info.is_stopped = false).take_foreground();
    }

    pub fn exit(self) {
        lock(&self.system.0).processes.remove(&self.pid());
    }

    /// Ends the process, and gives its pid to an unrelated one.
    pub fn reuse_pid(self, args: &[&str]) -> Self {
        self.system.insert(Some(self.pid()), args)
    }

    fn entry(self) -> Entry {
        self.system.entry(self.pid()).expect("the process is alive")
    }

    fn edit(self, change: impl FnOnce(&mut Entry)) -> Self {
        change(lock(&self.system.0).processes.get_mut(&self.pid()).expect("the process is alive"));
        self
    }
}

impl System for FakeSystem {
    fn info(&self, pid: u32) -> Option<Info> {
        Some(self.entry(pid)?.info)
    }

    fn pids(&self) -> Vec<u32> {
        lock(&self.0).processes.keys().copied().collect()
    }

    fn args(&self, pid: u32) -> Vec<String> {
        self.entry(pid).map(|entry| entry.args).unwrap_or_default()
    }

    fn vars(&self, pid: u32) -> Vars {
        self.entry(pid).map(|entry| entry.vars).unwrap_or_default()
    }

    fn cwd(&self, _: u32) -> Option<PathBuf> {
        None
    }

    fn program(&self, pid: u32) -> Option<PathBuf> {
        self.args(pid).first().map(PathBuf::from)
    }

    fn open_files(&self, _: u32) -> Vec<PathBuf> {
        Vec::new()
    }

    fn input_device(&self, pid: u32) -> Option<PathBuf> {
        self.entry(pid)?.input
    }

    fn polls(&self, _: u32, _: &Path) -> bool {
        false
    }

    fn is_selecting(&self, _: u32) -> bool {
        false
    }

    fn has_start_time(&self, process: Process, text: &str) -> bool {
        text.parse() == Ok(process.stamp)
    }

    fn open_terminal(&self, path: &Path) -> Option<Box<dyn Terminal>> {
        Some(Box::new(*lock(&self.0).terminals.get(path)?))
    }

    fn signal(&self, pid: u32, signal: Signal) {
        let is_fatal = |entry: Entry| {
            signal == Signal::KILL || signal == Signal::TERM && !entry.ignores_sigterm
        };
        if self.entry(pid).is_some_and(is_fatal) {
            lock(&self.0).processes.remove(&pid);
        }
    }
}

impl Terminal for FakeTerminal {
    fn takes_lines(&self) -> bool {
        !self.is_raw
    }

    fn hides_lines(&self) -> bool {
        false
    }

    fn has_unread_input(&self) -> bool {
        false
    }

    fn has_a_reader(&self) -> bool {
        self.has_a_reader
    }
}
