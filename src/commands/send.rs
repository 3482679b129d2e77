//! `crewline send`: sends a message that needs no answer.

use crewline_protocol::Result;
use crewline_protocol::ops::{Op, SendMessage, Sent, to_json};

use crate::client::{Client, typed};
use crate::input::Message;
use crate::output::Output;

/// Send a message that needs no answer
///
/// The message is on disk when the command returns, and waits for a recipient that is not running.
#[derive(clap::Args)]
#[command(override_usage = "crewline send [OPTIONS] <TO> <MESSAGE|--file <PATH>>")]
#[command(after_help = "Examples:
  crewline send codex \"The plan has changed: keep the old API\"
  cargo test 2>&1 | crewline send @reviewer -
  crewline send all --file notes.md --no-wake")]
pub struct Args {
    /// A name, team/name, all, @role, me or human
    to: String,
    #[command(flatten)]
    message: Message,
    /// Do not wake the recipient
    #[arg(long)]
    no_wake: bool,
    /// Leave the recipient's preamble out
    #[arg(long)]
    no_preamble: bool,
    /// Add it to this message's thread
    #[arg(long, value_name = "ID")]
    reply_to: Option<String>,
    /// Make a retry safe: the same key sends one message
    #[arg(long)]
    key: Option<String>,
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<()> {
    let ((body, attach), wake) = (args.message.read()?, args.no_wake.then_some(false));
    let mut input = to_json(SendMessage {
        to: args.to,
        body,
        attach,
        reply_to: args.reply_to,
        wake,
        preamble: args.no_preamble.then_some(false),
    });
    input["key"] = args.key.into();
    let sending = client.call_raw(SendMessage::NAME, input);
    let reply = output.with_progress(|| client.step(), sending).await?;
    output.show(&reply.output, || {
        let sent: Sent = typed(&reply.output)?;
        output.attached(sent.attached.as_ref());
        output.full_mailboxes(&sent.group);
        output.print(sent.id)?;
        if output.is_terminal { output.receipts(&sent.deliveries) } else { Ok(()) }
    })
}
