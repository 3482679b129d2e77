//! `crewline review`: has an agent's changes reviewed.

use std::process::ExitCode;

use crewline_protocol::Result;
use crewline_protocol::ops::{Landing, RequestReview, Verdict};

use super::land::{Follower, Following, exit_code};
use crate::client::Client;
use crate::output::{BAD, GOOD, Output, inert};

/// Have an agent's changes reviewed, and print the verdict
///
/// The exit code is 0 only if they are approved. `land` does not review the same changes again.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline review fixer
  crewline review claude --by codex")]
pub struct Args {
    /// The agent
    name: String,
    /// A client to start, or an agent to ask [default: the reviewer setting, or another client of workWith]
    #[arg(long, value_name = "AGENT")]
    by: Option<String>,
}

pub async fn run(Args { name, by }: Args, client: &Client, output: &Output) -> Result<ExitCode> {
    let follower = Follower::new(client, output)?;
    let started = client.call(RequestReview { name, by, timeout_s: Some(0.0) }).await?;
    let ended = follower.follow(started, Following::ToStopOnSignal).await?;
    for result in &ended.results {
        output.show(result, || print(result, output))?;
    }
    Ok(exit_code(&ended))
}

fn print(result: &Landing, output: &Output) -> Result<()> {
    result.warnings.iter().for_each(|warning| output.note(warning));
    let Some((reviewer, verdict)) =
        result.reviewer.as_ref().zip(result.verdict).filter(|_| result.reason.is_none())
    else {
        return output
            .print(inert(result.reason.as_deref().unwrap_or("The review has not ended.")));
    };
    output.print(match verdict {
        Verdict::Approve => output.paint(GOOD, format_args!("Approved by {reviewer}.")),
        Verdict::Changes => output.paint(BAD, format_args!("{reviewer} asks for changes.")),
    })?;
    result.summary.iter().try_for_each(|summary| output.print(inert(summary)))?;
    result
        .findings
        .iter()
        .try_for_each(|finding| output.print(format_args!("- {}", inert(finding))))
}
