//! `crewline mute`: stops waking an agent.

use crewline_protocol::Result;
use crewline_protocol::ops::Mute;

use crate::client::Client;
use crate::output::{Output, listed};

/// Stop waking an agent, until `resume`
///
/// The agent's mail is kept, and it can still fetch it. Senders are told why their mail is waiting.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline mute claude-2
  crewline mute all")]
pub struct Args {
    /// A name, team/name, all or @role
    name: String,
}

pub async fn run(Args { name }: Args, client: &Client, output: &Output) -> Result<()> {
    let (muted, reply) = client.call(Mute { name }).await?;
    output.show(&reply.output, || {
        output.print_if_terminal(format_args!(
            "Muted {}. `crewline resume` lifts it.",
            listed(&muted.agents)
        ))
    })
}
