//! `crewline check`: prints an agent's latest output.

use crewline_protocol::Result;
use crewline_protocol::ops::{CheckPane, GetRunner};

use crate::client::Client;
use crate::output::{Output, inert};

/// Print the last lines of an agent's pane, or of its headless turn
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline check codex
  crewline check aider 500")]
pub struct Args {
    /// The agent's name
    name: String,
    /// How many lines [default: 100]
    lines: Option<u32>,
}

pub async fn run(Args { name, lines }: Args, client: &Client, output: &Output) -> Result<()> {
    if client.remote.is_some() {
        // A remote hub has no panes to show, only the output of headless turns.
        let checked =
            client.call(GetRunner { name: name.clone() }).await?.0.checked(name, lines)?;
        return output.show(&checked, || output.print(inert(&checked.output)));
    }
    let (checked, reply) = client.call(CheckPane { name, lines }).await?;
    output.show(&reply.output, || output.print(inert(&checked.output)))
}
