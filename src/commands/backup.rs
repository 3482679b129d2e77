use std::path::PathBuf;

use crewline_protocol::Result;
use crewline_station::home::Home;

use super::export;
use crate::output::Output;

/// Copy the hub's database to a file, while it runs
///
/// It is `export` of this home's own hub. To restore it, stop the daemon, move data.db* out of the
/// home, and `import` it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline backup /var/backups/crewline-$(date +%F).db")]
pub struct Args {
    /// It must not exist yet
    file: PathBuf,
}

pub async fn run(Args { file }: Args, home: &Home, output: &Output) -> Result<()> {
    export::run(export::Args { file, db: None }, home, output).await
}
