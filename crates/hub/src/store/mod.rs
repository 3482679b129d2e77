//! The store, which holds all SQL.
//!
//! A transaction is a synchronous closure over a [`Tx`], so a rule cannot wait on anything else
//! while it holds locks. Each query is written once, in SQL that both SQLite and PostgreSQL accept.
//! Code that is specific to one database is in [`sqlite`] or [`postgres`], behind
//! [`session::Session`]. Each of the other modules adds a table's queries to `Tx`.

mod agents;
mod alerts;
mod approvals;
mod audit;
mod background;
pub mod chain;
mod channels;
pub mod clock;
mod conversations;
mod deliveries;
mod devices;
pub mod hints;
mod idempotency;
mod job;
mod landings;
mod locks;
mod mcp_callers;
mod messages;
mod overview;
mod owners;
mod panes;
mod pokes;
mod postgres;
mod prefixes;
mod retention;
mod row_cache;
mod runners;
mod seats;
mod sections;
mod session;
mod sqlite;
mod tasks;
mod teams;
mod timers;
mod tokens;
mod transfer;
mod trigrams;
mod tx;
mod usage;
mod value;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crewline_protocol::{Code, Error, Result};
use futures_util::future::{BoxFuture, Either};

pub use self::agents::{Agent, AgentKind};
pub use self::alerts::StoredAlert;
pub use self::approvals::StoredApproval;
pub use self::audit::StoredAuditEntry;
use self::background::BackgroundWrites;
pub use self::channels::{Channel, Event, Worker};
use self::clock::{Clock, Ids, Millis};
pub use self::deliveries::{Delivery, Ending, Filter, Foreign, Purpose, Stage};
pub use self::devices::{Device, Pairing};
use self::hints::Hints;
pub use self::job::Job;
use self::job::{AnyJob, AnyOutput, typed};
pub use self::landings::{LandingApproval, LandingDetails, StoredLanding};
pub use self::mcp_callers::McpCallerKey;
pub use self::messages::{Direction, LogQuery, NewMessage, StoredMessage};
pub use self::owners::Owner;
pub use self::panes::Pane;
use self::postgres::Postgres;
pub use self::postgres::PostgresAddress;
pub use self::prefixes::IdTable;
pub use self::runners::{Runner, RunnerKind};
pub use self::seats::Seat;
use self::sqlite::Sqlite;
pub use self::tasks::{Note, StoredTask};
pub use self::teams::{Member, Naming, Team};
pub use self::tokens::Bearer;
pub use self::transfer::{Contents, export, import};
pub use self::trigrams::Gram;
pub use self::tx::Tx;
pub use self::usage::{StoredBudget, Sums, UsageEvent, UsageQuery};

/// The schema version that this build writes. Each database has one migration for each version.
pub const SCHEMA_VERSION: i64 = 10;

/// Where a hub keeps its state.
#[derive(Clone)]
pub enum Database {
    Sqlite(PathBuf),
    Postgres(Box<PostgresAddress>),
}

pub struct Store {
    engine: Engine,
    shared: Arc<Shared>,
    background: BackgroundWrites,
}

enum Engine {
    Sqlite(Sqlite),
    Postgres(Postgres),
}

/// The state that all transactions share.
struct Shared {
    clock: Clock,
    ids: Ids,
    hints: Arc<Hints>,
    /// Set if the storage has failed since the last `/health` check.
    fault: AtomicBool,
}

impl Shared {
    fn new(clock: Clock, hints: Arc<Hints>) -> Self {
        Self { clock, ids: Ids::default(), hints, fault: false.into() }
    }
}

impl Store {
    /// Opens the database, creating or migrating it as needed.
    pub async fn open(database: &Database, clock: Clock, hints: Arc<Hints>) -> Result<Self> {
        let shared = Arc::new(Shared::new(clock, hints));
        let engine = match database {
            Database::Sqlite(path) => Engine::Sqlite(Sqlite::open(path, shared.clone())?),
            Database::Postgres(address) => {
                Engine::Postgres(Postgres::open(address, shared.clone()).await?)
            }
        };
        Ok(Self { engine, shared, background: BackgroundWrites::default() })
    }

    /// Closes a SQLite database so that it can be copied as one file. Later writes fail.
    pub async fn close(&self) {
        if let Engine::Sqlite(sqlite) = &self.engine {
            sqlite.close().await;
        }
    }

    /// Runs `job` in a transaction, and resolves once the commit is on disk. An error rolls it
    /// back.
    ///
    /// The job is queued at once and runs even if the future is dropped.
    pub fn write<T, F>(&self, job: F) -> impl Future<Output = Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Tx) -> Result<T> + Clone + Send + 'static,
    {
        let written = self.write_any(AnyJob::of(job));
        async { typed(written.await) }
    }

    fn write_any(&self, job: AnyJob) -> impl Future<Output = Result<AnyOutput>> + use<> {
        match &self.engine {
            Engine::Sqlite(sqlite) => Either::Left(sqlite.write(job)),
            Engine::Postgres(postgres) => Either::Right(postgres.write(job)),
        }
    }

    /// Queues a write that nobody waits for.
    pub fn write_in_background(&self, job: impl Job<()>) {
        self.background.track(self.write(job));
    }

    /// Resolves once every earlier [`Self::write_in_background`] can be read.
    pub async fn caught_up(&self) {
        self.background.caught_up().await;
    }

    /// Runs `job` on one snapshot of the database.
    pub fn read<T, F>(&self, job: F) -> impl Future<Output = Result<T>>
    where
        T: Send + 'static,
        F: FnOnce(&Tx) -> Result<T> + Clone + Send + 'static,
    {
        let read = self.read_any(AnyJob::of(job));
        async { typed(read.await) }
    }

    fn read_any(&self, job: AnyJob) -> BoxFuture<'_, Result<AnyOutput>> {
        match &self.engine {
            Engine::Sqlite(sqlite) => Box::pin(sqlite.read(job)),
            Engine::Postgres(postgres) => Box::pin(postgres.read(job)),
        }
    }

    /// Like [`Self::read`], for a job that probably reads only a few rows.
    ///
    /// SQLite runs such a job on the calling thread, which is faster than waking another. If the
    /// job turns out to be long, it is restarted on a blocking thread.
    pub async fn glance<T: Send + 'static>(&self, job: impl Job<T>) -> Result<T> {
        let Engine::Sqlite(sqlite) = &self.engine else { return self.read(job).await };
        // Yield occasionally, so that a loop of these reads cannot starve other tasks.
        tokio::task::coop::consume_budget().await;
        let job = AnyJob::of(job);
        typed(match sqlite.read_inline(&job) {
            Some(output) => output,
            None => self.read_any(job).await,
        })
    }

    pub fn now(&self) -> Millis {
        self.shared.clock.now()
    }

    /// Whether other hubs may be serving the same database.
    pub fn has_replicas(&self) -> bool {
        matches!(self.engine, Engine::Postgres(_))
    }

    /// Whether this hub is the one that does the database's upkeep.
    pub fn is_leader(&self) -> bool {
        match &self.engine {
            Engine::Sqlite(_) => true,
            Engine::Postgres(postgres) => postgres.is_leader(),
        }
    }

    /// Writes `bytes` and removes them again, to learn whether the disk takes writes.
    pub async fn probe(&self, bytes: usize) -> Result<()> {
        // The padding is random, since PostgreSQL would compress anything else to almost nothing.
        let mut padding = vec![0; bytes];
        fastrand::fill(&mut padding);
        self.write(move |tx| tx.insert_probe(&padding)).await?;
        self.write(|tx| tx.delete_probes()).await
    }

    /// Returns whether the storage has failed since the last call, and clears the flag.
    pub fn take_failure_flag(&self) -> bool {
        self.shared.fault.swap(false, Ordering::SeqCst)
    }
}

fn check_version(place: impl std::fmt::Display, version: i64) -> Result<()> {
    if version > SCHEMA_VERSION {
        let cause = format!(
            "{place} has format {version}, and this Crewline reads up to format {SCHEMA_VERSION}"
        );
        return Err(Error::new(Code::SchemaTooNew, cause));
    }
    Ok(())
}
