use crewline_protocol::Result;
use crewline_protocol::ops::IssueToken;

use crate::client::Client;
use crate::output::Output;

/// Make a token with which a script acts as an agent
///
/// The agent is made if it is new. The token is shown only now.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  CREWLINE_TOKEN=$(crewline token ci) crewline send claude \"The build is green\"")]
pub struct Args {
    /// The agent's name
    name: String,
}

pub async fn run(Args { name }: Args, client: &Client, output: &Output) -> Result<()> {
    let (token, reply) = client.call(IssueToken { name }).await?;
    output.show(&reply.output, || output.print(&token.token))
}
