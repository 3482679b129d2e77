//! `crewline diff`: shows an agent's own changes.

use crewline_protocol::Result;
use crewline_protocol::ops::{Diff, GetDiff};

use crate::client::Client;
use crate::output::{ACTIVE, BAD, BOLD, GOOD, Output, PLAIN, inert};

/// Show an agent's own changes, committed or not
///
/// For an agent in your main checkout, these are the uncommitted changes to the files that it edited.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline diff fixer
  crewline diff fixer --stat")]
pub struct Args {
    /// The agent
    name: String,
    /// Only count each file's changed lines
    #[arg(long)]
    stat: bool,
}

pub async fn run(Args { name, stat }: Args, client: &Client, output: &Output) -> Result<()> {
    let whole = output.with_progress(|| client.step(), read(&name, stat, client)).await?;
    output.show(&whole, || {
        whole.left_out.iter().for_each(|files| output.note(format_args!("It leaves out {files}.")));
        let Some(diff) = whole.diff.strip_suffix('\n') else {
            return output.print_if_terminal(format_args!("{} has no changes.", inert(&name)));
        };
        // A piped patch is exact, so that it can be applied.
        if !output.is_terminal {
            return output.print(diff);
        }
        diff.split('\n').try_for_each(|line| output.print(output.paint(style(line), inert(line))))
    })
}

/// Reads every page of an agent's diff.
pub async fn read(name: &str, stat: bool, client: &Client) -> Result<Diff> {
    let page = |offset| client.call(GetDiff { name: name.into(), stat: Some(stat), offset });
    let (mut whole, _) = page(None).await?;
    while whole.next_offset.is_some() {
        let (next, _) = page(whole.next_offset).await?;
        whole.diff += &next.diff;
        whole.next_offset = next.next_offset;
    }
    Ok(whole)
}

pub fn style(line: &str) -> anstyle::Style {
    match line.bytes().next() {
        _ if ["diff ", "+++ ", "--- "].iter().any(|start| line.starts_with(start)) => BOLD,
        Some(b'+') => GOOD,
        Some(b'-') => BAD,
        Some(b'@') => ACTIVE,
        _ => PLAIN,
    }
}
