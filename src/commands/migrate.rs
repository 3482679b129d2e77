//! `crewline migrate`: imports agents and settings from tmux-team.

use std::process::ExitCode;

use crewline_protocol::Result;
use crewline_protocol::ops::{Migrate, MigratedAgent};

use crate::client::Client;
use crate::output::{BOLD, Cell, Output, PLAIN, count, inert, short_path};

/// Import the agents and settings of tmux-team
///
/// It reads the nearest tmux-team.json, and the options of every pane on this tmux server. Running
/// it again is safe. The exit code is 1 if something could not be imported.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline migrate --dry-run
  crewline migrate --cleanup")]
pub struct Args {
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Remove what was imported from tmux-team's file and pane options
    #[arg(long)]
    cleanup: bool,
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<ExitCode> {
    let (done, reply) =
        client.call(Migrate { dry_run: Some(args.dry_run), cleanup: Some(args.cleanup) }).await?;
    output.show(&reply.output, || {
        let row = |MigratedAgent { name, scope, pane, source }: &MigratedAgent| {
            [
                Cell::new(BOLD, name),
                Cell::optional(pane.as_ref()),
                Cell::new(PLAIN, short_path(scope)),
                Cell::new(PLAIN, source),
            ]
        };
        output.table(["NAME", "PANE", "TEAM", "FROM"], done.agents.iter().map(row).collect())?;
        let settings = done.settings.iter().map(|(key, value)| format!("{key} = {value}"));
        let verb = if done.dry_run { "Would clean up" } else { "Cleaned up" };
        let cleaned = done.cleaned.iter().map(|store| format!("{verb} {store}."));
        settings
            .chain(done.notes.clone())
            .chain(cleaned)
            .try_for_each(|line| output.print(inert(&line)))?;
        done.skipped.iter().for_each(|why| output.note(format_args!("Left out: {why}.")));
        output.print(match done.dry_run {
            true => "This was a dry run. Nothing was changed.".to_owned(),
            false => format!("Migrated {}.", count(done.agents.len(), "agent")),
        })
    })?;
    Ok(if done.skipped.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
