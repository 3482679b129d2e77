//! Running a job on one of a replica's connections, and again if it met another.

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

/// Each try starts with more locks than the last, so two are nearly always enough.
const MAX_ATTEMPTS: u32 = 50;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Read,
    Write,
}

pub struct Pool {
    pub address: PostgresAddress,
    pub(in crate::store) shared: Arc<Shared>,
    /// Tells this replica's notifications from the others'.
    pub replica: u64,
    /// Why this replica may no longer use the database.
    pub barred: Mutex<Option<Error>>,
    /// The last to be used is taken first, so a quiet replica keeps few of them warm.
    idle: Mutex<Vec<Connection>>,
    /// Apart, so that writes which queue for a lock leave room for reads.
    reads: Arc<Semaphore>,
    writes: Arc<Semaphore>,
}

impl Pool {
    pub(in crate::store) fn new(address: PostgresAddress, shared: Arc<Shared>) -> Self {
        let (size, turns) = (address.pool_size, |count| Arc::new(Semaphore::new(count)));
        let (reads, writes, replica) = (turns(size / 2), turns(size - size / 2), fastrand::u64(..));
        Self {
            address,
            shared,
            replica,
            barred: None.into(),
            idle: Mutex::default(),
            reads,
            writes,
        }
    }

    pub async fn run(self: Arc<Self>, mode: Mode, job: AnyJob) -> Result<AnyOutput> {
        lock(&self.barred).clone().map_or(Ok(()), Err)?;
        let turns = if mode == Mode::Read { &self.reads } else { &self.writes };
        let turn = tokio::time::timeout(TIMEOUT, turns.clone().acquire_owned()).await;
        let turn = turn.map_err(|_| Fault::Silent.into_error(&self.address))?;
        let ran = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            self.run_until_done(mode, &job).inspect_err(|error| {
                self.shared
                    .fault
                    .fetch_or(error.code.class() == Class::Unavailable, Ordering::SeqCst);
            })
        });
        ran.await.map_err(Error::internal)?
    }

    /// Closes the connections that are not in use, since they have ended with the same server.
    pub fn clear(&self) {
        lock(&self.idle).clear();
    }

    fn run_until_done(&self, mode: Mode, job: &AnyJob) -> Result<AnyOutput> {
        let (mut locks, mut tries, begun) = (BTreeSet::new(), 0, Instant::now());
        loop {
            tries += 1;
            let idle = lock(&self.idle).pop();
            let was_idle = idle.is_some();
            let mut connection = idle.map_or_else(|| Connection::open(&self.address), Ok)?;
            let locks = (mode == Mode::Write).then_some(&mut locks);
            let tried = self.try_once(&mut connection, locks, job);
            let is_sound = match &tried {
                Ok(Ended::Committed(_)) => true,
                Ok(Ended::Undone(_)) | Err(Fault::Clash(_) | Fault::Failed(_)) => {
                    connection.roll_back().is_ok()
                }
                Ok(Ended::InDoubt(_)) | Err(Fault::Lost(_) | Fault::Silent) => false,
            };
            if is_sound {
                lock(&self.idle).push(connection);
            }
            if matches!(tried, Ok(Ended::InDoubt(Fault::Silent)) | Err(Fault::Silent)) {
                // Whatever dropped this one without a word may have dropped the others.
                self.clear();
            }
            match tried {
                Ok(Ended::Committed(output)) => return Ok(output),
                Ok(Ended::Undone(result)) => return result,
                Ok(Ended::InDoubt(fault)) => return Err(self.in_doubt(fault)),
                Err(Fault::Clash(_)) if tries < MAX_ATTEMPTS && begun.elapsed() < TIMEOUT => {
                    self.shared.ids.leap(tries);
                }
                // It may have ended long ago, with a server that is back by now.
                Err(Fault::Lost(_)) if was_idle && tries < MAX_ATTEMPTS => self.clear(),
                Err(fault) => return Err(fault.into_error(&self.address)),
            }
        }
    }

    /// A fault means that nothing was stored.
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
            result => Ok(Ended::Undone(result)),
        }
    }

    fn commit(
        &self,
        connection: &mut Connection,
        output: AnyOutput,
        hinted: &[Topic],
    ) -> Result<Ended, Fault> {
        // Not inside the transaction: PostgreSQL commits those that notify one at a time, sync and all.
        let notify = |text: String| connection.bind(listener::NOTIFY, &[&text]);
        let notices =
            listener::payloads(self.replica, hinted).map(notify).collect::<Result<_, _>>()?;
        connection.queue("COMMIT", &[])?;
        match connection.flush(notices) {
            Ok(_) => self.shared.hints.send(hinted),
            Err(fault @ (Fault::Lost(_) | Fault::Silent)) => return Ok(Ended::InDoubt(fault)),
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
    /// It was a read, or its rule refused it.
    Undone(Result<AnyOutput>),
    /// Its commit was sent, and may have been made.
    InDoubt(Fault),
}
