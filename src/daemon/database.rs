//! What `--db` names, and keeping a SQLite file to one daemon.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use crewline_hub::{Database, PostgresAddress};
use crewline_protocol::{Code, Error, Result};
use crewline_station::home::{Home, Pairing};

use super::{LastRun, open_lock, try_lock};

/// A daemon that has just been killed can hold its lock for a moment longer.
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);
const LOCK_POLL: Duration = Duration::from_millis(10);

/// The database, and the way to name it again from any folder, which holds no password.
pub fn named(text: &str) -> Result<(Database, String)> {
    // A slip in a URL, or libpq's other form, must not become the name of a file, password and all.
    let marks = ["://", "postgres:", "postgresql:", "host=", "dbname=", "password="];
    let signs_in = |part: &str| part.split_once(':').is_some_and(|(_, rest)| rest.contains('@'));
    if marks.iter().any(|mark| text.contains(mark)) || text.split('/').any(signs_in) {
        let address = PostgresAddress::parse(text, std::env::var("PGPASSWORD").ok().as_deref())?;
        let shown = address.to_string();
        return Ok((Database::Postgres(address.into()), shown));
    }
    let path =
        std::path::absolute(text).map_err(|cause| Error::file("find", Path::new(text), cause))?;
    Ok((Database::Sqlite(path.clone()), path.display().to_string()))
}

/// The one that is `given`, or else the home's own.
pub fn chosen(given: Option<String>, home: &Home) -> Result<(Database, String)> {
    if let Some(text) = given {
        return named(&text);
    }
    let LastRun { db, hub, .. } = LastRun::load(home)?;
    // Its `data.db` is then only what it held before.
    if let Some(hub) = Pairing::load(home)?.map(|pairing| pairing.hub).or(hub) {
        return Err(Error::new(Code::InvalidInput, format!("this home uses the hub at {hub}"))
            .hint("Run this on that hub's machine, or give --db to `export` or `import`."));
    }
    match db {
        Some(text) => named(&text),
        None => Ok((Database::Sqlite(home.database()), home.database().display().to_string())),
    }
}

/// Refuses a SQLite file that another home's daemon serves, since neither would hear of the other's
/// writes. The lock is on a file beside it, where it cannot disturb SQLite's own.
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
