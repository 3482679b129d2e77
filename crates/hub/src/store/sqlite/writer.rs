//! The one thread that writes, and its grouped commits.
//!
//! It runs whatever is queued, commits once, and only then hints and replies. So a reply means "on
//! disk", and many senders share the cost of one sync. Once writes pause, it copies the log into the
//! main file, since that is the file that people copy.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use crewline_protocol::{Code, Error, Result};
use rusqlite::Connection;
use rusqlite::config::DbConfig;
use tokio::sync::oneshot;

use super::file::{self, control};
use super::identity::OpenFiles;
use crate::lock;
use crate::store::hints::Topic;
use crate::store::job::{AnyJob, AnyOutput};
use crate::store::{Shared, Tx};

/// Bounds how long the first job of a group waits for the last.
const MAX_JOBS: usize = 256;
/// How long writes must pause before a checkpoint.
const CHECKPOINT_DELAY: Duration = Duration::from_secs(2);

pub struct Writer {
    connection: Arc<Lendable>,
    /// `None` once it is closed.
    running: Mutex<Option<(mpsc::Sender<Queued>, JoinHandle<()>)>>,
}

struct Lendable {
    connection: Mutex<Connection>,
    /// A mutex is not fair: without this, a burst of reads could keep a commit from beginning.
    is_wanted: AtomicBool,
}

impl Lendable {
    fn new(connection: Connection) -> Self {
        Self { connection: Mutex::new(connection), is_wanted: AtomicBool::new(false) }
    }

    fn take_back(&self) -> MutexGuard<'_, Connection> {
        self.is_wanted.store(true, Ordering::Relaxed);
        let connection = lock(&self.connection);
        self.is_wanted.store(false, Ordering::Relaxed);
        connection
    }
}

struct Queued {
    job: AnyJob,
    reply: oneshot::Sender<Result<AnyOutput>>,
}

impl Writer {
    pub(super) fn start(
        connection: Connection,
        files: Arc<OpenFiles>,
        shared: Arc<Shared>,
    ) -> Result<Self> {
        let (queue, waiting) = mpsc::channel();
        let connection = Arc::new(Lendable::new(connection));
        let own = connection.clone();
        let thread = std::thread::Builder::new().name("writer".into()).spawn(move || {
            while let Some(first) = next_job(&waiting, &own, &files) {
                Group { shared: &shared, files: &files, jobs: vec![first] }.settle(&own, &waiting);
            }
            finish(&own.take_back(), &files);
        });
        let running = Mutex::new(Some((queue, thread.map_err(Error::internal)?)));
        Ok(Self { connection, running })
    }

    pub async fn close(&self) {
        if let Some(thread) = self.close_queue() {
            let _ = tokio::task::spawn_blocking(|| thread.join()).await;
        }
    }

    /// The thread ends once it has run what is queued.
    fn close_queue(&self) -> Option<JoinHandle<()>> {
        lock(&self.running).take().map(|(_queue, thread)| thread)
    }

    /// Its connection, if it is between commits. The next commit waits for it to be given back.
    pub fn lend(&self) -> Option<MutexGuard<'_, Connection>> {
        let Lendable { connection, is_wanted } = &*self.connection;
        if is_wanted.load(Ordering::Relaxed) { None } else { connection.try_lock().ok() }
    }

    pub fn submit(&self, job: AnyJob) -> impl Future<Output = Result<AnyOutput>> + use<> {
        let (reply, replied) = oneshot::channel();
        if let Some((queue, _)) = &*lock(&self.running) {
            // If the thread has gone, the job is dropped and `replied` says so.
            let _ = queue.send(Queued { job, reply });
        }
        let closed = |_| Error::new(Code::DaemonStopped, "the daemon has closed its database");
        async move { replied.await.map_err(closed)? }
    }
}

/// Waits for a job, and makes a checkpoint if none comes soon. `None` once the queue is closed.
fn next_job(
    waiting: &mpsc::Receiver<Queued>,
    connection: &Lendable,
    files: &OpenFiles,
) -> Option<Queued> {
    match waiting.recv_timeout(CHECKPOINT_DELAY) {
        Err(mpsc::RecvTimeoutError::Timeout) => {
            if !files.was_emptied()
                && let Err(error) = file::checkpoint(&connection.take_back())
            {
                tracing::warn!(%error, "a checkpoint failed, and the log still has everything");
            }
            waiting.recv().ok()
        }
        received => received.ok(),
    }
}

/// It also runs for files that were moved or deleted. What only a deleted log held is saved that
/// way, and no log is left to be applied to a database that has taken this one's place.
fn finish(connection: &Connection, files: &OpenFiles) {
    if files.was_emptied() {
        let _ = connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
    } else if let Err(error) = file::empty_log(connection) {
        tracing::warn!(%error, "the latest writes may be only in the database's -wal file");
    }
}

impl Drop for Writer {
    /// Lets queued writes finish and the database close.
    fn drop(&mut self) {
        // A job may hold the last handle to the store, and a thread cannot join itself.
        let other = |thread: &JoinHandle<()>| thread.thread().id() != std::thread::current().id();
        if let Some(thread) = self.close_queue().filter(other) {
            let _ = thread.join();
        }
    }
}

/// The jobs of one commit.
struct Group<'a> {
    shared: &'a Shared,
    files: &'a OpenFiles,
    jobs: Vec<Queued>,
}

#[derive(Default)]
struct Committed {
    /// One for each job.
    results: Vec<Result<AnyOutput>>,
    hinted: Vec<Topic>,
}

impl Group<'_> {
    fn settle(mut self, connection: &Lendable, waiting: &mpsc::Receiver<Queued>) {
        let connection = connection.take_back();
        let committed = self.commit(&connection, waiting, false);
        if committed.is_err() {
            // SQLite may already have rolled back by itself.
            let _ = control(&connection, "ROLLBACK");
        }
        // Before the hints, so that the waits which they wake can borrow it.
        drop(connection);
        let results = match committed {
            Ok(Committed { results, hinted }) => {
                self.shared.hints.send(&hinted);
                results
            }
            Err(error) => {
                self.shared.fault.store(true, Ordering::SeqCst);
                self.jobs.iter().map(|_| Err(error.clone())).collect()
            }
        };
        for (Queued { reply, .. }, result) in self.jobs.into_iter().zip(results) {
            // The caller may have gone. The write stands, and a retry with its key will find it.
            let _ = reply.send(result);
        }
    }

    /// Runs its jobs, and those that come meanwhile.
    ///
    /// A savepoint copies each page that its job changes, and nearly every job that is refused has
    /// changed none. So the group goes without, and starts again with them if one has to be undone.
    fn commit(
        &mut self,
        connection: &Connection,
        waiting: &mpsc::Receiver<Queued>,
        with_savepoints: bool,
    ) -> Result<Committed> {
        let mut done = Committed::default();
        let savepoint = |sql| if with_savepoints { control(connection, sql) } else { Ok(()) };
        self.files.check()?;
        control(connection, "BEGIN IMMEDIATE")?;
        while let Some(Queued { job, .. }) = self.jobs.get(done.results.len()) {
            savepoint("SAVEPOINT job")?;
            let (tx, changes) = (Tx::new(connection, self.shared), connection.total_changes());
            let result = job.run(&tx);
            match &result {
                Ok(_) => done.hinted.extend(tx.into_hinted()),
                // The whole transaction may be gone, and the earlier jobs with it.
                Err(error) if error.code == Code::StorageFailed => return Err(error.clone()),
                Err(_) if with_savepoints => savepoint("ROLLBACK TO job")?,
                Err(_) if connection.total_changes() == changes => {}
                Err(_) => {
                    control(connection, "ROLLBACK")?;
                    return self.commit(connection, waiting, true);
                }
            }
            savepoint("RELEASE job")?;
            done.results.push(result);
            if self.jobs.len() < MAX_JOBS {
                self.jobs.extend(waiting.try_recv());
            }
        }
        control(connection, "COMMIT").map(|()| done)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Clock;
    use crate::store::job::typed;

    #[test]
    fn a_job_that_fails_after_writing_is_undone_alone() {
        let connection = &Lendable::new(Connection::open_in_memory().unwrap());
        connection.take_back().execute_batch("CREATE TABLE kept (number INTEGER)").unwrap();
        let (queue, waiting) = mpsc::channel();
        let replies = [1, 2, 3, 4, 5_i64].map(|number| {
            let job = AnyJob::of(move |tx: &Tx| {
                tx.execute("INSERT INTO kept VALUES (?1)", &[&number])?;
                assert_ne!(number, 4);
                if number == 2 { Err(Error::internal("refused")) } else { Ok(number) }
            });
            let (reply, replied) = oneshot::channel();
            queue.send(Queued { job, reply }).unwrap();
            replied
        });
        let shared = &Shared::new(Clock::default(), Arc::default());
        let files = &OpenFiles::default();
        Group { shared, files, jobs: vec![waiting.recv().unwrap()] }.settle(connection, &waiting);
        let results = replies.map(|it| typed::<i64>(it.blocking_recv().unwrap()).ok());
        assert_eq!(results, [Some(1), None, Some(3), None, Some(5)]);
        assert_eq!(
            Tx::new(&*connection.take_back(), shared).all::<i64>("SELECT * FROM kept", &[]),
            Ok(vec![1, 3, 5])
        );
    }
}
