//! `crewline watch`: writes an agent's mail to files.

use crewline_protocol::ops::Mode;
use crewline_protocol::{ClientId, Result};
use crewline_station::client::headless::Binding;

use crate::client::Client;
use crate::foreground::{self, ForegroundOptions, RunnerArgs};
use crate::output::Output;

/// Write an agent's mail to files, with no model, until Ctrl-C
///
/// Each message that would wake the agent is written to inbox/ID.json in its folder, and a line of
/// JSON with that path goes to standard output. Delete the file once you have handled it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline watch --name ci
  crewline watch --name ci --state ./mail | jq -r --unbuffered .path")]
pub struct Args {
    #[command(flatten)]
    pub runner: RunnerArgs,
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<()> {
    let binding = Binding {
        client: ClientId::CUSTOM,
        mode: Mode::Watch,
        cwd: client.context.cwd.clone().into(),
        model: None,
        phase: None,
        timeout: None,
        worktree: None,
        include_cross_owner: None,
    };
    foreground::run(
        args.runner,
        binding,
        ForegroundOptions { retry_failed: true, ..ForegroundOptions::default() },
        client,
        output,
    )
    .await
}
