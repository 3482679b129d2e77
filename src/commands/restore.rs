//! `crewline restore`: brings back uncommitted files from a snapshot.

use crewline_protocol::Result;
use crewline_protocol::ops::{ListSnapshots, Restore, Restored};

use crate::client::Client;
use crate::output::{BOLD, Cell, DIM, Output, PLAIN, count, inert, local_time, short_path};

/// Bring back uncommitted files that were overwritten or deleted
///
/// Crewline takes a snapshot of a checkout at the start and end of each turn. With NAME, this restores
/// the files that the agent changed, as it last left them. It can be undone.
#[derive(clap::Args)]
#[command(
    override_usage = "crewline restore [--force] <NAME | --at ID> [PATH]...\n       crewline restore --list",
    after_help = "Examples:
  crewline restore claude
  crewline restore claude src/parser.rs
  crewline restore --list
  crewline restore --at s12"
)]
pub struct Args {
    /// The agent, unless --at is given, and then the files and folders to restore [default: all]
    #[arg(value_name = "NAME_AND_PATHS", required_unless_present_any = ["at", "list"])]
    words: Vec<String>,
    /// Restore the files of this snapshot
    #[arg(long, value_name = "ID")]
    at: Option<String>,
    /// List this checkout's snapshots
    #[arg(long, conflicts_with_all = ["words", "at", "force"])]
    list: bool,
    /// Overwrite newer edits
    #[arg(long)]
    force: bool,
}

pub async fn run(
    Args { words, at, list, force }: Args,
    client: &Client,
    output: &Output,
) -> Result<()> {
    if list {
        return print_snapshots(client, output).await;
    }
    let mut words = words.into_iter();
    let name = if at.is_none() { words.next() } else { None };
    let input = Restore { name, at, paths: Some(words.collect()), force: Some(force) };
    let (Restored { checkout, files, skipped, undo }, reply) =
        output.with_progress(|| client.step(), client.call(input)).await?;
    output.show(&reply.output, || {
        files.iter().try_for_each(|file| output.print(one_line(file)))?;
        skipped.iter().for_each(|file| {
            output.note(format_args!("{} was too large for a snapshot.", one_line(file)))
        });
        output.note(match undo {
            Some(id) => format!(
                "Restored {} in {}. `crewline restore --at {id}` there undoes that.",
                count(files.len(), "file"),
                short_path(checkout)
            ),
            None => "Nothing was changed.".into(),
        });
        Ok(())
    })
}

async fn print_snapshots(client: &Client, output: &Output) -> Result<()> {
    let (listed, reply) =
        output.with_progress(|| client.step(), client.call(ListSnapshots {})).await?;
    output.show(&reply.output, || {
        if listed.snapshots.is_empty() {
            return output.print_if_terminal(
                "No snapshots. One is kept when a turn starts or ends with uncommitted changes.",
            );
        }
        let rows = listed.snapshots.into_iter().map(|it| {
            let skipped = Some(it.skipped.join(", ")).filter(|names| !names.is_empty());
            [
                Cell::new(BOLD, it.id),
                Cell::new(DIM, local_time(it.at)),
                Cell::new(PLAIN, it.files),
                Cell::new(PLAIN, it.occasion),
                Cell::optional(skipped),
            ]
        });
        output.table(["ID", "TIME", "FILES", "TAKEN", "SKIPPED"], rows.collect())
    })
}

fn one_line(path: &str) -> String {
    inert(&path.replace('\n', "\\n"))
}
