//! `crewline log`: shows the team's message history.

use std::time::Duration;

use crewline_protocol::Result;
use crewline_protocol::ops::{Log, Logged, Message, ReadLog};
use jiff::Timestamp;

use crate::client::Client;
use crate::input::{lifetime, time_ago};
use crate::output::{Output, fold_attachments};

/// How long one call of `--follow` waits, in seconds.
const LONG_POLL_S: f64 = 600.0;
const DEFAULT_LIMIT: u32 = 50;
/// How many messages one call asks for while it is not known how many are wanted.
const PAGE_SIZE: u32 = 200;

/// Show what the team has said, with receipts
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline log --follow
  crewline log --agent codex --since 1h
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
    /// Show everything from this long ago on, such as 30m
    #[arg(long, value_name = "DURATION", value_parser = lifetime)]
    since: Option<Duration>,
    /// Show attachments, which a terminal gets as one line each
    #[arg(long)]
    full: bool,
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<()> {
    let Args { follow, agent, thread, limit, before, since, full } = args;
    let query = ReadLog { agent, thread, limit, before, ..ReadLog::default() };
    let log = newest(query.clone(), since.map(time_ago), client).await?;
    let folds = output.is_terminal && !full;
    if follow {
        return keep_printing(log, query, folds, client, output).await;
    }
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
        log.messages.iter().try_for_each(|logged| print(logged, folds, output))
    })
}

/// Fetches the newest messages, up to the query's limit and back to `since`. It pages, because one call
/// returns at most 1,000 messages or 6 MiB.
pub async fn newest(query: ReadLog, since: Option<Timestamp>, client: &Client) -> Result<Log> {
    let wanted = query.limit.unwrap_or(if since.is_some() { u32::MAX } else { DEFAULT_LIMIT });
    let page = async |before, limit: u32| {
        let limit = Some(if since.is_some() { limit.min(PAGE_SIZE) } else { limit });
        let (mut page, _) = client.call(ReadLog { before, limit, ..query.clone() }).await?;
        let fetched = page.messages.len();
        page.messages.retain(|it| since.is_none_or(|since| it.message.sent_at >= since));
        page.more &= page.messages.len() == fetched;
        page.messages.reverse();
        Result::<Log>::Ok(page)
    };
    let mut log = page(query.before.clone(), wanted).await?;
    while log.more
        && let Some(oldest) = log.messages.last()
        && let limit @ 1.. = wanted.saturating_sub(log.messages.len() as u32)
    {
        let older = page(Some(oldest.message.id.to_string()), limit).await?;
        log.more = older.more;
        log.messages.extend(older.messages);
    }
    log.messages.reverse();
    Ok(log)
}

async fn keep_printing(
    mut log: Log,
    mut query: ReadLog,
    folds: bool,
    client: &Client,
    output: &Output,
) -> Result<()> {
    loop {
        for logged in &log.messages {
            if output.json { output.json_line(logged) } else { print(logged, folds, output) }?;
        }
        query =
            ReadLog { after: Some(log.cursor), wait_s: Some(LONG_POLL_S), limit: None, ..query };
        log = client.call(query.clone()).await?.0;
    }
}

fn print(logged: &Logged, folds: bool, output: &Output) -> Result<()> {
    let body = &logged.message.body;
    let folded = folds.then(|| Message { body: fold_attachments(body), ..logged.message.clone() });
    output.message(folded.as_ref().unwrap_or(&logged.message), Some(&logged.to))?;
    output.receipts(&logged.deliveries)
}
