//! One pane, and the commands that are run on it.

use std::path::PathBuf;

use crewline_protocol::{Code, Error, Result};
use serde::{Deserialize, Serialize};

use super::{Screen, Server};
use crate::sys::process::Process;

/// A tmux pane. Pane ids repeat across servers and restarts, so a pane is also identified by its
/// server and its first process.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pane {
    pub server: Server,
    pub(super) server_pid: u32,
    pub id: String,
    pub root: Process,
    pub tty: PathBuf,
}

impl Pane {
    /// Returns a pane around a made-up process, on no real server.
    #[cfg(test)]
    pub fn around(root: crate::sys::fake::FakeProcess) -> Self {
        let server = Server::of(&Default::default());
        Self { server, server_pid: 0, id: "%0".into(), root: root.process, tty: root.tty() }
    }

    /// Returns a key that is never reused on this device.
    pub fn key(&self) -> String {
        format!("pane:{}", self.root)
    }

    pub fn is_key(key: &str) -> bool {
        key.starts_with("pane:")
    }

    /// Builds a tmux format that is 1 if the target is still this pane and all of `facts` hold.
    ///
    /// The pane id is left out, since `display-message` would read its `%` as part of a date
    /// format.
    pub(super) fn condition(&self, facts: &[(&str, &str)]) -> String {
        let (server_pid, pid) = (self.server_pid.to_string(), self.root.pid.to_string());
        let facts = [&[("pid", &*server_pid), ("pane_pid", &*pid)], facts].concat();
        let names: Vec<_> = facts.iter().map(|(name, _)| format!("#{{{name}}}")).collect();
        let values: Vec<_> = facts.iter().map(|fact| fact.1).collect();
        format!("#{{==:{},{}}}", names.join("/"), values.join("/"))
    }

    /// Returns the expanded `format` and the pane's rows. tmux reads both with nothing in between.
    async fn capture(&self, format: &str, flags: &[&str]) -> Result<(String, String)> {
        let format = format!("{} {format}", self.condition(&[]));
        let first = ["display-message", "-p", "-t", &self.id, &format, ";"];
        let args = [&first[..], &["capture-pane", "-p", "-t", &self.id], flags].concat();
        let printed = self.server.run(&args, "").await?;
        let (status, rows) =
            printed.strip_prefix("1 ").and_then(|it| it.split_once('\n')).ok_or_else(|| {
                Error::new(Code::UnknownPane, format!("the pane {} has closed", self.id))
            })?;
        Ok((status.to_owned(), rows.to_owned()))
    }

    pub async fn screen(&self) -> Result<Screen> {
        let format = format!("#{{pane_width}} {}", Screen::STATUS);
        let (status, rows) = self.capture(&format, &["-e"]).await?;
        let parse = |(width, status): (&str, &str)| {
            Some(Screen::parse(status, &rows)?.with_width(width.parse().ok()?))
        };
        (status.split_once(' ').and_then(parse))
            .ok_or_else(|| Error::internal(format!("tmux said {status:?}")))
    }

    /// Returns the pane's width and its unwrapped lines, starting `rows_back` rows above the
    /// screen.
    pub async fn lines(&self, rows_back: u32) -> Result<(usize, Vec<String>)> {
        let (width, text) =
            self.capture("#{pane_width}", &["-J", "-S", &format!("-{rows_back}")]).await?;
        let lines = text.trim_end().lines().map(|line| line.trim_end().to_owned());
        Ok((width.parse().map_err(Error::internal)?, lines.collect()))
    }

    /// Whether a row is the rest of a line that was too long for the row above.
    pub async fn is_wrapped_onto(&self, row: usize) -> Result<bool> {
        let Some(above) = row.checked_sub(1) else { return Ok(false) };
        let flags = ["-J", "-S", &above.to_string(), "-E", &row.to_string()];
        Ok(self.capture("", &flags).await?.1.lines().count() == 1)
    }

    /// Pastes `text`. Returns `false` and writes nothing if the pane is not accepting input.
    pub async fn paste(&self, text: &str) -> Result<bool> {
        self.write(text, "-p").await
    }

    /// Sends a key's bytes. This avoids `send-keys`, which `synchronize-panes` would repeat in
    /// every pane of the window.
    pub async fn press(&self, key_bytes: &str) -> Result<bool> {
        self.write(key_bytes, "").await
    }

    async fn write(&self, text: &str, flag: &str) -> Result<bool> {
        let id = &self.id;
        // Use a private buffer, since the default buffer is the user's and is shared by every pane.
        let buffer = format!("crewline-{:x}", fastrand::u64(..));
        // Pasting into a dead pane crashes the server, so the test is part of the same command.
        let accepts_input =
            self.condition(&[("pane_dead", "0"), ("pane_in_mode", "0"), ("pane_input_off", "0")]);
        let paste =
            format!("paste-buffer -d {flag} -b {buffer} -t {id} ; display-message -p pasted");
        let forget = format!("delete-buffer -b {buffer}");
        let load = ["load-buffer", "-b", &buffer, "-", ";"];
        let args =
            [&load[..], &["if-shell", "-F", "-t", id, &accepts_input, &paste, &forget]].concat();
        Ok(self.server.run(&args, text).await?.contains("pasted"))
    }

    /// Sets pane options, or with `None` unsets them. Values hold only names, spaces and slashes.
    pub async fn set_options(&self, options: &[(&str, Option<&str>)]) -> Result<()> {
        let id = &self.id;
        let set = |(name, value): &(&str, Option<&str>)| match value {
            Some(value) => format!("set-option -p -t {id} {name} '{value}'"),
            None => format!("set-option -p -u -t {id} {name}"),
        };
        let commands = options.iter().map(set).collect::<Vec<_>>().join(" ; ");
        self.server
            .run(&["if-shell", "-F", "-t", id, &self.condition(&[]), &commands], "")
            .await
            .map(drop)
    }
}
