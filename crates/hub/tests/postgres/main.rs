//! The hub on PostgreSQL, as two replicas that take calls in turn.

#![allow(clippy::unwrap_used, reason = "helpers here fail the test that calls them")]

mod replicas;
#[path = "../rules/mod.rs"]
mod rules;
mod schema;

use std::sync::LazyLock;

use crewline_hub::{Database, PostgresAddress};
use crewline_rig::Postgres;
use rules::fixture;

static SERVER: LazyLock<Postgres> = LazyLock::new(Postgres::start);

/// A separate database on the shared test server.
pub struct TestDatabase(String);

impl TestDatabase {
    const REPLICAS: usize = 2;

    fn empty() -> Self {
        Self(SERVER.new_database())
    }

    fn database(&self) -> Database {
        Database::Postgres(PostgresAddress::parse(&SERVER.url(&self.0), None).unwrap().into())
    }

    fn count(&self, table: &str) -> i64 {
        self.execute(&format!("SELECT count(*) FROM {table}")).trim().parse().unwrap()
    }

    #[track_caller]
    fn execute(&self, sql: &str) -> String {
        SERVER.sql(&self.0, sql)
    }
}

impl Drop for TestDatabase {
    fn drop(&mut self) {
        SERVER.sql("postgres", &format!("DROP DATABASE {} WITH (FORCE)", self.0));
    }
}
