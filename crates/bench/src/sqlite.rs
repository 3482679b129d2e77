//! Bare SQLite: the least that putting one message on this disk can cost.

use rusqlite::Connection;
use tempfile::TempDir;

use crate::{Result, sandbox, timing};

/// Enough commits to take the write-ahead log past its first checkpoint, at 1,000 pages. Until then
/// each commit grows the file and must also sync its size, which would make the baseline too slow.
const WARMING_COMMITS: usize = 2000;

pub struct Sqlite {
    connection: Connection,
    _folder: TempDir,
}

impl Sqlite {
    pub fn warm() -> Result<Self> {
        let folder = sandbox::new_folder()?;
        let connection = Connection::open(folder.path().join("bare.db"))?;
        let mode: String =
            connection.query_row("PRAGMA journal_mode = WAL", [], |row| row.get(0))?;
        if mode != "wal" {
            return Err("this filesystem cannot hold a write-ahead log".into());
        }
        connection.execute_batch(
            "PRAGMA synchronous = FULL;
             CREATE TABLE messages (id INTEGER PRIMARY KEY, body TEXT NOT NULL)",
        )?;
        let sqlite = Self { connection, _folder: folder };
        (0..WARMING_COMMITS).try_for_each(|number| sqlite.commit(&timing::body(number)))?;
        Ok(sqlite)
    }

    pub fn commit(&self, body: &str) -> Result<()> {
        self.connection.prepare_cached("INSERT INTO messages (body) VALUES (?)")?.insert([body])?;
        Ok(())
    }
}
