//! `crewline inbox`: prints the caller's mail.

use std::process::ExitCode;
use std::time::Duration;

use crewline_protocol::ops::GetInbox;
use crewline_protocol::{Class, Result};

use crate::client::Client;
use crate::input::duration;
use crate::output::{DIM, Output};

/// Read your mail
///
/// In your own shell, this shows mail to `human`. Mail is acknowledged once it has been printed.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline inbox
  crewline inbox --wait 10m --json")]
pub struct Args {
    /// If there is no mail, wait this long; exit 4 if none comes
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    wait: Option<Duration>,
    /// Leave the mail unread
    #[arg(long)]
    peek: bool,
    /// Show at most this many messages
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<ExitCode> {
    let wait_s = args.wait.map(|wait| wait.as_secs_f64());
    let call = client.call(GetInbox {
        wait_s,
        limit: args.limit,
        peek: Some(args.peek),
        ..GetInbox::default()
    });
    let (inbox, reply) = match output.status_line().filter(|_| args.wait.is_some()) {
        Some(line) => line.during("waiting for mail", call).await?,
        None => call.await?,
    };
    output.show(&reply.output, || {
        for message in &inbox.messages {
            output.message(message, None)?;
            if message.needs_reply {
                output.print_if_terminal(
                    output.paint(DIM, format_args!("↳ crewline reply {} MESSAGE", message.id)),
                )?;
            }
        }
        if inbox.more {
            output.note(if args.peek {
                "There is more: raise --limit."
            } else {
                "There is more: run it again."
            });
        }
        if inbox.messages.is_empty() { output.print_if_terminal("No mail.") } else { Ok(()) }
    })?;
    reply.confirm(true).await;
    let timed_out = args.wait.is_some() && inbox.messages.is_empty();
    Ok(if timed_out { Class::TimedOut.exit_code().into() } else { ExitCode::SUCCESS })
}
