//! Showing the hub's alerts to the person: on the desktop, or through their `notify` command.

use std::process::Stdio;
use std::time::Duration;

use crewline_protocol::ops::{Alert, AwaitAlert, ClaimAlert};
use crewline_protocol::{Config, Key, Result, first_words, setting};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::Station;
use crate::link::wire;
use crate::sys::{files, platform};

const LONG_POLL: Duration = Duration::from_secs(600);
const RETRY_DELAY: Duration = Duration::from_secs(1);
/// The time limit for showing an alert. Alerts are shown one at a time, so a hung command delays
/// the rest.
const NOTIFY_TIMEOUT: Duration = Duration::from_secs(30);
const DESKTOP_CHARS: usize = 200;

impl Station {
    pub(crate) async fn show_alerts(&self) {
        loop {
            if let Err(error) = self.next_alert().await {
                // A paired link already logs a lost hub, and only once.
                if self.verified_link.is_none() {
                    tracing::warn!(%error, "alerts could not be fetched");
                }
                tokio::time::sleep(RETRY_DELAY).await;
            }
        }
    }

    async fn next_alert(&self) -> Result<()> {
        if !self.hub.ask(AwaitAlert { wait_s: LONG_POLL.as_secs_f64() }).await? {
            return Ok(());
        }
        let is_last_resort = !can_show(&self.config().current());
        let Some(alert) = self.hub.ask(ClaimAlert { is_last_resort }).await? else {
            if is_last_resort {
                tokio::time::sleep(RETRY_DELAY).await;
            }
            return Ok(());
        };
        self.seats.refresh_sections().await;
        let (command, input) =
            match &*self.config().current().get(setting::NOTIFY, Some(alert.team.as_str())) {
                "" => (desktop_command(&alert), Vec::new()),
                script => (shell_command(script), wire::encode(&alert)),
            };
        if let Err(cause) = run(command, &input, NOTIFY_TIMEOUT).await {
            tracing::warn!(kind = %alert.kind, cause, "an alert was not shown");
            self.seats.signs.note_alert(Some(&cause));
        } else {
            self.seats.signs.note_alert(None);
        }
        Ok(())
    }
}

/// Whether this machine has a way to show alerts. A hub on a server has a station too, which would
/// otherwise claim every alert first.
fn can_show(config: &Config) -> bool {
    let sections = config.teams.keys().map(|section| Some(section.as_str()));
    sections.chain([None]).any(|section| config.in_section(Key::Notify, section).value != "")
        || std::env::var("PATH")
            .is_ok_and(|path| files::on_path(&path, platform::NOTIFIER).is_some())
}

/// Builds the shell command for a `notify` script. An agent's text reaches it only on standard
/// input.
fn shell_command(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]).current_dir(std::env::home_dir().unwrap_or("/".into()));
    command.env_remove("PGPASSWORD");
    command
}

fn desktop_command(alert: &Alert) -> Command {
    platform::notification(&alert.title, &first_words(&alert.body, DESKTOP_CHARS))
}

/// Runs an alert command. Its output is discarded, because it can quote a message and the log must
/// not contain messages.
async fn run(mut command: Command, input: &[u8], timeout: Duration) -> Result<(), String> {
    let program = command.as_std().get_program().to_string_lossy().into_owned();
    let failed = |cause| format!("cannot run {program}: {cause}");
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.process_group(0).kill_on_drop(true).spawn().map_err(failed)?;
    let group = child.id();
    let ended = tokio::time::timeout(timeout, async {
        if let Some(mut stdin) = child.stdin.take() {
            // Ignore errors, since a command need not read its input.
            let _ = stdin.write_all(input).await;
        }
        child.wait().await
    });
    match ended.await {
        Ok(Ok(status)) if status.success() => Ok(()),
        Ok(ended) => Err(format!("it ended with {}", ended.map_err(failed)?)),
        Err(_) => {
            // The shell has not been reaped, so its pid still identifies its process group.
            group.into_iter().for_each(crate::sys::kill_group);
            Err(format!("it ran for {} s, and was ended", timeout.as_secs()))
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::io::Read;

    use super::*;

    #[tokio::test]
    async fn hung_command_is_killed_with_its_children() {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe");
        assert!(Command::new("mkfifo").arg(&pipe).status().await.unwrap().success());
        let nonblocking = rustix::fs::OFlags::RDONLY | rustix::fs::OFlags::NONBLOCK;
        let mut held =
            File::from(rustix::fs::open(&pipe, nonblocking, rustix::fs::Mode::empty()).unwrap());
        let command = shell_command(&format!("(echo up; sleep 600) > {}; true", pipe.display()));

        assert!(run(command, b"", Duration::from_secs(2)).await.is_err());
        let mut said = Vec::new();
        // This polls, because macOS sends no event when a pipe's last writer closes it.
        let closed = tokio::time::timeout(Duration::from_secs(60), async {
            while held.read_to_end(&mut said).is_err() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        });
        closed.await.expect("its child still has the pipe open");
        assert_eq!(said, b"up\n");
    }
}
