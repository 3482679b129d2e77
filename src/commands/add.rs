//! `crewline add`: names a tmux pane as an agent.

use crewline_protocol::Result;
use crewline_protocol::ops::{AddPane, Added};

use crate::client::Client;
use crate::output::Output;

/// Name whatever runs in a tmux pane
///
/// The agent joins the current folder's team, whatever folder the pane is in. A client started in
/// the pane becomes that agent. Any other program gets its mail as typed text, when its prompt is
/// empty.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline add aider %12
  crewline add reviewer main:1.0 \"Reviews every change\"")]
pub struct Args {
    /// Up to 64 letters, digits, _ and -
    name: String,
    /// %12, 1.0, main:1.0 or main.1.0
    pane: String,
    /// A one-line description, shown by `list`
    remark: Option<String>,
    /// A role, so that mail to @ROLE reaches it
    #[arg(long)]
    role: Option<String>,
}

pub async fn run(
    Args { name, pane, remark, role }: Args,
    client: &Client,
    output: &Output,
) -> Result<()> {
    add(AddPane { name, pane: Some(pane), remark, role }, client, output).await
}

pub async fn add(input: AddPane, client: &Client, output: &Output) -> Result<()> {
    let (added, reply) = client.call(input).await?;
    output.show(&reply.output, || print(&added, output))
}

pub fn print(Added { registered, pane }: &Added, output: &Output) -> Result<()> {
    let (name, team) = (&registered.name, &registered.team);
    output.print(match pane {
        Some(pane) => format!("The pane {pane} is {name} in the team {team}."),
        None => format!("Updated {name} in the team {team}."),
    })?;
    registered.hint.iter().for_each(|hint| output.note(hint));
    Ok(())
}
