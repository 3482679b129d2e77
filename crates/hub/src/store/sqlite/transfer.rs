//! The SQLite file that a whole hub is exported to or imported from.

use std::path::Path;

use crewline_protocol::{Code, Error, Result};
use rusqlite::{Connection, ErrorCode};
use tempfile::TempDir;

use super::file::{self, control, to_error};
use crate::store::SCHEMA_VERSION;
use crate::store::session::Session;

pub struct Transfer {
    connection: Connection,
    /// The folder for a migrated copy, if the file had an older format.
    _scratch: Option<TempDir>,
}

pub struct Table {
    pub name: String,
    pub key: Vec<String>,
    /// The columns that are not in the key and are not forward references to rows copied later.
    pub plain: Vec<String>,
    pub forward: Vec<String>,
    /// The BLOB columns, which can be large.
    pub blobs: Vec<String>,
}

impl Transfer {
    /// Copies a database. Readers never block the writer, so the hub keeps running during the copy.
    pub fn snapshot(from: &Path, to: &Path) -> Result<()> {
        let name = to.to_str().ok_or_else(|| Error::file("write", to, "its name is not UTF-8"))?;
        Self::open(from)?.connection.execute("VACUUM INTO ?1", [name]).map(drop).map_err(to_error)
    }

    /// Opens an existing file read-only.
    pub fn open(path: &Path) -> Result<Self> {
        let connection = file::open_reader(path)?;
        if file::check_format(&connection, path)? == 0 {
            return Err(Error::new(Code::NotADatabase, format!("{} is empty", path.display())));
        }
        Ok(Self { connection, _scratch: None })
    }

    /// Opens a snapshot of the file after an integrity check. An older format is migrated in a
    /// temporary copy.
    pub fn open_checked(path: &Path) -> Result<Self> {
        let damaged = |why: String| {
            Error::new(Code::NotADatabase, format!("{} is damaged: {why}", path.display()))
                .hint("Copy or export it again.")
        };
        let mut transfer = Self::open(path).map_err(|error| {
            if error.code == Code::StorageFailed { damaged(error.message) } else { error }
        })?;
        let verdict = transfer
            .connection
            .query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0));
        let verdict = verdict.unwrap_or_else(|cause| cause.to_string());
        if verdict != "ok" {
            return Err(damaged(verdict));
        }
        if file::check_format(&transfer.connection, path)? < SCHEMA_VERSION {
            let scratch = TempDir::new()
                .map_err(|cause| Error::file("create a folder in", &std::env::temp_dir(), cause))?;
            let copy = scratch.path().join("data.db");
            Self::snapshot(path, &copy)?;
            transfer = Self { connection: file::open_writer(&copy)?, _scratch: Some(scratch) };
        }
        control(&transfer.connection, "BEGIN").map(|()| transfer)
    }

    /// Whether another connection has the database open. In WAL mode, every open connection holds a
    /// shared lock.
    pub fn is_open_elsewhere(path: &Path) -> Result<bool> {
        if !path.exists() || file::check_format(&file::open_reader(path)?, path)? == 0 {
            return Ok(false);
        }
        let alone = "PRAGMA busy_timeout = 0; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE";
        match Connection::open(path).and_then(|connection| connection.execute_batch(alone)) {
            Err(cause) if cause.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => Ok(true),
            locked => locked.map(|()| false).map_err(to_error),
        }
    }

    /// Creates an export file. Nothing written to it is committed until [`Self::finish`].
    pub fn create(path: &Path) -> Result<Self> {
        let connection = file::open_writer(path)?;
        // Leave WAL mode, so that the export is a single file.
        connection.execute_batch("PRAGMA journal_mode = DELETE; BEGIN").map_err(to_error)?;
        Ok(Self { connection, _scratch: None })
    }

    pub fn finish(self) -> Result<()> {
        control(&self.connection, "COMMIT")
    }

    pub fn session(&self) -> &dyn Session {
        &self.connection
    }

    /// Every table except the search index, in creation order. The names come from this build's
    /// schema, never from the file.
    pub fn tables() -> Result<Vec<Table>> {
        let schema = file::in_memory()?;
        let names = |sql: &str, params: &[&str]| {
            let mut query = schema.prepare(sql)?;
            let rows = query.query_map(rusqlite::params_from_iter(params), |row| row.get(0))?;
            rows.collect::<rusqlite::Result<Vec<String>>>()
        };
        let table = |name: String| {
            let forward = names(
                "SELECT \"from\" FROM pragma_foreign_key_list(?1) AS keys JOIN sqlite_schema ON name = keys.\"table\"
                 WHERE sqlite_schema.rowid >= (SELECT rowid FROM sqlite_schema WHERE name = ?1)", &[&name])?;
            let key =
                names("SELECT name FROM pragma_table_info(?1) WHERE pk > 0 ORDER BY pk", &[&name])?;
            let mut plain = names("SELECT name FROM pragma_table_info(?1) WHERE pk = 0", &[&name])?;
            plain.retain(|column| !forward.contains(column));
            let blobs =
                names("SELECT name FROM pragma_table_info(?1) WHERE type = 'BLOB'", &[&name])?;
            Ok(Table { name, key, plain, forward, blobs })
        };
        let all = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'message_grams%' ORDER BY rowid";
        names(all, &[]).and_then(|all| all.into_iter().map(table).collect()).map_err(to_error)
    }
}
