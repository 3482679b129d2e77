//! The database file: opening, durability settings and migrations. `user_version` holds the schema
//! version.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use crewline_protocol::{Code, Error, Result};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use crate::store::SCHEMA_VERSION;

/// Applied in order. A released migration is never edited: add the next one.
const MIGRATIONS: [&str; SCHEMA_VERSION as usize] = [
    include_str!("migrations/0001_mail.sql"),
    include_str!("migrations/0002_panes.sql"),
    include_str!("migrations/0003_work.sql"),
    include_str!("migrations/0004_headless.sql"),
    include_str!("migrations/0005_sharing.sql"),
    include_str!("migrations/0006_sections.sql"),
    include_str!("migrations/0007_blockers_and_retention.sql"),
    include_str!("migrations/0008_approvals.sql"),
    include_str!("migrations/0009_landings.sql"),
    include_str!("migrations/0010_activity.sql"),
];

/// "Crew" in ASCII, stored in the header field that identifies the file's application.
const APPLICATION_ID: i64 = 0x4372_6577;

pub fn open_writer(path: &Path) -> Result<Connection> {
    // Create the file here so that it is private. SQLite gives the journal the same mode. An
    // existing file is not opened, because closing it would drop this process's locks on it.
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
        Err(cause) if cause.kind() != std::io::ErrorKind::AlreadyExists => {
            return Err(Error::file("create", path, cause));
        }
        _ => {}
    }
    // Check the format read-only first, since even opening a file for writing can modify it.
    check_format(&open_reader(path)?, path)?;

    let mut connection = open(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    // `fullfsync` is for macOS, where a plain fsync leaves the data in the drive's cache. A
    // checkpoint delays the write that triggers it, so automatic ones run only every 32 MB of log.
    let pragmas = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
                   PRAGMA foreign_keys = ON; PRAGMA wal_autocheckpoint = 8000; PRAGMA cache_size = -8000;
                   PRAGMA journal_size_limit = 50331648;
                   PRAGMA temp_store = MEMORY";
    connection.execute_batch(pragmas).map_err(to_error)?;
    migrate(&mut connection, path)?;
    Ok(connection)
}

/// Copies as much of the log into the main file as is possible without waiting for readers.
/// Returns whether that was all of it.
pub fn checkpoint(connection: &Connection) -> Result<bool> {
    let is_complete = |row: &rusqlite::Row| {
        Ok(row.get::<_, i64>(0)? == 0 && row.get::<_, i64>(1)? == row.get::<_, i64>(2)?)
    };
    connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], is_complete).map_err(to_error)
}

/// Copies all of the log into the main file, and empties it.
pub fn empty_log(connection: &Connection) -> Result<()> {
    // Use a short timeout: a backup may keep reading for longer than a stopping daemon can wait.
    connection.busy_timeout(Duration::from_secs(1)).map_err(to_error)?;
    match connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0)) {
        Ok(true) => Err(Error::new(Code::StorageFailed, "another program is using the database")),
        is_busy => is_busy.map(drop).map_err(to_error),
    }
}

/// An empty database of this build's format.
pub fn in_memory() -> Result<Connection> {
    let connection = Connection::open_in_memory().map_err(to_error)?;
    connection.execute_batch(&MIGRATIONS.concat()).map(|()| connection).map_err(to_error)
}

pub fn open_reader(path: &Path) -> Result<Connection> {
    open(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
}

fn open(path: &Path, mode: OpenFlags) -> Result<Connection> {
    let connection = Connection::open_with_flags(path, mode | OpenFlags::SQLITE_OPEN_NO_MUTEX)
        .map_err(|cause| Error::file("open", path, cause))?;
    connection.busy_timeout(Duration::from_secs(5)).map_err(to_error)?;
    connection.set_prepared_statement_cache_capacity(256);
    // Without the query planner stability guarantee, a query with a bound `LIMIT`, or one that
    // might use a partial index, is prepared again on every run. With it, a query must spell out a
    // partial index's condition to use that index.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true).map_err(to_error)?;
    Ok(connection)
}

/// Returns the file's schema version, or fails if this build cannot use the file.
pub fn check_format(connection: &Connection, path: &Path) -> Result<i64> {
    let foreign =
        || Error::new(Code::NotADatabase, format!("{} is not a Crewline database", path.display()));
    let number = |sql| {
        connection.query_row(sql, [], |row| row.get::<_, i64>(0)).map_err(|cause| {
            match cause.sqlite_error_code() {
                Some(ErrorCode::NotADatabase) => foreign(),
                _ => to_error(cause),
            }
        })
    };
    let is_empty = number("SELECT count(*) FROM sqlite_schema")? == 0;
    let (application, version) = (number("PRAGMA application_id")?, number("PRAGMA user_version")?);
    // SQLite treats a one-byte file as empty.
    let is_one_byte = path.metadata().is_ok_and(|file| file.len() == 1);
    let is_unused = is_empty && application == 0 && version == 0 && !is_one_byte;
    if !is_unused && application != APPLICATION_ID {
        return Err(foreign());
    }
    crate::store::check_version(path.display(), version)?;
    Ok(version)
}

fn migrate(connection: &mut Connection, path: &Path) -> Result<()> {
    let tx =
        connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(to_error)?;
    // Read again under the lock: another process may have migrated meanwhile.
    let version = check_format(&tx, path)?;
    if version < SCHEMA_VERSION {
        for migration in MIGRATIONS.iter().skip(usize::try_from(version).unwrap_or_default()) {
            tx.execute_batch(migration).map_err(to_error)?;
        }
        tx.pragma_update(None, "application_id", APPLICATION_ID).map_err(to_error)?;
        tx.pragma_update(None, "user_version", SCHEMA_VERSION).map_err(to_error)?;
    }
    tx.commit().map_err(to_error)
}

/// Runs `BEGIN`, `COMMIT` and the like without parsing them each time.
pub fn control(connection: &Connection, sql: &str) -> Result<()> {
    connection.prepare_cached(sql).and_then(|mut it| it.execute([])).map(drop).map_err(to_error)
}

/// Converts a SQLite error, separating storage failures, which a user can fix, from bugs in our
/// SQL.
pub fn to_error(cause: rusqlite::Error) -> Error {
    use ErrorCode::*;
    match cause.sqlite_error_code() {
        Some(
            DiskFull | SystemIoFailure | ReadOnly | CannotOpen | DatabaseBusy | DatabaseLocked
            | DatabaseCorrupt | PermissionDenied | OutOfMemory,
        ) => Error::new(Code::StorageFailed, format!("the database failed: {cause}")),
        _ => Error::internal(format!("a query failed: {cause}")),
    }
}
