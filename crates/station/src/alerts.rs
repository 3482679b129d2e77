//! Showing the hub's alerts to the person: on the desktop, or through their `notify` command.

use std::process::Stdio;
use std::time::Duration;

use crewline_protocol::ops::{Alert, AwaitAlert, ClaimAlert};
use crewline_protocol::{Result, first_words};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::{Station, wire};

pub const DESKTOP_PROGRAM: &str =
    if cfg!(target_os = "macos") { "osascript" } else { "notify-send" };

const LONG_POLL: Duration = Duration::from_secs(600);
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(1);
/// Alerts are shown one at a time, so one that hangs must not keep the rest back for long.
const PATIENCE: Duration = Duration::from_secs(30);
const DESKTOP_CHARS: usize = 200;

impl Station {
    pub(crate) async fn pass_alerts_on(&self) {
        loop {
            if let Err(error) = self.next_alert().await {
                tracing::warn!(%error, "alerts could not be fetched");
                tokio::time::sleep(PAUSE_AFTER_ERROR).await;
            }
        }
    }

    async fn next_alert(&self) -> Result<()> {
        if !self.hub.ask(AwaitAlert { wait_s: LONG_POLL.as_secs_f64() }).await? {
            return Ok(());
        }
        let Some(alert) = self.hub.ask(ClaimAlert {}).await? else { return Ok(()) };
        let (command, input) =
            match &*self.config.current().settings(Some(alert.team.as_str())).notify {
                "" => (on_the_desktop(&alert), Vec::new()),
                script => (in_a_shell(script), wire::encode(&alert)),
            };
        let shown = tokio::time::timeout(PATIENCE, run(command, &input)).await;
        if let Err(cause) = shown.unwrap_or_else(|_| Err("it ran for 30 s, and was ended".into())) {
            tracing::warn!(kind = %alert.kind, cause, "an alert was not shown");
            self.seats.signs.note_alert(Some(&cause));
        } else {
            self.seats.signs.note_alert(None);
        }
        Ok(())
    }
}

/// An agent's words reach it only on standard input.
fn in_a_shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]).current_dir(std::env::home_dir().unwrap_or("/".into()));
    command.env_remove("PGPASSWORD");
    command
}

fn on_the_desktop(alert: &Alert) -> Command {
    let (title, body) = (&alert.title, first_words(&alert.body, DESKTOP_CHARS));
    let mut command = Command::new(DESKTOP_PROGRAM);
    if cfg!(target_os = "macos") {
        let script = "display notification (item 2 of words_) with title (item 1 of words_)";
        command.args(["-e", "on run words_", "-e", script, "-e", "end run", "--", title, &body]);
        return command;
    }
    command.args(["--app-name=Crewline", "--", title, &without_markup(&body)]);
    // Codex starts the daemon with almost no variables, and the session's bus is found by this one.
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        command.env("XDG_RUNTIME_DIR", format!("/run/user/{}", rustix::process::getuid().as_raw()));
    }
    command
}

/// `notify-send` reads escapes in a body, and the desktop then reads tags.
fn without_markup(text: &str) -> String {
    text.replace('\\', r"\\").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// What it prints is dropped, since that can quote a message and the log holds none.
async fn run(mut command: Command, input: &[u8]) -> Result<(), String> {
    let program = command.as_std().get_program().to_string_lossy().into_owned();
    let failed = |cause| format!("cannot run {program}: {cause}");
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
    let mut child = command.spawn().map_err(failed)?;
    if let Some(mut stdin) = child.stdin.take() {
        // A command need not read it.
        let _ = stdin.write_all(input).await;
    }
    match child.wait().await.map_err(failed)? {
        status if status.success() => Ok(()),
        status => Err(format!("it ended with {status}")),
    }
}
