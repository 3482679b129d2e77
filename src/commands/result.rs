//! `crewline result`: prints the answer to an earlier message.

use std::process::ExitCode;
use std::time::Duration;

use crewline_protocol::Result;
use crewline_protocol::ops::Talk;

use crate::client::Client;
use crate::input::duration;
use crate::output::Output;

/// Print the answer to something that you sent
///
/// Output and exit codes are those of `talk`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline result m1a2b3c4d5
  crewline result m1a2b3c4d5 --wait 5m")]
pub struct Args {
    /// The id that `talk` or `send` gave
    id: String,
    /// If there is no answer yet, wait this long
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    wait: Option<Duration>,
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<ExitCode> {
    let earlier = Talk { id: Some(args.id), ..Talk::default() };
    super::talk::wait_and_print(earlier, args.wait.unwrap_or_default(), client, output).await
}
