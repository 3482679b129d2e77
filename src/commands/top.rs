//! `crewline top`: shows what needs the owner, each agent and the merge queue.

use std::io::IsTerminal;
use std::time::Duration;

use crewline_protocol::Result;

use crate::client::Client;
use crate::input::{lifetime, time_ago};
use crate::output::{Output, terminal_width};
use crate::top::{self, Reader, rows};

/// See what needs you and what each agent does, and act on it
///
/// On a terminal it stays open, and its last lines list the keys. Piped, it prints once.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline top
  crewline top --once --since 1h")]
pub struct Args {
    /// Print once, and exit
    #[arg(long)]
    once: bool,
    /// Also show the mail and the finished tasks from this long ago on, such as 1h
    #[arg(long, value_name = "DURATION", value_parser = lifetime)]
    since: Option<Duration>,
}

pub async fn run(Args { once, since }: Args, client: &Client, output: &Output) -> Result<()> {
    let mut reader = Reader::new(client, since.map(time_ago));
    let snapshot = reader.read().await?;
    if !once && output.is_terminal && output.can_redraw() && std::io::stdin().is_terminal() {
        return top::run(reader, snapshot, client, output.wants_colour).await;
    }
    let width = if output.is_terminal { terminal_width(std::io::stdout()) } else { usize::MAX };
    output.show(&snapshot, || {
        rows::of(&snapshot, jiff::Timestamp::now()).iter().try_for_each(|row| {
            let indent = if row.item.is_some() { "  " } else { "" };
            row.lines.iter().try_for_each(|line| {
                let spans = line.fitted(width.saturating_sub(indent.len()));
                let text: String = spans.map(|(style, text)| output.paint(style, text)).collect();
                output.print(format!("{indent}{text}").trim_end())
            })
        })
    })
}
