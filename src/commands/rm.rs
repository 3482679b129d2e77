use crewline_protocol::Result;
use crewline_protocol::ops::RemoveAgent;

use crate::client::Client;
use crate::output::{Output, listed};

/// Take an agent out of the team
///
/// Its name, preamble and tokens there go, and the record keeps what it said. Its pane is left
/// running. A client that is still open joins again, under an automatic name, when it is next used.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline rm aider")]
pub struct Args {
    /// The agent's name
    name: String,
}

pub async fn run(Args { name }: Args, client: &Client, output: &Output) -> Result<()> {
    let (removed, reply) = client.call(RemoveAgent { name }).await?;
    output.show(&reply.output, || {
        output.print(format_args!(
            "Removed {} from the team {}.",
            listed(&removed.agents),
            removed.team
        ))
    })
}
