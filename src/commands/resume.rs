//! `crewline resume`: starts waking an agent again.

use crewline_protocol::Result;
use crewline_protocol::ops::Resume;

use crate::client::Client;
use crate::output::{Output, count, listed};

/// Let a stopped, paused or muted agent run again
///
/// It also releases the mail that the loop guard holds.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline resume codex
  crewline resume all")]
pub struct Args {
    /// A name, all or @role
    name: String,
    /// Continue its conversation on the account in this shell's environment, if that differs
    #[arg(long)]
    switch_account: bool,
}

pub async fn run(
    Args { name, switch_account }: Args,
    client: &Client,
    output: &Output,
) -> Result<()> {
    let (resumed, reply) =
        client.call(Resume { name, switch_account: switch_account.then_some(true) }).await?;
    resumed.hint.iter().for_each(|hint| output.note(hint));
    if !resumed.not_running.is_empty() {
        let names = listed(&resumed.not_running);
        output.note(format_args!(
            "Not running: {names}. Mail waits until its window or `crewline supervise` starts."
        ));
    }
    let names = listed(&resumed.agents);
    output.show(&reply.output, || {
        output.print_if_terminal(format_args!(
            "Resumed {names}, and released {}.",
            count(resumed.released, "held message")
        ))
    })
}
