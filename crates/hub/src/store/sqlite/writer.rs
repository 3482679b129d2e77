//! The one thread that writes, and its grouped commits.
//!
//! It takes whatever is queued, gives each job a savepoint, commits once, and only then hints and
//! replies. So a reply means "on disk", and many senders share the cost of one sync.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use crewline_protocol::{Code, Error, Result};
use rusqlite::Connection;
use tokio::sync::oneshot;

use super::file::control;
use crate::hints::Topic;
use crate::store::{Shared, Tx};

/// Bounds how long the first job of a group waits for the last.
const MOST_JOBS: usize = 256;

pub struct Writer {
    queue: Option<mpsc::Sender<Box<dyn Job>>>,
    thread: Option<JoinHandle<()>>,
}

impl Writer {
    pub(in crate::store) fn start(connection: Connection, shared: Arc<Shared>) -> Result<Self> {
        let (queue, jobs) = mpsc::channel::<Box<dyn Job>>();
        let thread = std::thread::Builder::new().name("writer".into()).spawn(move || {
            while let Ok(first) = jobs.recv() {
                let mut group = vec![first];
                let committed = commit(&connection, &shared, &mut group, &jobs);
                if committed.is_err() {
                    shared.fault.store(true, Ordering::SeqCst);
                    // SQLite may already have rolled back by itself.
                    let _ = control(&connection, "ROLLBACK");
                }
                committed.iter().for_each(|hinted| shared.hints.send(hinted));
                group.into_iter().for_each(|job| job.reply(committed.as_ref().err()));
            }
        });
        Ok(Self { queue: Some(queue), thread: Some(thread.map_err(Error::internal)?) })
    }

    pub fn submit<T, F>(&self, job: F) -> impl Future<Output = Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Tx) -> Result<T> + Send + 'static,
    {
        let (sender, reply) = oneshot::channel();
        if let Some(queue) = &self.queue {
            // If the thread has gone, the job is dropped and `reply` says so.
            let _ = queue.send(Box::new(Queued { job: Some(job), result: None, sender }));
        }
        async { reply.await.map_err(|_| Error::internal("the database writer has stopped"))? }
    }
}

impl Drop for Writer {
    /// Lets queued writes finish and the database close.
    fn drop(&mut self) {
        self.queue = None;
        // A job may hold the last handle to the store, and a thread cannot join itself.
        let other = |thread: &JoinHandle<()>| thread.thread().id() != std::thread::current().id();
        if let Some(thread) = self.thread.take().filter(other) {
            let _ = thread.join();
        }
    }
}

/// Runs `group`, adding to it what arrives meanwhile. Gives what to hint.
fn commit(
    connection: &Connection,
    shared: &Shared,
    group: &mut Vec<Box<dyn Job>>,
    queue: &mpsc::Receiver<Box<dyn Job>>,
) -> Result<Vec<Topic>> {
    let mut hinted = Vec::new();
    control(connection, "BEGIN IMMEDIATE")?;
    while let Some(job) = group.last_mut() {
        control(connection, "SAVEPOINT job")?;
        let tx = Tx::new(connection, shared);
        match job.run(&tx) {
            Ok(()) => hinted.extend(tx.into_hinted()),
            // The whole transaction may be gone, and the earlier jobs with it.
            Err(error) if error.code == Code::StorageFailed => return Err(error),
            Err(_) => control(connection, "ROLLBACK TO job")?,
        }
        control(connection, "RELEASE job")?;
        match (group.len() < MOST_JOBS).then(|| queue.try_recv()) {
            Some(Ok(next)) => group.push(next),
            _ => break,
        }
    }
    control(connection, "COMMIT")?;
    Ok(hinted)
}

trait Job: Send {
    fn run(&mut self, tx: &Tx) -> Result<()>;
    fn reply(self: Box<Self>, failed_commit: Option<&Error>);
}

struct Queued<T, F> {
    job: Option<F>,
    result: Option<Result<T>>,
    sender: oneshot::Sender<Result<T>>,
}

impl<T: Send, F: FnOnce(&Tx) -> Result<T> + Send> Job for Queued<T, F> {
    fn run(&mut self, tx: &Tx) -> Result<()> {
        let Some(job) = self.job.take() else { return Ok(()) };
        // A panic ends one call, not the hub.
        let result = catch_unwind(AssertUnwindSafe(|| job(tx)))
            .unwrap_or_else(|_| Err(Error::internal("a write panicked")));
        self.result.insert(result).as_ref().map(drop).map_err(Error::clone)
    }

    fn reply(self: Box<Self>, failed_commit: Option<&Error>) {
        if let Some(result) = failed_commit.cloned().map(Err).or(self.result) {
            // The caller may have gone. The write stands, and a retry with its key will find it.
            let _ = self.sender.send(result);
        }
    }
}
