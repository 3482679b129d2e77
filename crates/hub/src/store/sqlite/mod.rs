//! SQLite: one thread that writes, and a few connections that read.

mod file;
mod search;
mod session;
mod transfer;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crewline_protocol::{Error, Result};
use rusqlite::Connection;
use tokio::sync::Semaphore;

pub use self::transfer::{Table, Transfer};
use self::writer::Writer;
use super::job::{AnyJob, AnyOutput};
use super::{Shared, Tx};
use crate::lock;

const READERS: usize = 4;

pub struct Sqlite {
    writer: Writer,
    readers: Arc<Readers>,
    reader_turns: Arc<Semaphore>,
}

impl Sqlite {
    pub(super) fn open(path: &Path, shared: Arc<Shared>) -> Result<Self> {
        let writer = Writer::start(file::open_writer(path)?, shared.clone())?;
        let readers = Arc::new(Readers { path: path.to_owned(), idle: Mutex::default(), shared });
        Ok(Self { writer, readers, reader_turns: Arc::new(Semaphore::new(READERS)) })
    }

    pub fn write(&self, job: AnyJob) -> impl Future<Output = Result<AnyOutput>> + use<> {
        self.writer.submit(job)
    }

    pub fn read_here(&self, job: &AnyJob) -> Result<AnyOutput> {
        self.readers.run(job)
    }

    pub async fn read(&self, job: AnyJob) -> Result<AnyOutput> {
        let turn = self.reader_turns.clone().acquire_owned().await.map_err(Error::internal)?;
        let readers = self.readers.clone();
        let read = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            readers.run(&job)
        });
        read.await.map_err(Error::internal)?
    }
}

struct Readers {
    path: PathBuf,
    idle: Mutex<Vec<Connection>>,
    shared: Arc<Shared>,
}

impl Readers {
    fn run(&self, job: &AnyJob) -> Result<AnyOutput> {
        let idle = lock(&self.idle).pop();
        let connection = idle.map_or_else(|| file::open_reader(&self.path), Ok)?;
        file::control(&connection, "BEGIN")?;
        let result = job.run(&Tx::new(&connection, &self.shared));
        // A connection that cannot end its snapshot is not fit to be used again.
        if file::control(&connection, "ROLLBACK").is_ok() {
            lock(&self.idle).push(connection);
        }
        result
    }
}
