//! SQLite: one thread that writes, and a few connections that read.

mod file;
mod identity;
mod search;
mod session;
mod transfer;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use crewline_protocol::{Error, Result};
use rusqlite::Connection;
use tokio::sync::Semaphore;

use self::identity::OpenFiles;
pub use self::transfer::{Table, Transfer};
use self::writer::Writer;
use super::job::{AnyJob, AnyOutput};
use super::{Shared, Tx};
use crate::lock;

const READERS: usize = 4;
/// The limit for a read on the calling thread, in steps of SQLite's virtual machine. This is about
/// a millisecond.
const MAX_INLINE_STEPS: i32 = 20_000;
const STEPS_PER_CHECK: i32 = 1000;

pub struct Sqlite {
    writer: Writer,
    readers: Arc<Readers>,
    reader_permits: Arc<Semaphore>,
}

impl Sqlite {
    pub(super) fn open(path: &Path, shared: Arc<Shared>) -> Result<Self> {
        let connection = file::open_writer(path)?;
        let files = Arc::new(OpenFiles::of(path)?);
        let writer = Writer::start(connection, files.clone(), shared.clone())?;
        let (path, idle) = (path.to_owned(), Mutex::default());
        let readers = Arc::new(Readers { path, files, idle, shared });
        Ok(Self { writer, readers, reader_permits: Arc::new(Semaphore::new(READERS)) })
    }

    pub fn write(&self, job: AnyJob) -> impl Future<Output = Result<AnyOutput>> + use<> {
        self.writer.submit(job)
    }

    /// Finishes the queued writes, refuses later ones, and leaves everything in the main file.
    pub async fn close(&self) {
        self.writer.close().await;
    }

    /// Runs a read on the calling thread. Returns `None` if the read takes too long and was
    /// aborted.
    pub fn read_inline(&self, job: &AnyJob) -> Option<Result<AnyOutput>> {
        if let Err(error) = self.readers.files.check() {
            return Some(Err(error));
        }
        let steps = Arc::new(AtomicI32::new(0));
        let counted = steps.clone();
        let is_too_long = move || counted.fetch_add(STEPS_PER_CHECK, Relaxed) >= MAX_INLINE_STEPS;
        let read = |connection: &mut Connection| {
            connection
                .progress_handler(STEPS_PER_CHECK, Some(is_too_long))
                .map_err(file::to_error)?;
            let output = job.run(&Tx::new(&*connection, &self.readers.shared));
            connection.progress_handler(0, None::<fn() -> bool>).map_err(file::to_error)?;
            output
        };
        let output = self.readers.with(read);
        (steps.load(Relaxed) <= MAX_INLINE_STEPS).then_some(output)
    }

    pub async fn read(&self, job: AnyJob) -> Result<AnyOutput> {
        let permit = self.reader_permits.clone().acquire_owned().await.map_err(Error::internal)?;
        let readers = self.readers.clone();
        let read = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            readers.files.check()?;
            readers.with(|connection| job.run(&Tx::new(&*connection, &readers.shared)))
        });
        read.await.map_err(Error::internal)?
    }
}

struct Readers {
    path: PathBuf,
    files: Arc<OpenFiles>,
    idle: Mutex<Vec<Connection>>,
    shared: Arc<Shared>,
}

impl Readers {
    fn with(&self, read: impl FnOnce(&mut Connection) -> Result<AnyOutput>) -> Result<AnyOutput> {
        let idle = lock(&self.idle).pop();
        let mut connection = idle.map_or_else(|| file::open_reader(&self.path), Ok)?;
        file::control(&connection, "BEGIN")?;
        let result = read(&mut connection);
        // Ignore an error, since SQLite may already have ended the transaction.
        let _ = file::control(&connection, "ROLLBACK");
        // Discard a connection that could not end its snapshot.
        if connection.is_autocommit() {
            lock(&self.idle).push(connection);
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Clock;
    use crate::store::job::typed;

    #[test]
    fn open_mail_query_covers_open_stages_and_uses_partial_index() {
        use crate::store::Stage;
        use crate::store::deliveries::OPEN_MAIL;
        assert!(Stage::ALL.iter().all(|stage| OPEN_MAIL.contains(&format!("'{stage}'"))));
        let sql = format!("EXPLAIN QUERY PLAN SELECT * FROM deliveries WHERE {OPEN_MAIL}");
        let plan: String = file::in_memory().unwrap().query_row(&sql, [1], |it| it.get(3)).unwrap();
        assert!(plan.contains("deliveries_open"), "{plan}");
    }

    #[test]
    fn only_short_reads_run_on_calling_thread() {
        let folder = tempfile::tempdir().unwrap();
        let shared = Arc::new(Shared::new(Clock::default(), Arc::default()));
        let sqlite = Sqlite::open(&folder.path().join("data.db"), shared).unwrap();
        let count = |rows: i64| {
            let sql =
                "WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < ?1)
                       SELECT count(*) FROM up";
            sqlite.read_inline(&AnyJob::of(move |tx: &Tx| tx.one::<i64>(sql, &[&rows]))).map(typed)
        };
        assert_eq!([100, 100_000, 100].map(count), [Some(Ok(100_i64)), None, Some(Ok(100))]);
    }

    #[tokio::test]
    async fn short_read_ignores_uncommitted_write_without_blocking() {
        let folder = tempfile::tempdir().unwrap();
        let shared = Arc::new(Shared::new(Clock::default(), Arc::default()));
        let sqlite = Sqlite::open(&folder.path().join("data.db"), shared).unwrap();
        let tables = AnyJob::of(|tx: &Tx| {
            tx.one::<i64>("SELECT count(*) FROM sqlite_schema WHERE name = 'added'", &[])
        });
        let midway = Arc::new(std::sync::Barrier::new(2));
        let met = midway.clone();
        let written = sqlite.write(AnyJob::of(move |tx: &Tx| {
            let added = tx.execute("CREATE TABLE added (number INTEGER)", &[]);
            met.wait();
            met.wait();
            added
        }));
        midway.wait();
        let during = sqlite.read_inline(&tables).map(typed);
        midway.wait();
        written.await.unwrap();
        assert_eq!(
            [during, sqlite.read_inline(&tables).map(typed)],
            [Some(Ok(0_i64)), Some(Ok(1))]
        );
    }
}
