//! The sandbox on macOS: a profile for `sandbox-exec`. It has never been run.
//!
//! macOS has no namespaces, so the command shares the machine's loopback and has no private `/tmp`.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use crewline_protocol::Result;
use tokio::process::Command;

use super::{Access, Sandbox};
use crate::sys::files::make_private;
use crate::sys::process::Vars;

pub const PROBE: (&str, &[&str]) =
    ("sandbox-exec", &["-p", "(version 1)(allow default)", "/usr/bin/true"]);

/// Services such as Launch Services and the keychain are reached through Mach ports, so only those
/// for looking up users and for logging are allowed.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read* ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow file-write* file-ioctl (literal "/dev/null") (subpath "/dev/fd"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.logd"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;
const NETWORK: &str = r#"(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd"))
"#;

/// Builds the command up to the words that are to run in the sandbox.
pub fn command(sandbox: &Sandbox, vars: &Vars, scratch: &Path) -> Result<Command> {
    let temporary = scratch.join("tmp");
    make_private(&temporary)?;
    let rules = sandbox.ordered_rules([(temporary.clone(), Access::Write)]);
    let mut command = Command::new("/usr/bin/sandbox-exec");
    command.env_clear().envs(vars).env("TMPDIR", temporary).stdin(if sandbox.is_interactive {
        Stdio::piped()
    } else {
        Stdio::null()
    });
    // Paths are passed as parameters, so that none can be read as part of the profile.
    for (index, (path, _)) in rules.iter().enumerate() {
        command.arg(format!("-DPATH{index}={}", path.display()));
    }
    command.args(["-p", &profile(&rules, sandbox.has_network), "--"]);
    Ok(command)
}

/// The last rule that matches decides.
fn profile(rules: &[(PathBuf, Access)], has_network: bool) -> String {
    let rule = |(index, (_, access)): (usize, &(PathBuf, Access))| {
        let path = format!(r#"(subpath (param "PATH{index}"))"#);
        match access {
            Access::Write => format!("(allow file-read-data file-write* {path})\n"),
            Access::Read => format!("(allow file-read-data {path})(deny file-write* {path})\n"),
            Access::Hidden => format!("(deny file-read-data file-write* {path})\n"),
        }
    };
    let rules: String = rules.iter().enumerate().map(rule).collect();
    [BASE, if has_network { NETWORK } else { "" }, &rules].concat()
}
