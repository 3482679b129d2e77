use crewline_protocol::ops::Mode;
use crewline_protocol::{ClientId, Result};
use crewline_station::client::headless::Binding;

use crate::client::Client;
use crate::foreground::{self, Manner, RunnerArgs};
use crate::output::Output;

/// Write an agent's mail to files, with no model, until Ctrl-C
///
/// Each message that would wake it becomes inbox/ID.json in its folder, and a line of JSON with
/// that path on standard output. Whoever deals with the file deletes it.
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
        Manner { retry_failed: true, ..Manner::default() },
        client,
        output,
    )
    .await
}
