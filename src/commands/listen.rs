//! `crewline listen`: runs the daemon in the foreground and reports its turns.

use std::sync::Arc;
use std::time::Duration;

use crewline_protocol::ops::{OpName, Status, to_json};
use crewline_protocol::{Code, Error, Result};
use serde_json::json;

use crate::client::{Client, Local};
use crate::daemon::{self, LastRun, RunOptions};
use crate::foreground;
use crate::output::{Output, count};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Run this machine's listener in the foreground, until Ctrl-C
///
/// The listener is the daemon, so each machine has one. It serves every binding and window here,
/// and needs no inbound port. It replaces a daemon that was started automatically, once that daemon
/// has no turn running.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline listen
  crewline listen --dry-run --json")]
pub struct Args {
    /// Verify each wake and say what it would start, but start nothing, wake no window, and leave
    /// mail unread
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(Args { dry_run }: Args, client: &Client, output: &Output) -> Result<()> {
    let (last, local) = (LastRun::load(&client.local.home)?, client.local.clone());
    // Without this check, an unpaired machine would start a new local hub that gets no mail, and
    // report that it is listening.
    let is_new = !local.home.last_run().exists() && !local.home.pairing().exists();
    if let Some(hub) = client.remote.as_ref().filter(|hub| is_new && !hub.is_daemon_of(&local.home))
    {
        let cause = format!("CREWLINE_HUB names {}, and this machine is not paired", hub.address());
        return Err(Error::new(Code::NotPaired, cause)
            .hint("`crewline init --agent NAME` pairs it, and binds an agent."));
    }
    if last.automatic {
        wait_for_turns(&local, output).await?;
        daemon::stop(&local).await?;
    }
    let event_output = Output::new(output.json);
    let options = RunOptions {
        token: None,
        is_dry_run: dry_run,
        on_event: Arc::new(move |team, name, news| {
            if !event_output.json {
                return foreground::describe(&news, None)
                    .into_iter()
                    .for_each(|line| event_output.progress(format_args!("{team}/{name}: {line}")));
            }
            let mut event = to_json(news);
            (event["team"], event["name"]) = (to_json(team), to_json(name));
            let _ = event_output.json_line(event);
        }),
    };
    let ready = |status: &Status| {
        crate::package::updates::spawn_daily_check(local.home.clone(), output);
        if output.json {
            return output.json_line(json!({ "event": "listening", "status": status }));
        }
        let (url, bindings) =
            (status.url.as_deref().unwrap_or_default(), count(status.bindings.len(), "binding"));
        let dry = if dry_run { " No turn will start, and no window be woken." } else { "" };
        output.progress(format_args!("Listening to {url}, for {bindings}.{dry} Ctrl-C ends it."));
        Ok(())
    };
    daemon::run(&local, LastRun { automatic: false, ..last }, options, ready).await
}

/// Waits until the daemon has no turn running. Stopping it sooner would interrupt its turns, which
/// would then run again from the start.
async fn wait_for_turns(local: &Local, output: &Output) -> Result<()> {
    let is_busy = async || -> Result<bool> {
        Ok(local.status(OpName::GetStatus).await?.is_some_and(|it| it.in_turn))
    };
    if !is_busy().await? {
        return Ok(());
    }
    if output.json {
        output.json_line(json!({ "event": "waiting" }))?;
    } else {
        output.progress(
            "Waiting for the running turns to end. `crewline daemon stop` ends them now.",
        );
    }
    while is_busy().await? {
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    Ok(())
}
