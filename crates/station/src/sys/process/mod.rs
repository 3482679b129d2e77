//! Other processes: what they are running, how they are related, and whether they are alive.

mod tree;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::tree::Tree;
pub(crate) use super::platform::is_run_by_pid;
use super::{System, system, terminal};

/// The variable that marks every process of a turn. Its value is `DEVICE/AGENT/RUNNER`.
pub const RUN_VAR: &str = "CREWLINE_RUN";

/// Identifies one process. A pid alone would also match a later process that reuses it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    /// An opaque value that is derived from the start time.
    pub stamp: u64,
}

/// A snapshot of one process.
#[derive(Debug, Clone)]
pub struct Info {
    pub process: Process,
    pub parent: u32,
    /// The file name of its program, which the system cuts to about 15 bytes.
    pub name: String,
    pub started_ms: i64,
    pub group: u32,
    /// An opaque id of its controlling terminal.
    pub terminal: Option<String>,
    /// The foreground process group of that terminal.
    pub front: Option<u32>,
    /// Whether a signal has stopped the process.
    pub is_stopped: bool,
}

/// Environment variables.
pub type Vars = BTreeMap<String, String>;

impl Process {
    pub fn is_alive(self) -> bool {
        info(self.pid).is_some_and(|info| info.process == self)
    }

    /// Whether the process is stopped and out of its terminal's foreground, as after Ctrl-Z.
    pub fn is_suspended(self) -> bool {
        info(self.pid)
            .is_some_and(|it| it.process == self && it.is_stopped && it.front != Some(it.group))
    }

    pub fn args(self) -> Vec<String> {
        system().args(self.pid)
    }

    /// Returns the environment that the process started with. It is empty for another user's.
    pub fn vars(self) -> Vars {
        system().vars(self.pid)
    }

    /// Whether its terminal is back in line mode, which a full-screen program restores as it exits.
    pub fn has_left_the_screen(self) -> bool {
        self.input().and_then(|path| terminal::open(&path)).is_some_and(|it| it.takes_lines())
    }

    /// Returns the device that is its standard input.
    pub fn input(self) -> Option<PathBuf> {
        system().input_device(self.pid)
    }

    /// Whether its event loop is known to be waiting for input from `terminal`.
    pub fn polls(self, terminal: &Path) -> bool {
        system().polls(self.pid, terminal)
    }

    /// Whether the process is known to be blocked in `select` or `poll`.
    pub fn is_selecting(self) -> bool {
        system().is_selecting(self.pid)
    }

    pub fn cwd(self) -> Option<PathBuf> {
        system().cwd(self.pid)
    }

    /// Returns a path that runs the same program.
    pub fn program(self) -> Option<PathBuf> {
        system().program(self.pid)
    }

    pub fn open_files(self) -> Vec<PathBuf> {
        system().open_files(self.pid)
    }

    /// Whether `text` is its start time in clock ticks since boot. This is always false on macOS.
    pub fn has_start_time(self, text: &str) -> bool {
        system().has_start_time(self, text)
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{:x}", self.pid, self.stamp)
    }
}

/// Describes the live process that has this pid.
pub(crate) fn info(pid: u32) -> Option<Info> {
    system().info(pid)
}

/// Describes every live process.
pub(crate) fn all() -> Vec<Info> {
    all_in(system())
}

fn all_in(system: &dyn System) -> Vec<Info> {
    system.pids().into_iter().filter_map(|pid| system.info(pid)).collect()
}

/// Returns the process with this pid, and then its ancestors, nearest first.
pub fn lineage(pid: u32) -> impl Iterator<Item = Info> {
    std::iter::successors(info(pid), |child| {
        // A "parent" that started after its child is another process that reused the pid.
        let is_older = |parent: &Info| parent.started_ms <= child.started_ms + 1000;
        (child.parent > 0).then(|| info(child.parent))?.filter(is_older)
    })
    .take(256)
}

/// Returns every live process whose name passes `wanted`.
pub fn named(wanted: impl Fn(&str) -> bool) -> Vec<Info> {
    all().into_iter().filter(|info| wanted(&info.name)).collect()
}

/// Returns a variable, unless it is unset or empty.
pub fn var<'a>(vars: &'a Vars, name: &str) -> Option<&'a str> {
    vars.get(name).map(String::as_str).filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::process::{Command, Stdio};

    use super::*;
    use crate::sys::Signal;
    use crate::sys::fake::FakeSystem;

    #[test]
    fn real_child_is_described_until_it_dies() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().canonicalize().unwrap().join("größe 目录");
        std::fs::create_dir(&folder).unwrap();
        let args = ["-c", "exec 3>open; echo up; read line", "", "A=1 and more"];
        let mut child = Command::new("/bin/bash")
            .args(args)
            .current_dir(&folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        let found = info(child.id()).unwrap();
        let process = found.process;

        assert_eq!((found.parent, found.name.as_str()), (std::process::id(), "bash"));
        assert_eq!(found.group, info(std::process::id()).unwrap().group);
        assert!(all().iter().any(|info| info.process == process));
        assert_eq!(process.args()[1..], args);
        assert_eq!(process.vars().get("A"), None);
        assert_eq!(process.cwd().as_ref(), Some(&folder));
        assert!(process.open_files().contains(&folder.join("open")));
        assert_eq!(process.program(), Some(std::fs::canonicalize("/bin/bash").unwrap()));
        assert_eq!(process.input(), None);
        assert!(process.is_alive() && !found.is_stopped);
        assert!(!Process { stamp: process.stamp + 1, ..process }.is_alive());

        system().signal(child.id(), Signal::STOP);
        let pid = rustix::process::Pid::from_child(&child);
        rustix::process::waitpid(Some(pid), rustix::process::WaitOptions::UNTRACED).unwrap();
        assert!(info(child.id()).unwrap().is_stopped);

        child.kill().unwrap();
        child.wait().unwrap();
        assert!(!process.is_alive());
    }

    #[test]
    fn real_child_is_named_for_the_link_that_started_it() {
        let folder = tempfile::tempdir().unwrap();
        let [file, link] = ["2.1.0", "client"].map(|name| folder.path().join(name));
        // A child makes the copy. A file that this process had open for writing might not run.
        assert!(Command::new("cp").arg("/bin/cat").arg(&file).status().unwrap().success());
        std::os::unix::fs::symlink(file, &link).unwrap();
        let mut child =
            Command::new(link).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        writeln!(child.stdin.as_ref().unwrap()).unwrap();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        assert_eq!(info(child.id()).unwrap().name, "client");
        child.wait().unwrap();
    }

    /// This reads our own process, because macOS can hide the environment of its bundled programs.
    #[test]
    fn real_environment_is_read_whole() {
        let found = info(std::process::id()).unwrap().process.vars();
        assert!(found.contains_key("PATH"));
        assert!(found.iter().all(|(name, value)| std::env::var(name).as_ref() == Ok(value)));
    }

    #[test]
    fn lineage_stops_at_a_reused_pid() {
        let system = FakeSystem::install();
        let terminal = system.start(&["tmux"]);
        let shell = terminal.start(&["bash"]);
        let job = shell.start(&["make"]);
        let names = || Vec::from_iter(lineage(job.pid()).map(|info| info.name));
        assert_eq!(names(), ["make", "bash", "tmux"]);

        shell.reuse_pid(&["claude"]);
        assert_eq!(names(), ["make"]);
        assert!(!shell.process.is_alive());
    }

    #[test]
    fn only_a_stopped_background_job_is_suspended() {
        let shell = FakeSystem::install().open_terminal_with(&["bash"]);
        let job = shell.start_job(&["codex"]);
        assert!(!job.process.is_suspended());
        job.stop();
        assert!(!job.process.is_suspended());
        shell.take_foreground();
        assert!(job.process.is_suspended());
    }
}
