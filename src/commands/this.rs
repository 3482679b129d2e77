use crewline_protocol::Result;
use crewline_protocol::ops::RegisterAgent;

use crate::client::Client;
use crate::output::Output;

/// Name the agent that runs this command
///
/// Run it inside a client; in Claude Code, type it after `!`. A chosen name keeps its mailbox when
/// the window closes.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline this reviewer
  crewline this backend \"Owns the API\" --role builder")]
pub struct Args {
    /// Up to 64 letters, digits, _ and -
    name: String,
    /// A line about it, shown by `list`
    remark: Option<String>,
    /// What it can also be addressed as, with @
    #[arg(long)]
    role: Option<String>,
}

pub async fn run(
    Args { name, remark, role }: Args,
    client: &Client,
    output: &Output,
) -> Result<()> {
    let (registered, reply) = client.call(RegisterAgent { name, role, remark }).await?;
    output.show(&reply.output, || {
        output.print(format_args!("You are {} in the team {}.", registered.name, registered.team))
    })
}
