use crewline_protocol::Result;
use crewline_protocol::ops::ReadLog;

use crate::client::Client;
use crate::output::Output;

/// Show what the team has said, with receipts
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline log --agent codex -n 10
  crewline log --thread m1a2b3c4d5")]
pub struct Args {
    /// Only mail from or to this agent
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only the thread that holds this message
    #[arg(long, value_name = "ID")]
    thread: Option<String>,
    /// How many of the newest messages [default: 50]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<u32>,
    /// Only messages older than this one
    #[arg(long, value_name = "ID")]
    before: Option<String>,
}

pub async fn run(
    Args { agent, thread, limit, before }: Args,
    client: &Client,
    output: &Output,
) -> Result<()> {
    let (log, reply) = client.call(ReadLog { agent, thread, limit, before }).await?;
    output.show(&reply.output, || {
        let Some(oldest) = log.messages.first() else {
            return output.chat("Nothing has been said.");
        };
        if log.more {
            output.chat(format_args!("Older messages: --before {}", oldest.message.id))?;
        }
        log.messages.iter().try_for_each(|logged| {
            output.message(&logged.message, Some(&logged.to))?;
            output.receipts(&logged.deliveries)
        })
    })
}
