//! `crewline transcript`: shows an agent's conversation.

use std::time::Duration;

use crewline_protocol::Result;
use crewline_protocol::ops::{EntryKind, ReadTranscript, Transcript, TranscriptEntry};

use crate::client::Client;
use crate::input::lifetime;
use crate::output::{ACTIVE, BAD, BOLD, DIM, Output, inert, local_time};

const DEFAULT_LIMIT: u32 = 50;

/// Show what an agent was asked, answered and ran
///
/// It is read from the client's own files, so run it on the agent's machine. It works after `rm`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline transcript claude
  crewline transcript fixer --tools --since 1h")]
pub struct Args {
    /// The agent
    name: String,
    /// Also show its tool calls, and their output
    #[arg(long)]
    tools: bool,
    /// Show everything from this long ago on, such as 30m
    #[arg(long, value_name = "DURATION", value_parser = lifetime)]
    since: Option<Duration>,
    /// How many of the newest entries [default: 50]
    #[arg(long, short = 'n', value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Show all of it
    #[arg(long, conflicts_with_all = ["limit", "since"])]
    all: bool,
}

pub async fn run(
    Args { name, tools, since, limit, all }: Args,
    client: &Client,
    output: &Output,
) -> Result<()> {
    let wanted = limit.unwrap_or(if all || since.is_some() { u32::MAX } else { DEFAULT_LIMIT });
    let page = async |before, limit| {
        let since_s = since.map(|since| since.as_secs_f64());
        let input = ReadTranscript {
            name: name.clone(),
            tools: Some(tools),
            since_s,
            limit: Some(limit),
            before,
        };
        output.with_progress(|| client.step(), client.call(input)).await.map(|(page, _)| page)
    };
    let mut whole: Transcript = page(None, wanted).await?;
    whole.entries.reverse();
    while whole.earlier.is_some()
        && let limit @ 1.. = wanted.saturating_sub(whole.entries.len() as u32)
    {
        let older = page(whole.earlier.take(), limit).await?;
        whole.entries.extend(older.entries.into_iter().rev());
        whole.earlier = older.earlier;
    }
    whole.entries.reverse();
    output.show(&whole, || {
        if whole.earlier.is_some() {
            output.note("There are earlier entries, which --all shows.");
        } else if whole.entries.is_empty() {
            output.print_if_terminal("No entries.")?;
        }
        whole.entries.iter().try_for_each(|entry| print(entry, whole.name.as_str(), output))
    })
}

/// Says who or what an entry is from, in the transcript of the agent `name`.
pub fn speaker(entry: &TranscriptEntry, name: &str) -> (anstyle::Style, String) {
    match entry.kind {
        EntryKind::Prompt => (ACTIVE, "human".to_owned()),
        EntryKind::Mail => {
            (ACTIVE, format!("mail from {}", entry.from.as_deref().unwrap_or("a peer")))
        }
        EntryKind::Answer => (BOLD, name.to_owned()),
        EntryKind::Call => (DIM, format!("call {}", entry.tool.as_deref().unwrap_or_default())),
        EntryKind::Output => (DIM, "output".to_owned()),
        EntryKind::Error => (BAD, "error".to_owned()),
    }
}

fn print(entry: &TranscriptEntry, name: &str, output: &Output) -> Result<()> {
    let (style, who) = speaker(entry, name);
    let who = inert(&who.replace('\n', " "));
    output.print(format_args!(
        "{}  {}",
        output.paint(DIM, local_time(entry.at)),
        output.paint(style, who)
    ))?;
    output.indented(entry.text.trim_end())
}
