use crewline_protocol::Result;
use crewline_protocol::ops::Poke;

use crate::client::Client;
use crate::output::Output;

/// Tell an agent now to look at its inbox
///
/// Mail does this by itself. A poke goes past the pause between tries, but never past a draft, a
/// dialog, a mute or the loop guard.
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
