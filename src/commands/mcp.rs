use crewline_protocol::ops::ToolSet;
use crewline_protocol::{Name, Result};

use crate::bridge;
use crate::client::Client;

/// Serve MCP on standard input and output
///
/// `install` sets this up for the clients that it knows. Any other MCP client can run it too.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline mcp --name reviewer
  crewline mcp --tools core
  crewline mcp --channel --tools all")]
pub struct Args {
    /// The agent's name [default: CREWLINE_NAME, or an automatic one]
    #[arg(long)]
    name: Option<String>,
    /// The sets of tools to list, or all
    #[arg(long, value_name = "SETS", default_value = ToolSet::DEFAULT)]
    tools: String,
    /// Also wake Claude Code through a channel, for a session launched with channels
    #[arg(long, conflicts_with = "hub")]
    channel: bool,
    /// Call this hub over HTTP, as CREWLINE_TOKEN [default: CREWLINE_HUB]
    #[arg(long, value_name = "URL", alias = "host")]
    pub hub: Option<String>,
}

pub async fn run(args: Args, mut client: Client) -> Result<()> {
    let sets = ToolSet::parse_list(&args.tools)?;
    if let Some(name) = args.name {
        client.context.name = Some(Name::for_agent(&name)?.to_string());
    }
    bridge::run(client, &sets, args.channel).await
}
