//! Ends a world's processes and deletes its files, even when the test process is killed.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

/// A shell that cleans up when its standard input closes, which the kernel does for a dead test.
pub(crate) struct Reaper(Child);

// Daemons leave their parent and their process group, so the environment is the one mark that all
// of a world's processes keep. It reads as empty during an exec, hence the second quiet pass.
//
// Codex binds its daemon's sockets in /tmp/codex-daemon-UID whatever TMPDIR says, under names
// unique to its home. The links that it leaves in that home tell which are this world's.
const SCRIPT: &str = r#"
root=$1 signal=$2 quiet=0
read -r _
while [ $quiet -lt 2 ]; do
    quiet=$((quiet + 1))
    for file in $(grep -lszE "^(HOME|TMPDIR)=$root/" /proc/[0-9]*/environ); do
        pid=${file#/proc/}
        kill -CONT "${pid%/environ}" && kill -"$signal" "${pid%/environ}" && quiet=0
    done
done
for link in "$root"/home/.codex/app-server-*/*.sock; do
    [ -L "$link" ] && socket=$(readlink "$link") && rm -f "$socket" "$socket.lock"
done
rm -rf "$root" || { chmod -R u+rwX "$root"; rm -rf "$root"; }
"#;

impl Reaper {
    pub(crate) fn watch(root: &Path, signal: &str) -> Self {
        let child = Command::new("/bin/sh")
            .args(["-c", SCRIPT, "reaper"])
            .arg(root)
            .arg(signal)
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .current_dir("/")
            // Ctrl-C goes to the test's process group, and must not end the clean-up with it.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        Self(child.expect("start the reaper"))
    }

    pub(crate) fn reap(&mut self) -> io::Result<ExitStatus> {
        drop(self.0.stdin.take());
        self.0.wait()
    }
}
