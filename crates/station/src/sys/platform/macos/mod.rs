//! macOS. The Linux module documents each item.

mod processes;

use std::path::{Path, PathBuf};

use tokio::process::Command;

pub(crate) use self::processes::Native;
use crate::sys::process::{Vars, var};

pub const OPENER: &str = "open";
pub(crate) const NOTIFIER: &str = "osascript";
pub(crate) const MAX_LINE_LEN: usize = 1000;
pub(crate) const IS_MACOS: bool = true;
pub(crate) const SHOWS_WHO_READS: bool = false;

pub(crate) fn settings_dir(vars: &Vars) -> Option<PathBuf> {
    Some(Path::new(var(vars, "HOME")?).join("Library/Application Support"))
}

pub(crate) fn is_run_by_pid(_: &Path) -> bool {
    false
}

pub(crate) fn notification(title: &str, body: &str) -> Command {
    let script = "display notification (item 2 of words_) with title (item 1 of words_)";
    let mut command = Command::new(NOTIFIER);
    command.args(["-e", "on run words_", "-e", script, "-e", "end run", "--", title, body]);
    command
}

/// Does nothing, because the allocator of macOS returns memory by itself.
pub fn trim_memory() {}
