//! Telling from a process which client it is, and whether a person is at it.

use crate::sys::process::{self, Info, Process};

/// Whether a process may be a script. It is named after Node, or from Node 24 on after Node's main
/// thread.
pub fn may_be_script(info: &Info, name: &str) -> bool {
    ["node", "MainThread", "bun", name].iter().any(|name| info.name.starts_with(name))
}

/// Whether a command line runs a script for which `is_script` is true, directly or through Node.
pub fn runs_script(args: &[String], is_script: fn(&str) -> bool) -> bool {
    let Some((program, rest)) = args.split_first() else { return false };
    let is_node = ["node", "nodejs", "bun"].contains(&file_name(program));
    let script = rest.iter().find(|arg| !arg.starts_with('-'));
    is_script(program) || is_node && script.is_some_and(|path| is_script(path))
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The arguments that make a client run without a window, each list with spaces between.
pub struct Unattended {
    pub flags: &'static str,
    /// A subcommand such as `mcp list` starts every MCP server, so it could be mistaken for a window.
    pub subcommands: &'static str,
}

impl Unattended {
    /// Whether a process is a window. `is_program` finds the last argument that is not its own.
    pub fn is_window(&self, process: Process, is_program: fn(&str) -> bool) -> bool {
        let is_in = |list: &str, word: &str| list.split_whitespace().any(|it| it == word);
        let args = process.args();
        let mut own = args.iter().skip_while(|arg| !is_program(arg)).skip(1).peekable();
        reads_a_terminal(process)
            && !own.peek().is_some_and(|first| is_in(self.subcommands, first))
            && !own.any(|arg| is_in(self.flags, arg.split('=').next().unwrap_or_default()))
    }
}

pub fn reads_a_terminal(process: Process) -> bool {
    process.input().is_some_and(|path| {
        path.starts_with("/dev/pts") || path.to_string_lossy().starts_with("/dev/tty")
    })
}

/// Whether the arguments choose the `yolo` approval mode of Gemini CLI or one of its forks.
pub fn has_yolo_mode(args: &[String]) -> bool {
    let is_yolo_mode = |pair: &[String]| pair[0] == "--approval-mode" && pair[1] == "yolo";
    args.iter().any(|arg| ["-y", "--yolo", "--approval-mode=yolo"].contains(&arg.as_str()))
        || args.windows(2).any(is_yolo_mode)
}

/// Whether a process is the client itself, for a client that restarts as its own child.
pub fn is_innermost(info: &Info, is_client: fn(&Info) -> bool) -> bool {
    is_client(info)
        && !process::all().iter().any(|it| it.parent == info.process.pid && is_client(it))
}
