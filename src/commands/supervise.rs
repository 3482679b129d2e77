//! `crewline supervise`: runs a headless agent in the foreground.

use std::path::PathBuf;
use std::time::Duration;

use crewline_protocol::ops::{Mode, Phase};
use crewline_protocol::{Result, choice};
use crewline_station::client::headless::{Binding, own_vars};
use crewline_station::{clients, runner};

use crate::client::Client;
use crate::foreground::{self, ForegroundOptions, RunnerArgs};
use crate::input::turn_timeout;
use crate::output::Output;

/// Run an agent with no terminal, until Ctrl-C
///
/// The client is started only when the agent has mail, and resumes the same conversation each time.
/// A turn's final message answers the question that started the turn.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline supervise --client codex --name reviewer
  crewline supervise --client claude --name fixer --write --phase implementation")]
pub struct Args {
    #[arg(help = clients::one_of(&clients::runnable()))]
    #[arg(long)]
    client: String,
    #[command(flatten)]
    pub runner: RunnerArgs,
    /// The folder to run in [default: its conversation's folder, or this one]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Let it edit files and run commands. Changing this starts a new conversation
    #[arg(long)]
    write: bool,
    /// The model, as its client names it
    #[arg(long)]
    model: Option<String>,
    /// The phase to count its usage under: implementation, review or coordination
    #[arg(long)]
    phase: Option<String>,
    /// End a turn after this long [default: the turnTimeout setting, 15m]
    #[arg(long, value_name = "DURATION", value_parser = turn_timeout)]
    timeout: Option<Duration>,
    /// Continue even if three failed turns have paused the agent
    #[arg(long)]
    retry_failed: bool,
}

pub async fn run(args: Args, mut client: Client, output: &Output) -> Result<()> {
    let (kind, mode) = (clients::parse(&args.client)?, Mode::writing_if(args.write));
    let phase = args.phase.map(|it| choice("--phase", &it, Phase::ALL)).transpose()?;
    runner::check(kind, mode, &own_vars())?;
    let given = args.cwd.clone().unwrap_or(client.context.cwd.clone().into());
    let cwd = crewline_station::home::folder::enter(&given)?;
    // The agent joins the team of the folder that it runs in.
    client.context.cwd = cwd.to_string_lossy().into_owned();
    let (model, timeout) = (args.model, args.timeout);
    let binding = Binding { model, phase, timeout, ..Binding::new(kind, mode, cwd) };
    let options =
        ForegroundOptions { cwd_is_default: args.cwd.is_none(), retry_failed: args.retry_failed };
    foreground::run(args.runner, binding, options, &client, output).await
}
