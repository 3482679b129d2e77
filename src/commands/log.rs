//! `crewline log`: shows the team's message history.

use crewline_protocol::Result;
use crewline_protocol::ops::{Log, Logged, ReadLog};

use crate::client::Client;
use crate::output::Output;

/// How long one call of `--follow` waits, in seconds.
const LONG_POLL_S: f64 = 600.0;
const DEFAULT_LIMIT: u32 = 50;

/// Show what the team has said, with receipts
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline log --follow
  crewline log --agent codex -n 10
  crewline log --thread m1a2b3c4d5")]
pub struct Args {
    /// Keep printing messages as they are sent; with --json, one per line
    #[arg(long, short, conflicts_with = "before")]
    follow: bool,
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

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<()> {
    let Args { follow, agent, thread, limit, before } = args;
    let query = ReadLog { agent, thread, limit, before, ..ReadLog::default() };
    if follow {
        return keep_printing(query, client, output).await;
    }
    let log = newest(query, client).await?;
    output.show(&log, || {
        let Some(oldest) = log.messages.first() else {
            return if log.more { Ok(()) } else { output.print_if_terminal("No messages.") };
        };
        if log.more {
            output.print_if_terminal(format_args!(
                "Older messages: --before {}",
                oldest.message.id
            ))?;
        }
        log.messages.iter().try_for_each(|logged| print(logged, output))
    })
}

/// Fetches the requested number of newest messages. It pages, because one call returns at most
/// 1,000 messages or 6 MiB.
async fn newest(query: ReadLog, client: &Client) -> Result<Log> {
    let wanted = query.limit.unwrap_or(DEFAULT_LIMIT);
    let mut log = client.call(query.clone()).await?.0;
    log.messages.reverse();
    while log.more
        && let Some(oldest) = log.messages.last()
        && let limit @ 1.. = wanted.saturating_sub(log.messages.len() as u32)
    {
        let (before, limit) = (Some(oldest.message.id.to_string()), Some(limit));
        let older = client.call(ReadLog { before, limit, ..query.clone() }).await?.0;
        log.more = older.more;
        log.messages.extend(older.messages.into_iter().rev());
    }
    log.messages.reverse();
    Ok(log)
}

async fn keep_printing(mut query: ReadLog, client: &Client, output: &Output) -> Result<()> {
    let mut log = newest(query.clone(), client).await?;
    loop {
        for logged in &log.messages {
            if output.json { output.json_line(logged) } else { print(logged, output) }?;
        }
        query =
            ReadLog { after: Some(log.cursor), wait_s: Some(LONG_POLL_S), limit: None, ..query };
        log = client.call(query.clone()).await?.0;
    }
}

fn print(logged: &Logged, output: &Output) -> Result<()> {
    output.message(&logged.message, Some(&logged.to))?;
    output.receipts(&logged.deliveries)
}
