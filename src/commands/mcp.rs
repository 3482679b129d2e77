//! `crewline mcp`: runs the stdio bridge.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use crewline_protocol::ops::{REVIEW_TOKEN, ToolSet};
use crewline_protocol::{Error, Name, Result};
use crewline_station::client::setup::turn_vars::turn_vars;
use crewline_station::install::read_token;

use crate::bridge;
use crate::client::Client;

/// Serve MCP on standard input and output
///
/// `install` sets this up for the clients that it knows. Any other MCP client can run it too.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline mcp --name reviewer
  crewline mcp --tools core
  crewline mcp --channel --tools all
  crewline serve --hub https://hub.example.com --token-file ~/ann.token")]
pub struct Args {
    /// The agent's name [default: CREWLINE_NAME, or an automatic one]
    #[arg(long)]
    name: Option<String>,
    /// The sets of tools to list, or all
    #[arg(long, value_name = "SETS", default_value = ToolSet::DEFAULT)]
    tools: String,
    /// Also wake Claude Code through a channel, for a window launched with channels
    #[arg(long)]
    channel: bool,
    /// Call this hub over HTTP, with a token [default: CREWLINE_HUB]
    #[arg(long, value_name = "URL", alias = "host")]
    pub hub: Option<String>,
    /// Act as the agent whose token is in this file [default: CREWLINE_TOKEN]
    #[arg(long, value_name = "PATH")]
    token_file: Option<PathBuf>,
}

pub async fn run(args: Args, mut client: Client) -> Result<()> {
    exec_turn_bridge()?;
    let mut sets = ToolSet::parse_list(&args.tools)?;
    if client.context.token.as_ref().is_some_and(|token| token.starts_with(REVIEW_TOKEN)) {
        sets.push(ToolSet::Review);
    }
    if let Some(path) = &args.token_file {
        client.context.token = Some(read_token(path)?);
    }
    if let Some(name) = args.name {
        client.context.name = Some(Name::for_agent(&name)?.to_string());
    }
    bridge::run(client, &sets, args.channel).await
}

/// Inside a headless turn, re-executes this program with the turn's variables. Some clients start
/// the MCP entry from their own settings instead of the turn's, and a turn must always act as its
/// own agent.
fn exec_turn_bridge() -> Result<()> {
    let Some(vars) = turn_vars(|name| std::env::var(name).ok()) else { return Ok(()) };
    let program = std::env::current_exe().map_err(Error::internal)?;
    let mut bridge = std::process::Command::new(&program);
    for (name, value) in vars {
        match value {
            Some(value) => bridge.env(name, value),
            None => bridge.env_remove(name),
        };
    }
    Err(Error::file("run", &program, bridge.arg("mcp").exec()))
}
