//! The connection pool, which runs jobs and retries them after a conflict.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use crewline_protocol::{Class, Code, Error, Result};
use tokio::sync::Semaphore;

use super::connection::{Connection, TIMEOUT};
use super::errors::Fault;
use super::transaction::Transaction;
use super::{PostgresAddress, listener};
use crate::lock;
use crate::store::hints::Topic;
use crate::store::job::{AnyJob, AnyOutput};
use crate::store::locks::Lock;
use crate::store::{Shared, Tx};

/// The retry limit. Each attempt starts with more locks than the last, so two are nearly always
/// enough.
const MAX_ATTEMPTS: u32 = 50;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Read,
    Write,
}

pub struct Pool {
    pub address: PostgresAddress,
    pub(in crate::store) shared: Arc<Shared>,
    /// A random id that distinguishes this replica's notifications from the others'.
    pub replica: u64,
    /// If set, the error that stops this replica from using the database.
    pub blocking_error: Mutex<Option<Error>>,
    /// The idle connections, used as a stack, so that a quiet replica keeps only a few warm.
    idle: Mutex<Vec<Connection>>,
    /// Reads and writes have separate permits, so that writes waiting for a lock cannot block
    /// reads.
    reads: Arc<Semaphore>,
    writes: Arc<Semaphore>,
}

impl Pool {
    pub(in crate::store) fn new(address: PostgresAddress, shared: Arc<Shared>) -> Self {
        let (size, permits) = (address.pool_size, |count| Arc::new(Semaphore::new(count)));
        let (reads, writes, replica) =
            (permits(size / 2), permits(size - size / 2), fastrand::u64(..));
        Self {
            address,
            shared,
            replica,
            blocking_error: None.into(),
            idle: Mutex::default(),
            reads,
            writes,
        }
    }

    pub async fn run(self: Arc<Self>, mode: Mode, job: AnyJob) -> Result<AnyOutput> {
        lock(&self.blocking_error).clone().map_or(Ok(()), Err)?;
        let permits = if mode == Mode::Read { &self.reads } else { &self.writes };
        let permit = tokio::time::timeout(TIMEOUT, permits.clone().acquire_owned()).await;
        let permit = permit.map_err(|_| Fault::Timeout.into_error(&self.address))?;
        let ran = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            self.run_until_done(mode, &job).inspect_err(|error| {
                self.shared
                    .fault
                    .fetch_or(error.code.class() == Class::Unavailable, Ordering::SeqCst);
            })
        });
        ran.await.map_err(Error::internal)?
    }

    /// Closes the idle connections. After one connection is lost, the others are probably dead too.
    pub fn clear(&self) {
        lock(&self.idle).clear();
    }

    fn run_until_done(&self, mode: Mode, job: &AnyJob) -> Result<AnyOutput> {
        let (mut locks, mut attempts, begun) = (BTreeSet::new(), 0, Instant::now());
        loop {
            attempts += 1;
            let idle = lock(&self.idle).pop();
            let was_idle = idle.is_some();
            let mut connection = idle.map_or_else(|| Connection::open(&self.address), Ok)?;
            let locks = (mode == Mode::Write).then_some(&mut locks);
            let tried = self.try_once(&mut connection, locks, job);
            let is_reusable = match &tried {
                Ok(Ended::Committed(_)) => true,
                Ok(Ended::RolledBack(_)) | Err(Fault::Conflict(_) | Fault::Failed(_)) => {
                    connection.roll_back().is_ok()
                }
                Ok(Ended::InDoubt(_)) | Err(Fault::Lost(_) | Fault::Timeout) => false,
            };
            if is_reusable {
                lock(&self.idle).push(connection);
            }
            if matches!(tried, Ok(Ended::InDoubt(Fault::Timeout)) | Err(Fault::Timeout)) {
                // Whatever silently dropped this connection may have dropped the others.
                self.clear();
            }
            match tried {
                Ok(Ended::Committed(output)) => return Ok(output),
                Ok(Ended::RolledBack(result)) => return result,
                Ok(Ended::InDoubt(fault)) => return Err(self.in_doubt(fault)),
                Err(Fault::Conflict(_)) if attempts < MAX_ATTEMPTS && begun.elapsed() < TIMEOUT => {
                    self.shared.ids.skip_after_conflict(attempts);
                }
                // An idle connection may have died long ago, and the server may be back by now.
                Err(Fault::Lost(_)) if was_idle && attempts < MAX_ATTEMPTS => self.clear(),
                Err(fault) => return Err(fault.into_error(&self.address)),
            }
        }
    }

    /// Makes one attempt at the job. An `Err` means that nothing was stored.
    fn try_once(
        &self,
        connection: &mut Connection,
        locks: Option<&mut BTreeSet<Lock>>,
        job: &AnyJob,
    ) -> Result<Ended, Fault> {
        let is_write = locks.is_some();
        let transaction = Transaction::begin(connection, locks)?;
        let tx = Tx::new(&transaction, &self.shared);
        let (result, hinted) = (job.run(&tx), tx.into_hinted());
        transaction.into_fault().map_or(Ok(()), Err)?;
        match result {
            Ok(output) if is_write => self.commit(connection, output, &hinted),
            result => Ok(Ended::RolledBack(result)),
        }
    }

    fn commit(
        &self,
        connection: &mut Connection,
        output: AnyOutput,
        hinted: &[Topic],
    ) -> Result<Ended, Fault> {
        // Notify after the commit: PostgreSQL serialises transactions that notify, including their
        // syncs.
        let notify = |text: String| connection.bind(listener::NOTIFY, &[&text]);
        let notices =
            listener::payloads(self.replica, hinted).map(notify).collect::<Result<_, _>>()?;
        connection.queue("COMMIT", &[])?;
        match connection.flush(notices) {
            Ok(_) => self.shared.hints.send(hinted),
            Err(fault @ (Fault::Lost(_) | Fault::Timeout)) => return Ok(Ended::InDoubt(fault)),
            Err(fault) => return Err(fault),
        }
        Ok(Ended::Committed(output))
    }

    fn in_doubt(&self, fault: Fault) -> Error {
        let cause = fault.into_error(&self.address).message;
        Error::new(Code::DatabaseUnreachable, format!("a commit went unconfirmed, because {cause}"))
            .hint("Try again once PostgreSQL is back, with the same `key`.")
    }
}

enum Ended {
    Committed(AnyOutput),
    /// The job was a read, or it returned an error.
    RolledBack(Result<AnyOutput>),
    /// The commit was sent but not confirmed, so it may have succeeded.
    InDoubt(Fault),
}
