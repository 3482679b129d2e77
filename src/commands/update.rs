//! `crewline update`: changes an agent's pane or remark.

use crewline_protocol::Result;
use crewline_protocol::ops::UpdateAgent;

use crate::client::Client;
use crate::output::Output;

/// Move an agent to another pane, or change its remark
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline update aider --pane %14
  crewline update codex --remark \"Owns the tests\"")]
pub struct Args {
    /// The agent's name
    name: String,
    /// %12, 1.0, main:1.0 or main.1.0
    #[arg(long)]
    pane: Option<String>,
    /// A one-line description; empty clears it
    #[arg(long, allow_hyphen_values = true)]
    remark: Option<String>,
}

pub async fn run(
    Args { name, pane, remark }: Args,
    client: &Client,
    output: &Output,
) -> Result<()> {
    let (added, reply) = client.call(UpdateAgent { name, pane, remark }).await?;
    output.show(&reply.output, || super::add::print(&added, output))
}
