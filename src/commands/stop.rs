//! `crewline stop`: stops a headless or spawned agent.

use std::process::ExitCode;

use crewline_protocol::ops::{StopAgent, Stopped};
use crewline_protocol::{Class, Result};

use crate::client::Client;
use crate::output::Output;

/// End a headless or spawned agent's turn, and start no other
///
/// The agent's mail and conversation are kept, and `resume` starts it again. Meanwhile others can
/// claim its tasks. It gets back the tasks that nobody has claimed.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline stop reviewer")]
pub struct Args {
    /// The agent's name
    name: String,
}

pub async fn run(Args { name }: Args, client: &Client, output: &Output) -> Result<ExitCode> {
    let (Stopped { name, still_running, .. }, reply) = client.call(StopAgent { name }).await?;
    output.show(&reply.output, || {
        if still_running {
            output
                .note(format_args!("{name} has been told to stop, but has not confirmed it yet."));
            return Ok(());
        }
        output.print_if_terminal(format_args!(
            "Stopped {name}. Its mail is kept for `crewline resume {name}`."
        ))
    })?;
    Ok(if still_running { Class::TimedOut.exit_code().into() } else { ExitCode::SUCCESS })
}
