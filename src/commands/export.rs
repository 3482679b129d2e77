//! `crewline export`: copies a hub's database to a file.

use std::path::PathBuf;

use crewline_hub::{Contents, Database};
use crewline_protocol::ops::to_json;
use crewline_protocol::{Code, Error, Result};
use crewline_station::home::Home;

use crate::daemon;
use crate::output::{Output, count, inert};

/// Write the whole hub to a file, for `import` to put in any database
///
/// The hub can be running. The file holds all mail and the key that signs wakes, so keep it private.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline export hub.db
  PGPASSWORD=… crewline export hub.db --db postgres://crew@db/crewline")]
pub struct Args {
    /// The file to write, which must not exist yet
    pub file: PathBuf,
    /// A SQLite file or a postgres:// URL [default: the one that the daemon last ran with]
    #[arg(long, value_name = "PATH|URL")]
    pub db: Option<String>,
}

/// Writes the export atomically: the file appears complete and synced, or not at all.
pub async fn run(Args { file, db }: Args, home: &Home, output: &Output) -> Result<()> {
    let (database, name) = daemon::database::given_or_default(db, home)?;
    let (database, name, file) = (&database, &name, file.as_path());
    let failed = |cause| Error::file("write", file, cause);
    if file.symlink_metadata().is_ok() {
        return Err(Error::new(Code::FileError, format!("{} exists already", file.display()))
            .hint("Give a new name, or remove it first."));
    }
    if matches!(database, Database::Sqlite(path) if !path.exists()) {
        return Err(Error::new(Code::FileError, format!("there is no database at {name}"))
            .hint("Run this on the hub's machine, or give --db."));
    }
    let whole = std::path::absolute(file).map_err(failed)?;
    let folder = whole.parent().unwrap_or(&whole);
    // The partial file has a visible name, because it stays behind if this process is killed.
    let partial = tempfile::Builder::new()
        .prefix("crewline-")
        .suffix(".partial")
        .tempfile_in(folder)
        .map_err(failed)?;
    let contents = crewline_hub::export(database, partial.path()).await?;
    partial.as_file().sync_all().map_err(failed)?;
    partial.persist_noclobber(file).map_err(|it| failed(it.error))?;
    std::fs::File::open(folder).and_then(|it| it.sync_all()).map_err(failed)?;
    report(contents, name, &file.display().to_string(), output)
}

pub fn report(contents: Contents, from: &str, to: &str, output: &Output) -> Result<()> {
    let mut json = to_json(contents);
    (json["from"], json["to"]) = (from.into(), to.into());
    let Contents { owners, teams, agents, messages, tasks } = contents;
    let counts = [
        (owners, "owner"),
        (teams, "team"),
        (agents, "agent"),
        (messages, "message"),
        (tasks, "task"),
    ];
    let counts = counts.map(|(number, what)| count(number as usize, what)).join(", ");
    output.show(json, || output.print(inert(&format!("Copied {from} to {to}: {counts}."))))
}
