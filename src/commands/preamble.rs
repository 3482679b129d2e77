//! `crewline preamble`: shows, sets and clears agents' preambles.

use crewline_protocol::Result;
use crewline_protocol::ops::{GetPreambles, SetPreamble};

use crate::client::Client;
use crate::output::{BOLD, Output};

/// Show or set your instructions that go with an agent's mail
///
/// The agent sees them as [SYSTEM: …], outside the sender's text, with one message in every
/// `preambleEvery`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline preamble
  crewline preamble set codex \"You review code. Never edit it.\"
  crewline preamble clear codex")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show one agent's preamble, or everyone's
    Show {
        /// The agent
        name: Option<String>,
    },
    /// Give an agent a preamble
    Set {
        /// The agent
        name: String,
        /// Your instructions to the agent
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Remove an agent's preamble
    Clear {
        /// The agent
        name: String,
    },
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<()> {
    let (found, reply) = match args.action.unwrap_or(Action::Show { name: None }) {
        Action::Show { name } => client.call(GetPreambles { name }).await?,
        Action::Set { name, text } => {
            client.call(SetPreamble { name, text: Some(text.join(" ")) }).await?
        }
        Action::Clear { name } => client.call(SetPreamble { name, text: None }).await?,
    };
    output.show(&reply.output, || {
        for it in &found.preambles {
            output.print(output.paint(BOLD, format_args!("{}:", it.agent)))?;
            output.indented(&it.preamble)?;
        }
        if found.preambles.is_empty() { output.print_if_terminal("No preamble.") } else { Ok(()) }
    })
}
