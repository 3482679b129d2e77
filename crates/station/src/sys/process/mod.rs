//! Other processes: who they are, and whether they still live.

mod terminal;
mod tree;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::terminal::Terminal;
pub use self::tree::Tree;
pub(crate) use super::platform::LOOKING_SPAWNS;
use super::platform::processes as system;
use super::platform::processes::with_var;
pub(crate) use super::platform::processes::{all, info, is_run_by_pid};

/// One process. A pid alone would be mistaken for whatever reuses it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    /// Made from its start time, and good only for comparing.
    pub stamp: u64,
}

#[derive(Debug, Clone)]
pub struct Info {
    pub process: Process,
    pub parent: u32,
    /// The start of its program's file name.
    pub name: String,
    pub started_ms: i64,
    pub group: u32,
    /// Its controlling terminal, in a form that is good only for comparing.
    pub terminal: Option<String>,
    /// The process group that has that terminal now.
    pub front: Option<u32>,
    /// A signal has stopped it.
    pub is_stopped: bool,
}

pub type Vars = BTreeMap<String, String>;

impl Process {
    /// Spawns nothing, so it can be asked on a timer.
    pub fn is_alive(self) -> bool {
        system::is_alive(self)
    }

    /// Whether it is stopped and has lost its terminal, as after Ctrl-Z. See [`LOOKING_SPAWNS`].
    pub fn is_suspended(self) -> bool {
        info(self.pid)
            .is_some_and(|it| it.process == self && it.is_stopped && it.front != Some(it.group))
    }

    pub fn args(self) -> Vec<String> {
        system::args(self.pid)
    }

    /// Its environment when it started. Empty for another user's process.
    pub fn vars(self) -> Vars {
        system::vars(self.pid)
    }

    /// Whether its terminal is taking whole lines, as none does under a full-screen program.
    pub fn has_left_the_screen(self) -> bool {
        self.input().and_then(|path| Terminal::open(&path)).is_some_and(|it| it.takes_lines())
    }

    /// The device that is its standard input. Without `/proc`, its controlling terminal.
    pub fn input(self) -> Option<PathBuf> {
        system::terminal(self.pid)
    }

    /// Whether its event loop is known to be waiting for input from `terminal`.
    pub fn polls(self, terminal: &Path) -> bool {
        system::polls(self.pid, terminal)
    }

    /// Whether it is known to be blocked in `select` or `poll`.
    pub fn is_selecting(self) -> bool {
        system::is_selecting(self.pid)
    }

    pub fn cwd(self) -> Option<PathBuf> {
        system::cwd(self.pid)
    }

    /// A path that runs the program that it is running.
    pub fn program(self) -> Option<PathBuf> {
        system::program(self.pid)
    }

    /// What its descriptors lead to. See [`LOOKING_SPAWNS`].
    pub fn open_files(self) -> Vec<PathBuf> {
        system::open_files(self.pid)
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{:x}", self.pid, self.stamp)
    }
}

/// The process with this pid, and then its ancestors, nearest first.
pub fn lineage(pid: u32) -> impl Iterator<Item = Info> {
    std::iter::successors(info(pid), |child| {
        // A parent that is younger than its child is a stranger with the dead parent's pid.
        let is_older = |parent: &Info| parent.started_ms <= child.started_ms + 1000;
        (child.parent > 0).then(|| info(child.parent))?.filter(is_older)
    })
    .take(256)
}

/// Every live process whose name passes `wanted`.
pub fn named(wanted: impl Fn(&str) -> bool) -> Vec<Info> {
    all().into_iter().filter(|info| wanted(&info.name)).collect()
}

/// Returns a variable, unless it is unset or empty.
pub fn var<'a>(vars: &'a Vars, name: &str) -> Option<&'a str> {
    vars.get(name).map(String::as_str).filter(|value| !value.is_empty())
}

/// Marks every process of a turn, as `DEVICE/AGENT/RUNNER`.
pub const RUN_VAR: &str = "CREWLINE_RUN";

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    use super::*;
    use crate::sys::platform::macos::processes as ps;

    /// `ps` is the only source on macOS. Where there is `/proc` too, each checks the other.
    #[test]
    fn both_sources_describe_a_child_alike_until_it_dies() {
        let mut child = Command::new("sh")
            .args(["-c", "echo up; read line"])
            .env_clear()
            .env("CODEX_HOME", "/a folder/x")
            .env("Z", "1")
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        let (ours, theirs) = (info(child.id()).unwrap(), ps::info(child.id()).unwrap());

        assert_eq!((ours.parent, ours.name.as_str()), (std::process::id(), "sh"));
        assert_eq!((theirs.parent, &theirs.name), (ours.parent, &ours.name));
        assert_eq!((theirs.group, theirs.front), (ours.group, ours.front));
        assert_eq!(theirs.terminal.is_some(), ours.terminal.is_some());
        assert!((ours.started_ms - theirs.started_ms).abs() < 3000);
        assert!(ps::all().iter().any(|info| info.process == theirs.process));
        assert_eq!(ours.process.args()[1], ps::args(child.id())[1]);
        assert_eq!(ours.process.vars()["CODEX_HOME"], "/a folder/x");
        assert_eq!(ps::vars(child.id())["CODEX_HOME"], "/a folder/x");
        for with_var in [with_var, ps::with_var] {
            let found = |value| with_var(std::slice::from_ref(&ours), "Z", &|it| it == value);
            assert_eq!((found("1"), found("2")), (vec![child.id()], vec![]));
        }
        assert_eq!(ours.process.cwd(), Some("/".into()));
        assert_eq!(ours.process.program(), Some(std::fs::canonicalize("/bin/sh").unwrap()));
        assert!(ours.process.is_alive() && ps::is_alive(theirs.process));

        assert!(!ours.is_stopped && !theirs.is_stopped);
        let pid = rustix::process::Pid::from_child(&child);
        rustix::process::kill_process(pid, rustix::process::Signal::STOP).unwrap();
        rustix::process::waitpid(Some(pid), rustix::process::WaitOptions::UNTRACED).unwrap();
        assert!(info(child.id()).unwrap().is_stopped && ps::info(child.id()).unwrap().is_stopped);

        child.kill().unwrap();
        child.wait().unwrap();
        assert!(!ours.process.is_alive() && !ps::is_alive(theirs.process));
    }
}
