use std::process::ExitCode;

use crewline_protocol::ops::{StopAgent, Stopped};
use crewline_protocol::{Class, Result};

use crate::client::Client;
use crate::output::Output;

/// End a headless or spawned agent's turn, and start no other
///
/// Its mail and its conversation are kept, and `resume` lets it go on. Its tasks are open to
/// others meanwhile, and it gets back those that nobody has claimed.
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
            output.note(format_args!(
                "{name} has been told to stop, and has yet to say that it has."
            ));
            return Ok(());
        }
        output.chat(format_args!("Stopped {name}. Its mail is kept for `crewline resume {name}`."))
    })?;
    Ok(if still_running { Class::TimedOut.exit_code().into() } else { ExitCode::SUCCESS })
}
