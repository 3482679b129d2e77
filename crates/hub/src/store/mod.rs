//! The store, which holds all SQL.
//!
//! A transaction is a synchronous closure over a [`Tx`], so none can wait on the network while it
//! holds the writer. Queries stay within what SQLite and PostgreSQL share; all that is particular
//! to SQLite is in [`sqlite`] and the migrations. The other modules add a table's queries to `Tx`.

mod agents;
mod alerts;
mod bindings;
mod deliveries;
mod grams;
mod keys;
mod messages;
mod seats;
mod sqlite;
mod teams;
mod tokens;
mod tx;
mod value;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use crewline_protocol::{Error, Result};
use rusqlite::Connection;
use tokio::sync::Semaphore;

pub use self::agents::{Agent, AgentKind};
pub use self::alerts::StoredAlert;
pub use self::bindings::BindingKey;
pub use self::deliveries::{Delivery, Ending, Filter, Purpose, Stage};
pub use self::grams::Gram;
pub use self::messages::{Direction, LogQuery, NewMessage, StoredMessage};
pub use self::seats::Seat;
pub use self::sqlite::SCHEMA_VERSION;
pub use self::teams::{Member, Naming, Team};
pub use self::tx::Tx;
use self::writer::Writer;
use crate::clock::{Clock, Ids};
use crate::hints::Hints;
use crate::lock;

const READERS: usize = 4;

pub struct Store {
    writer: Writer,
    readers: Arc<Readers>,
    reader_turns: Arc<Semaphore>,
    unawaited: Arc<AtomicUsize>,
}

/// What every transaction has beside its connection.
struct Shared {
    clock: Clock,
    ids: Ids,
    hints: Arc<Hints>,
}

impl Store {
    /// Opens the database, making or migrating it as needed.
    pub fn open(path: &Path, clock: Clock, hints: Arc<Hints>) -> Result<Self> {
        let shared = Arc::new(Shared { clock, ids: Ids::default(), hints });
        let writer = Writer::start(sqlite::open_writer(path)?, shared.clone())?;
        let readers = Readers { path: path.to_owned(), idle: Mutex::default(), shared };
        Ok(Self {
            writer,
            readers: Arc::new(readers),
            reader_turns: Arc::new(Semaphore::new(READERS)),
            unawaited: Arc::default(),
        })
    }

    /// Runs `job` in a transaction, and resolves once that is on disk. An error undoes the job.
    ///
    /// The job is queued at once and runs even if the future is dropped.
    pub fn write<T, F>(&self, job: F) -> impl Future<Output = Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Tx) -> Result<T> + Send + 'static,
    {
        self.writer.submit(job)
    }

    /// Queues a write that nobody waits for.
    pub fn write_behind(&self, job: impl FnOnce(&Tx) -> Result<()> + Send + 'static) {
        let (written, unawaited) = (self.write(job), self.unawaited.clone());
        unawaited.fetch_add(1, Ordering::SeqCst);
        tokio::spawn(async move {
            if let Err(error) = written.await {
                tracing::warn!(%error, "a receipt was not recorded, so its mail will come again");
            }
            unawaited.fetch_sub(1, Ordering::SeqCst);
        });
    }

    /// Resolves once every earlier [`Self::write_behind`] can be read.
    pub async fn caught_up(&self) {
        if self.unawaited.load(Ordering::SeqCst) > 0 {
            // Writes run in order, and a failure has been reported by its own job.
            let _ = self.write(|_| Ok(())).await;
        }
    }

    /// Runs `job` on one snapshot of the database.
    pub async fn read<T, F>(&self, job: F) -> Result<T>
    where
        T: Send + 'static,
        F: FnOnce(&Tx) -> Result<T> + Send + 'static,
    {
        let turn = self.reader_turns.clone().acquire_owned().await.map_err(Error::internal)?;
        let readers = self.readers.clone();
        let read = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            readers.run(job)
        });
        read.await.map_err(Error::internal)?
    }

    /// Writes `bytes` and removes them again, to learn whether the disk takes writes.
    pub async fn probe(&self, bytes: usize) -> Result<()> {
        let padding = vec![1_u8; bytes];
        self.write(move |tx| tx.insert_probe(&padding)).await?;
        self.write(|tx| tx.delete_probes()).await
    }

    /// Whether the storage has refused a write since this was last asked.
    pub fn take_fault(&self) -> bool {
        self.writer.take_fault()
    }
}

struct Readers {
    path: PathBuf,
    idle: Mutex<Vec<Connection>>,
    shared: Arc<Shared>,
}

impl Readers {
    fn run<T>(&self, job: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        let idle = lock(&self.idle).pop();
        let connection = idle.map_or_else(|| sqlite::open_reader(&self.path), Ok)?;
        sqlite::control(&connection, "BEGIN")?;
        let result = job(&Tx::new(&connection, &self.shared));
        // A connection that cannot end its snapshot is not fit to be used again.
        if sqlite::control(&connection, "ROLLBACK").is_ok() {
            lock(&self.idle).push(connection);
        }
        result
    }
}
