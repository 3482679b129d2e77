//! `crewline reply`: answers a message.

use crewline_protocol::Result;
use crewline_protocol::ops::Reply;

use crate::client::Client;
use crate::input::Message;
use crate::output::Output;

/// Answer a message
#[derive(clap::Args)]
#[command(override_usage = "crewline reply [OPTIONS] <ID> <MESSAGE|--file <PATH>>")]
#[command(after_help = "Examples:
  crewline reply m1a2b3c4d5 \"Yes, go ahead\"
  crewline reply m1a2b3c4d5 --file review.md")]
pub struct Args {
    /// The id that `inbox` showed
    id: String,
    #[command(flatten)]
    message: Message,
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<()> {
    let (body, attach) = args.message.read()?;
    let (replied, reply) = client.call(Reply { id: args.id, body, attach }).await?;
    output.attached(replied.attached.as_ref());
    output.show(&reply.output, || output.print(replied.id))
}
