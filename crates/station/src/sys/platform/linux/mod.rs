//! Linux.

pub(crate) mod processes;

use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::sys::process::{Vars, var};

/// Opens a file or an address on the desktop.
pub const OPENER: &str = "xdg-open";
pub(crate) const NOTIFIER: &str = "notify-send";
pub(crate) const GEMINI_SYSTEM_DIR: &str = "/etc/gemini-cli";
/// The longest line, in bytes, that a terminal which takes lines passes on whole, with some to spare.
pub(crate) const MAX_LINE_LEN: usize = 4000;
/// Whether looking into a process starts another, and so may not be done on a timer.
pub(crate) const LOOKING_SPAWNS: bool = false;
/// Whether a process can be seen to be waiting for input.
pub(crate) const SHOWS_WHO_READS: bool = true;

/// Where desktop programs keep their settings.
pub(crate) fn settings_dir(vars: &Vars) -> Option<PathBuf> {
    let usual = || Some(Path::new(var(vars, "HOME")?).join(".config"));
    var(vars, "XDG_CONFIG_HOME").map(PathBuf::from).or_else(usual)
}

pub(crate) fn notification(title: &str, body: &str) -> Command {
    // `notify-send` reads escapes in a body, and the desktop then reads tags.
    let body =
        body.replace('\\', r"\\").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let mut command = Command::new(NOTIFIER);
    command.args(["--app-name=Crewline", "--", title, &body]);
    // Codex starts the daemon with almost no variables, and the session's bus is found by this one.
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        command.env("XDG_RUNTIME_DIR", format!("/run/user/{}", rustix::process::getuid().as_raw()));
    }
    command
}

/// Gives freed memory back, which glibc does by itself only from the end of its heap.
pub fn trim_memory() {
    #[cfg(target_env = "gnu")]
    #[expect(unsafe_code, reason = "it takes no pointer, and is safe from any thread")]
    unsafe {
        libc::malloc_trim(0);
    }
}
