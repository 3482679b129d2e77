//! `crewline poke`: wakes an agent now.

use crewline_protocol::Result;
use crewline_protocol::ops::Poke;

use crate::client::Client;
use crate::output::Output;

/// Tell an agent now to look at its inbox
///
/// New mail does this automatically. A poke skips the delay between wake attempts, but never
/// overrides a draft, a dialog, a mute or the loop guard.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline poke codex")]
pub struct Args {
    /// The agent's name
    name: String,
}

pub async fn run(Args { name }: Args, client: &Client, output: &Output) -> Result<()> {
    let (poked, reply) = client.call(Poke { to: name }).await?;
    output.show(&reply.output, || output.print(format_args!("Poked by {}.", poked.transport_used)))
}
