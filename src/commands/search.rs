//! `crewline search`: searches the team's message history.

use crewline_protocol::Result;
use crewline_protocol::ops::SearchLog;

use crate::client::Client;
use crate::output::Output;

/// Find messages in the team's history, newest first
///
/// Every word must occur somewhere in the message, in upper or lower case. Punctuation is matched
/// literally, and no character is special.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline search retry logic
  crewline search 'Vec<u8>' --agent codex
  crewline search -- --no-wake")]
pub struct Args {
    /// Words that must all occur
    #[arg(required = true)]
    text: Vec<String>,
    /// Only mail from or to this agent
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// How many of the newest matches [default: 20]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<u32>,
    /// Only messages older than this one
    #[arg(long, value_name = "ID")]
    before: Option<String>,
}

pub async fn run(
    Args { text, agent, limit, before }: Args,
    client: &Client,
    output: &Output,
) -> Result<()> {
    let (found, reply) =
        client.call(SearchLog { text: text.join(" "), agent, limit, before }).await?;
    output.show(&reply.output, || {
        found.messages.iter().try_for_each(|found| output.found(found))?;
        match found.messages.last() {
            None if found.more => Ok(()),
            None => output.print_if_terminal("No messages match."),
            Some(oldest) if found.more => {
                output.note(format_args!("Older matches: --before {}", oldest.id));
                Ok(())
            }
            Some(_) => Ok(()),
        }
    })
}
