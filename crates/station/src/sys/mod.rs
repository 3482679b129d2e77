//! The operating system: processes, terminals, signals and private files.
//!
//! Everything that the station learns about other processes comes through [`System`], so a test
//! can replace the machine with a made-up table of processes.

#[cfg(test)]
pub(crate) mod fake;
pub mod files;
pub mod platform;
pub mod process;
pub mod terminal;
pub mod version;

use std::path::{Path, PathBuf};

pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process, kill_process_group};

use self::process::{Info, Process, Vars};
use self::terminal::{Device, Terminal};

/// What the station asks of the operating system. Each platform has one implementation.
///
/// Every method is a few system calls and starts no program, so it may be called on a timer.
/// A process that has exited, or that belongs to another user, gives an empty answer.
pub(crate) trait System: Sync {
    /// Describes a live process. A zombie counts as dead.
    fn info(&self, pid: u32) -> Option<Info>;

    fn pids(&self) -> Vec<u32>;

    fn args(&self, pid: u32) -> Vec<String>;

    /// Returns the environment that the process started with.
    fn vars(&self, pid: u32) -> Vars;

    fn cwd(&self, pid: u32) -> Option<PathBuf>;

    /// Returns a path that runs the same program as the process.
    fn program(&self, pid: u32) -> Option<PathBuf>;

    /// Returns the files that the process has open.
    fn open_files(&self, pid: u32) -> Vec<PathBuf>;

    /// Returns the device that is the process's standard input.
    fn input_device(&self, pid: u32) -> Option<PathBuf>;

    /// Whether the process's event loop is known to be waiting for input from `terminal`.
    fn polls(&self, pid: u32, terminal: &Path) -> bool;

    /// Whether the process is known to be blocked in `select` or `poll`.
    fn is_selecting(&self, pid: u32) -> bool;

    /// Whether `text` is the process's start time in clock ticks since boot, which only Linux keeps.
    fn has_start_time(&self, process: Process, text: &str) -> bool;

    fn open_terminal(&self, path: &Path) -> Option<Box<dyn Terminal>> {
        Some(Box::new(Device::open(path)?))
    }

    /// Sends a signal. Failure is ignored: the process has exited, or belongs to another user.
    fn signal(&self, pid: u32, signal: Signal) {
        let _ = to_pid(pid).map(|pid| kill_process(pid, signal));
    }
}

/// Returns the real system, or the fake that the current test has installed.
fn system() -> &'static dyn System {
    #[cfg(test)]
    if let Some(fake) = fake::installed() {
        return fake;
    }
    &platform::Native
}

/// Returns the id of the user that this process runs as.
pub fn user_id() -> u32 {
    rustix::process::getuid().as_raw()
}

/// Kills every process of a group, if any is left.
pub fn kill_group(group: u32) {
    let _ = to_pid(group).map(|group| kill_process_group(group, Signal::KILL));
}

fn to_pid(pid: u32) -> Option<Pid> {
    Pid::from_raw(pid.try_into().ok()?)
}
