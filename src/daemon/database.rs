//! Parsing `--db`, and locking a SQLite file so that only one daemon uses it.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use crewline_hub::{Database, PostgresAddress};
use crewline_protocol::{Code, Error, Result};
use crewline_station::home::{Home, Pairing};

use super::{LastRun, open_lock, try_lock};

/// How long to wait for the lock, which a daemon that has just been killed can hold a moment
/// longer.
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);
const LOCK_POLL: Duration = Duration::from_millis(10);

/// Parses a `--db` value. Also returns a name for the database that works from any folder and holds
/// no password.
pub fn parse(text: &str) -> Result<(Database, String)> {
    // Anything that resembles a URL or a libpq connection string is parsed as one, so that a typo
    // cannot turn a password into part of a file name.
    let marks = ["://", "postgres:", "postgresql:", "host=", "dbname=", "password="];
    let has_login = |part: &str| part.split_once(':').is_some_and(|(_, rest)| rest.contains('@'));
    if marks.iter().any(|mark| text.contains(mark)) || text.split('/').any(has_login) {
        let address = PostgresAddress::parse(text, std::env::var("PGPASSWORD").ok().as_deref())?;
        let shown = address.to_string();
        return Ok((Database::Postgres(address.into()), shown));
    }
    let path =
        std::path::absolute(text).map_err(|cause| Error::file("find", Path::new(text), cause))?;
    Ok((Database::Sqlite(path.clone()), path.display().to_string()))
}

/// Returns the `given` database, or else the home's own.
pub fn given_or_default(given: Option<String>, home: &Home) -> Result<(Database, String)> {
    if let Some(text) = given {
        return parse(&text);
    }
    let LastRun { db, hub, .. } = LastRun::load(home)?;
    // If the home uses a remote hub, its `data.db` holds only older, local data.
    if let Some(hub) = Pairing::load(home)?.map(|pairing| pairing.hub).or(hub) {
        return Err(Error::new(Code::InvalidInput, format!("this home uses the hub at {hub}"))
            .hint("Run this on that hub's machine, or give --db to `export` or `import`."));
    }
    match db {
        Some(text) => parse(&text),
        None => Ok((Database::Sqlite(home.database()), home.database().display().to_string())),
    }
}

/// Locks a SQLite file, and fails if another home's daemon serves it, since neither would notice
/// the other's writes. The lock is on a separate file, so that it cannot disturb SQLite's own
/// locks.
pub(super) async fn lock(database: &Path, home: &Home) -> Result<File> {
    let mut path = database.canonicalize().unwrap_or(database.to_owned()).into_os_string();
    path.push("-lock");
    let (path, deadline) = (Path::new(&path), Instant::now() + LOCK_TIMEOUT);
    let mut lock = open_lock(path)?;
    while !try_lock(&lock, path)? {
        if Instant::now() > deadline {
            let holder = std::fs::read_to_string(path).unwrap_or_default();
            let cause =
                format!("another daemon is using {}: {}", database.display(), holder.trim());
            return Err(Error::new(Code::DatabaseInUse, cause).hint(
                "Stop that daemon, or give --db another file. To share its hub, use --hub with its \
                 URL. Only PostgreSQL can serve several daemons.",
            ));
        }
        tokio::time::sleep(LOCK_POLL).await;
    }
    // The text is only for that error, so a full disk need not stop the daemon here.
    let holder = format!("pid {}, with the home {}", std::process::id(), home.path().display());
    let _ = lock.set_len(0).and_then(|()| writeln!(lock, "{holder}"));
    Ok(lock)
}
