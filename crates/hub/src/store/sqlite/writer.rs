//! The one thread that writes, and its grouped commits.
//!
//! The thread runs the queued jobs, commits once, and only then sends hints and replies. So a reply
//! means "on disk", and many senders share the cost of one sync. When writes pause, the thread
//! copies the log into the main file, since that is the file that people back up.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, mpsc};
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
    /// The job queue and the thread, or `None` once the writer is closed.
    running: Mutex<Option<(mpsc::Sender<Queued>, JoinHandle<()>)>>,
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
        let thread = std::thread::Builder::new().name("writer".into()).spawn(move || {
            while let Some(first) = next_job(&waiting, &connection, &files) {
                Group { shared: &shared, files: &files, jobs: vec![first] }
                    .run(&connection, &waiting);
            }
            finish(&connection, &files);
        });
        let running = Mutex::new(Some((queue, thread.map_err(Error::internal)?)));
        Ok(Self { running })
    }

    pub async fn close(&self) {
        if let Some(thread) = self.close_queue() {
            let _ = tokio::task::spawn_blocking(|| thread.join()).await;
        }
    }

    /// Closes the queue, so that the thread exits after running the queued jobs.
    fn close_queue(&self) -> Option<JoinHandle<()>> {
        lock(&self.running).take().map(|(_queue, thread)| thread)
    }

    pub fn submit(&self, job: AnyJob) -> impl Future<Output = Result<AnyOutput>> + use<> {
        let (reply, replied) = oneshot::channel();
        if let Some((queue, _)) = &*lock(&self.running) {
            // If the thread has exited, the job is dropped and `replied` resolves to an error.
            let _ = queue.send(Queued { job, reply });
        }
        let closed = |_| Error::new(Code::DaemonStopped, "the daemon has closed its database");
        async move { replied.await.map_err(closed)? }
    }
}

/// Waits for a job, and makes a checkpoint if none comes soon. `None` once the queue is closed.
fn next_job(
    waiting: &mpsc::Receiver<Queued>,
    connection: &Connection,
    files: &OpenFiles,
) -> Option<Queued> {
    match waiting.recv_timeout(CHECKPOINT_DELAY) {
        Err(mpsc::RecvTimeoutError::Timeout) => {
            match (!files.was_emptied()).then(|| file::checkpoint(connection)) {
                Some(Ok(true)) => files.start_idling(),
                Some(Err(error)) => {
                    tracing::warn!(%error, "a checkpoint failed, and the log still has everything")
                }
                _ => {}
            }
            waiting.recv().ok()
        }
        received => received.ok(),
    }
}

/// Runs the final checkpoint.
///
/// It runs even if the files were moved or deleted. That saves the writes that only a deleted log
/// held, and leaves no log that could be applied to a replacement database.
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
    /// One result for each job.
    results: Vec<Result<AnyOutput>>,
    hinted: Vec<Topic>,
}

impl Group<'_> {
    fn run(mut self, connection: &Connection, waiting: &mpsc::Receiver<Queued>) {
        let committed = self.commit(connection, waiting, false);
        if committed.is_err() {
            // SQLite may already have rolled back by itself.
            let _ = control(connection, "ROLLBACK");
        }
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

    /// Runs the group's jobs and any that arrive meanwhile, and commits them.
    ///
    /// A savepoint copies each page that its job changes, and nearly every failed job has changed
    /// none. So the group runs without savepoints, and restarts with them if a job must be undone.
    fn commit(
        &mut self,
        connection: &Connection,
        waiting: &mpsc::Receiver<Queued>,
        with_savepoints: bool,
    ) -> Result<Committed> {
        let mut done = Committed::default();
        let savepoint = |sql| if with_savepoints { control(connection, sql) } else { Ok(()) };
        self.files.stop_idling()?;
        control(connection, "BEGIN IMMEDIATE")?;
        while let Some(Queued { job, .. }) = self.jobs.get(done.results.len()) {
            savepoint("SAVEPOINT job")?;
            let (tx, changes) = (Tx::new(connection, self.shared), connection.total_changes());
            let result = job.run(&tx);
            match &result {
                Ok(_) => done.hinted.extend(tx.into_hinted()),
                // A storage failure may have rolled back the whole transaction, including earlier
                // jobs.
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
    fn failed_job_is_rolled_back_without_affecting_its_group() {
        let connection = &Connection::open_in_memory().unwrap();
        connection.execute_batch("CREATE TABLE kept (number INTEGER)").unwrap();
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
        Group { shared, files, jobs: vec![waiting.recv().unwrap()] }.run(connection, &waiting);
        let results = replies.map(|it| typed::<i64>(it.blocking_recv().unwrap()).ok());
        assert_eq!(results, [Some(1), None, Some(3), None, Some(5)]);
        assert_eq!(
            Tx::new(connection, shared).all::<i64>("SELECT * FROM kept", &[]),
            Ok(vec![1, 3, 5])
        );
    }
}
