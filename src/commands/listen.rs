use std::sync::Arc;

use crewline_protocol::Result;
use crewline_protocol::ops::{Status, to_json};
use crewline_station::Home;
use serde_json::json;

use crate::client::Local;
use crate::daemon::{self, LastRun, Manner};
use crate::foreground;
use crate::output::{Output, count};

/// Run this machine's listener in the foreground, until Ctrl-C
///
/// It is the daemon, so there is one for each machine. It serves every binding and window here,
/// needs no inbound port, and takes over from one that was started on demand.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline listen
  crewline listen --dry-run --json")]
pub struct Args {
    /// Verify each wake and say what it would start, but start nothing and leave its mail unread
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(Args { dry_run }: Args, home: Home, output: &Output) -> Result<()> {
    let (last, local) = (LastRun::load(&home)?, Local::new(home));
    if last.automatic {
        daemon::stop(&local).await?;
    }
    let told = Output::new(output.json);
    let manner = Manner {
        token: None,
        is_dry_run: dry_run,
        audience: Arc::new(move |team, name, news| {
            if !told.json {
                return foreground::in_words(&news, None)
                    .into_iter()
                    .for_each(|line| told.progress(format_args!("{team}/{name}: {line}")));
            }
            let mut event = to_json(news);
            (event["team"], event["name"]) = (to_json(team), to_json(name));
            let _ = told.json_line(event);
        }),
    };
    let ready = |status: &Status| {
        if output.json {
            return output.json_line(json!({ "event": "listening", "status": status }));
        }
        let (url, bindings) =
            (status.url.as_deref().unwrap_or_default(), count(status.bindings.len(), "binding"));
        let dry = if dry_run { " No turn will start." } else { "" };
        output.progress(format_args!("Listening to {url}, for {bindings}.{dry} Ctrl-C ends it."));
        Ok(())
    };
    daemon::run(&local, LastRun { automatic: false, ..last }, manner, ready).await
}
