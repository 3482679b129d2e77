//! `crewline this`: shows or sets the caller's name.

use std::fmt::Display;

use crewline_protocol::ops::{ListAgents, RegisterAgent, Roster};
use crewline_protocol::{Name, Result};
use serde_json::json;

use crate::client::Client;
use crate::output::Output;

/// Show or choose the name of the agent that runs this command
///
/// Inside a client, type it after `!`. From a shell in tmux it names that pane, and whatever you
/// start there. It also names the pane of a client that Crewline is not installed in.
/// A chosen name keeps its mailbox when the window closes.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline this
  crewline this reviewer
  crewline this backend \"Owns the API\" --role builder")]
pub struct Args {
    /// Up to 64 letters, digits, _ and -
    name: Option<String>,
    /// A one-line description, shown by `list`
    remark: Option<String>,
    /// A role, so that mail to @ROLE reaches it
    #[arg(long, requires = "name")]
    role: Option<String>,
}

pub async fn run(
    Args { name, remark, role }: Args,
    client: &Client,
    output: &Output,
) -> Result<()> {
    let Some(name) = name else {
        let (Roster { you, team, .. }, _) = client.call(ListAgents::default()).await?;
        return output.show(json!({ "name": you, "team": team }), || print(&you, &team, output));
    };
    let (registered, reply) =
        client.call(RegisterAgent { name, role, remark, ..RegisterAgent::default() }).await?;
    output.show(&reply.output, || print(&registered.name, &registered.team, output))
}

fn print(name: impl Display, team: &Name, output: &Output) -> Result<()> {
    output.print(format_args!("You are {name} in the team {team}."))
}
