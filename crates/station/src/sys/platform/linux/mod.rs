//! Linux.

mod processes;

use std::path::{Path, PathBuf};

use tokio::process::Command;

pub(crate) use self::processes::Native;
use crate::sys::process::{Vars, var};

/// Opens a file or an address on the desktop.
pub const OPENER: &str = "xdg-open";
pub(crate) const NOTIFIER: &str = "notify-send";
/// The max bytes in one line for a terminal in line mode, which cuts longer ones. It has a margin.
pub(crate) const MAX_LINE_LEN: usize = 4000;
/// For the few clients that keep their files elsewhere on macOS.
pub(crate) const IS_MACOS: bool = false;
/// Whether a process can be seen to be waiting for input.
pub(crate) const SHOWS_WHO_READS: bool = true;

/// Returns the folder where desktop programs keep their settings.
pub(crate) fn settings_dir(vars: &Vars) -> Option<PathBuf> {
    let usual = || Some(Path::new(var(vars, "HOME")?).join(".config"));
    var(vars, "XDG_CONFIG_HOME").map(PathBuf::from).or_else(usual)
}

/// Whether a path from [`Process::program`](crate::sys::process::Process::program) works only while
/// its process lives.
pub(crate) fn is_run_by_pid(program: &Path) -> bool {
    program.starts_with("/proc")
}

/// Builds the command that shows a desktop notification.
pub(crate) fn notification(title: &str, body: &str) -> Command {
    // `notify-send` interprets backslashes in a body, and the desktop then interprets markup.
    let body =
        body.replace('\\', r"\\").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let mut command = Command::new(NOTIFIER);
    command.args(["--app-name=Crewline", "--", title, &body]);
    // Codex starts the daemon with almost no variables, and D-Bus is found through this one.
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        command.env("XDG_RUNTIME_DIR", format!("/run/user/{}", rustix::process::getuid().as_raw()));
    }
    command
}

/// Returns freed memory to the system. By itself, glibc trims only the end of its heap.
pub fn trim_memory() {
    #[cfg(target_env = "gnu")]
    #[expect(unsafe_code, reason = "it takes no pointer, and is safe from any thread")]
    unsafe {
        libc::malloc_trim(0);
    }
}
