//! A PostgreSQL server, and a bare commit on it: the least that storing one message there can cost.

use std::path::Path;

use tokio::runtime::Runtime;
use tokio_postgres::{Client, NoTls, Statement};

use crate::{Result, timing};

const WARMING_COMMITS: usize = 2000;

pub struct Postgres {
    client: Client,
    insert: Statement,
    runtime: Runtime,
    database: String,
    server: crewline_rig::Postgres,
}

impl Postgres {
    /// Starts and warms a server with the default settings, which sync every commit.
    pub fn warm(dir: &Path) -> Result<Self> {
        let server = crewline_rig::Postgres::start_in(dir, "");
        let database = server.new_database();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (client, insert) = runtime.block_on(async {
            let (client, wire) = tokio_postgres::connect(&server.url(&database), NoTls).await?;
            tokio::spawn(wire);
            let table = "CREATE TABLE bare (id bigserial PRIMARY KEY, body text NOT NULL)";
            client.batch_execute(table).await?;
            let insert = client.prepare("INSERT INTO bare (body) VALUES ($1)").await?;
            Result::Ok((client, insert))
        })?;
        let postgres = Self { client, insert, runtime, database, server };
        (0..WARMING_COMMITS).try_for_each(|number| postgres.commit(&timing::body(number)))?;
        Ok(postgres)
    }

    /// Commits one row with a prepared statement, in one round trip.
    pub fn commit(&self, body: &str) -> Result<()> {
        self.runtime.block_on(self.client.execute(&self.insert, &[&body]))?;
        Ok(())
    }

    pub fn url(&self) -> String {
        self.server.url(&self.database)
    }

    /// The processes that serve connections now.
    pub fn backends(&self) -> Result<Vec<u32>> {
        let sql = "SELECT pid FROM pg_stat_activity WHERE usename = 'crew' AND backend_type = 'client backend'";
        Ok(self
            .server
            .sql(&self.database, sql)
            .lines()
            .map(str::parse)
            .collect::<std::result::Result<_, _>>()?)
    }

    pub fn version() -> String {
        crewline_rig::Postgres::version()
    }
}
