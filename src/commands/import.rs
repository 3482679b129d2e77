//! `crewline import`: loads an exported hub into an unused database.

use std::path::PathBuf;

use crewline_protocol::{Error, Result};

use super::export;
use crate::client::Local;
use crate::daemon::{self, History, Ownership};
use crate::output::{Output, inert};

/// Load a file from `export` or `backup` into an unused database
///
/// Either everything is imported or nothing is. No daemon may be running on that database.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline import hub.db
  PGPASSWORD=… crewline import hub.db --db postgres://crew@db/crewline")]
pub struct Args {
    /// What `export` or `backup` wrote
    file: PathBuf,
    /// A SQLite file or a postgres:// URL [default: the one that the daemon last ran with]
    #[arg(long, value_name = "PATH|URL")]
    db: Option<String>,
}

pub async fn run(Args { file, db }: Args, local: &Local, output: &Output) -> Result<()> {
    file.metadata().map_err(|cause| Error::file("read", &file, cause))?;
    let (database, name) = daemon::database::given_or_default(db, &local.home)?;
    let is_own =
        daemon::database::given_or_default(None, &local.home).is_ok_and(|own| own.1 == name);
    local.home.create()?;
    // Hold the daemon's lock, so that no command starts the daemon meanwhile.
    let _ownership = if is_own { Some(Ownership::take(local).await?) } else { None };
    let contents = crewline_hub::import(&file, &database).await?;
    let mut history = History::load(&local.home);
    if is_own && history.database_lost_at.take().is_some() {
        history.save(&local.home)?;
    }
    export::report(contents, &file.display().to_string(), &name, output)?;
    if !is_own {
        output.print_if_terminal(inert(&format!(
            "To use it: crewline daemon stop; crewline daemon --db '{name}'"
        )))?;
    }
    Ok(())
}
