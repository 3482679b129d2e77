//! `crewline backup`: exports this home's own database.

use std::path::PathBuf;

use crewline_protocol::Result;
use crewline_station::home::Home;

use super::export;
use crate::output::Output;

/// Copy the hub's database to a file, while it runs
///
/// This is the same as `export` for this home's own hub. To restore a backup, stop the daemon, move
/// data.db* out of the home, and run `import`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline backup /var/backups/crewline-$(date +%F).db")]
pub struct Args {
    /// The file to write, which must not exist yet
    file: PathBuf,
}

pub async fn run(Args { file }: Args, home: &Home, output: &Output) -> Result<()> {
    export::run(export::Args { file, db: None }, home, output).await
}
