//! macOS. Linux's module says what each item is for.

pub(crate) mod processes;

use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::sys::process::{Vars, var};

pub const OPENER: &str = "open";
pub(crate) const NOTIFIER: &str = "osascript";
pub(crate) const GEMINI_SYSTEM_DIR: &str = "/Library/Application Support/GeminiCli";
pub(crate) const MAX_LINE_LEN: usize = 1000;
pub(crate) const LOOKING_SPAWNS: bool = true;
pub(crate) const SHOWS_WHO_READS: bool = false;

pub(crate) fn settings_dir(vars: &Vars) -> Option<PathBuf> {
    Some(Path::new(var(vars, "HOME")?).join("Library/Application Support"))
}

pub(crate) fn notification(title: &str, body: &str) -> Command {
    let script = "display notification (item 2 of words_) with title (item 1 of words_)";
    let mut command = Command::new(NOTIFIER);
    command.args(["-e", "on run words_", "-e", script, "-e", "end run", "--", title, body]);
    command
}

/// Its allocator does that by itself.
pub fn trim_memory() {}
