//! PostgreSQL: a pool of connections, row locks, and hints that reach the other replicas.

mod address;
mod connection;
mod errors;
mod listener;
mod pool;
mod schema;
mod search;
mod tls;
mod transaction;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crewline_protocol::{Code, Error, Result};
use tokio::task::AbortHandle;

pub use self::address::PostgresAddress;
pub use self::listener::is_served;
use self::pool::{Mode, Pool};
use super::job::{AnyJob, AnyOutput, typed};
use super::{Job, Shared};

pub struct Postgres {
    pool: Arc<Pool>,
    is_leader: Arc<AtomicBool>,
    listener: AbortHandle,
}

impl Postgres {
    pub(super) async fn open(address: &PostgresAddress, shared: Arc<Shared>) -> Result<Self> {
        schema::migrate(address).await?;
        let (pool, is_leader) =
            (Arc::new(Pool::new(address.clone(), shared)), Arc::<AtomicBool>::default());
        let listener =
            tokio::spawn(listener::listen(pool.clone(), is_leader.clone())).abort_handle();
        Ok(Self { pool, is_leader, listener })
    }

    pub fn write(&self, job: AnyJob) -> impl Future<Output = Result<AnyOutput>> + use<> {
        let written = tokio::spawn(self.pool.clone().run(Mode::Write, job));
        async { written.await.map_err(Error::internal)? }
    }

    pub async fn read(&self, job: AnyJob) -> Result<AnyOutput> {
        self.pool.clone().run(Mode::Read, job).await
    }

    pub fn is_leader(&self) -> bool {
        self.is_leader.load(Ordering::SeqCst)
    }
}

/// Runs a read on a database that this process does not serve, without migrating it.
pub(super) async fn read_without_migrating<T: Send + 'static>(
    address: &PostgresAddress,
    shared: Arc<Shared>,
    job: impl Job<T>,
) -> Result<T> {
    let pool = Arc::new(Pool::new(address.clone(), shared));
    let address = address.clone();
    let checked = AnyJob::of(move |tx: &crate::store::Tx| {
        let is_ours = tx.exists(
            "SELECT 1 FROM pg_tables WHERE schemaname = 'crewline' AND tablename = 'format'",
            &[],
        )?;
        let version = if is_ours { tx.one("SELECT version FROM format", &[])? } else { 0 };
        crate::store::check_version(&address, version)?;
        if version < crate::store::SCHEMA_VERSION {
            let cause = format!("{address} does not contain a hub in this release's format");
            return Err(Error::new(Code::NotADatabase, cause).hint(
                "Check the URL. If the hub is older, upgrade it first, or use its own binary.",
            ));
        }
        job(tx)
    });
    typed(pool.run(Mode::Read, checked).await)
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.listener.abort();
    }
}
