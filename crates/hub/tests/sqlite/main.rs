//! The hub on SQLite.

#![allow(clippy::unwrap_used, reason = "helpers here fail the test that calls them")]

mod files;
#[path = "../rules/mod.rs"]
mod rules;

use crewline_hub::Database;
use rules::fixture;
use tempfile::TempDir;

pub struct TestDatabase(TempDir);

impl TestDatabase {
    const REPLICAS: usize = 1;

    fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn database(&self) -> Database {
        Database::Sqlite(self.0.path().join("data.db"))
    }

    fn count(&self, table: &str) -> i64 {
        let database = rusqlite::Connection::open(self.0.path().join("data.db")).unwrap();
        database.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap()
    }

    fn execute(&self, sql: &str) {
        let database = rusqlite::Connection::open(self.0.path().join("data.db")).unwrap();
        database.execute_batch(sql).unwrap();
    }
}
