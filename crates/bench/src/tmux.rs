//! A private tmux server, with agents in its panes that answer at once on their screens.

use std::process::Command;

use tempfile::TempDir;

use crate::{Result, process, sandbox};

const AGENT: &str = r#"while printf '> '; read -r line; do
    id=${line#*crewline reply } && id=${id%% *} && number=${line#*Message }
    printf 'CREWLINE-BEGIN-%s\n%s\nCREWLINE-END-%s\n' "$id" "${number%%:*}" "$id"
done"#;

pub struct Tmux {
    socket: String,
    _folder: TempDir,
}

impl Tmux {
    pub fn start() -> Result<Self> {
        let folder = sandbox::new_folder()?;
        Ok(Self { socket: folder.path().join("s").display().to_string(), _folder: folder })
    }

    /// Returns the value that `TMUX` has in this server's panes.
    pub fn variable(&self) -> String {
        format!("{},0,0", self.socket)
    }

    /// Starts an agent and returns its pane. The agent answers a [`crate::timing::body`] with that
    /// body's number.
    pub fn new_agent(&self) -> Result<String> {
        let pane = self.run(&["new-session", "-d", "-P", "-F#{pane_id}", "sh", "-c", AGENT])?;
        let pane = pane.trim().to_owned();
        process::until("a prompt", || Ok(self.screen(&pane)?.contains('>').then_some(())))?;
        Ok(pane)
    }

    pub fn screen(&self, pane: &str) -> Result<String> {
        self.run(&["capture-pane", "-p", "-t", pane])
    }

    pub fn run(&self, args: &[&str]) -> Result<String> {
        process::run(Command::new("tmux").args(["-f", "/dev/null", "-S", &self.socket]).args(args))
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        let _ = self.run(&["kill-server"]);
    }
}
