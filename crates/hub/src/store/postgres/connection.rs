//! One connection, used from a blocking thread.
//!
//! Round trips take most of a transaction's time. So the thread that runs a rule also does the I/O,
//! and a statement whose result is not needed is queued and sent with the next one.

use std::collections::HashMap;
use std::error::Error as StdError;
use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use bytes::BytesMut;
use crewline_protocol::{Error, Result};
use futures_util::TryStreamExt;
use futures_util::future::maybe_done;
use tokio::runtime::Runtime;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, Row, Statement};

use super::PostgresAddress;
use super::address::Driver;
use super::errors::Fault;
use crate::store::session::Params;
use crate::store::value::Owned;

/// The timeout for one round trip, including any wait for a lock.
pub const TIMEOUT: Duration = Duration::from_secs(10);
/// Bounds the memory and the time of one round trip.
const MAX_QUEUED: usize = 256;
const MAX_QUEUED_BYTES: usize = 4 << 20;

pub struct Connection {
    client: Client,
    driver: Driver,
    statements: HashMap<String, Statement>,
    queued: Vec<Bound>,
    runtime: OwnRuntime,
}

pub struct Bound(Statement, Vec<Owned>);

#[derive(Default)]
pub struct Outcome {
    pub rows: Vec<Row>,
    pub changed: u64,
}

impl Connection {
    pub fn open(address: &PostgresAddress) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = OwnRuntime(Some(runtime.map_err(Error::internal)?));
        let (client, driver) = runtime.block_on(address.connect())?;
        Ok(Self { client, driver, statements: HashMap::new(), queued: Vec::new(), runtime })
    }

    pub fn bind(&mut self, sql: &str, params: Params) -> Result<Bound, Fault> {
        let params: Vec<_> = params.iter().map(|param| Owned::from(param.to_value())).collect();
        if let Some(statement) = self.statements.get(sql) {
            return Ok(Bound(statement.clone(), params));
        }
        // Declare the types, or the server would infer a 32-bit integer for the `?1` in `?1 = 0`.
        let types: Vec<_> = params.iter().map(Owned::kind).collect();
        let numbered = sql.replace('?', "$");
        let prepared = self.client.prepare_typed(&numbered, &types);
        let statement = self.runtime.drive(&mut self.driver, prepared)?;
        self.statements.insert(sql.to_owned(), statement.clone());
        Ok(Bound(statement, params))
    }

    pub fn queue(&mut self, sql: &str, params: Params) -> Result<(), Fault> {
        let size = |param: &Owned| if let Owned::Blob(bytes) = param { bytes.len() } else { 0 };
        let bytes: usize = self.queued.iter().flat_map(|bound| &bound.1).map(size).sum();
        if self.queued.len() >= MAX_QUEUED || bytes >= MAX_QUEUED_BYTES {
            self.flush(Vec::new())?;
        }
        let bound = self.bind(sql, params)?;
        self.queued.push(bound);
        Ok(())
    }

    pub fn run(&mut self, sql: &str, params: Params) -> Result<Outcome, Fault> {
        self.queue(sql, params)?;
        self.flush(Vec::new())
    }

    /// Sends the queued statements, and returns the outcome of the last. The `trailing` statements
    /// are sent after them, without waiting for their results.
    pub fn flush(&mut self, trailing: Vec<Bound>) -> Result<Outcome, Fault> {
        let (queued, client) = (std::mem::take(&mut self.queued), &self.client);
        // The driver sends a statement when its future is first polled, even if it is then dropped.
        self.runtime.drive(&mut self.driver, async {
            let all = queued.iter().chain(&trailing);
            let mut sent: Vec<_> = all.map(|it| Box::pin(maybe_done(it.send(client)))).collect();
            for statement in &mut sent {
                let _ = poll_fn(|cx| Poll::Ready(statement.as_mut().poll(cx))).await;
            }
            sent.truncate(queued.len());
            let mut last = Outcome::default();
            for mut statement in sent {
                statement.as_mut().await;
                last = statement.as_mut().take_output().transpose()?.unwrap_or_default();
            }
            Ok(last)
        })
    }

    /// Rolls back the transaction, without waiting for the server to confirm.
    pub fn roll_back(&mut self) -> Result<(), Fault> {
        self.queued.clear();
        let roll_back = self.bind("ROLLBACK", &[])?;
        self.flush(vec![roll_back]).map(drop)
    }
}

impl Bound {
    async fn send(&self, client: &Client) -> Result<Outcome, tokio_postgres::Error> {
        let mut stream = pin!(client.query_raw(&self.0, &self.1).await?);
        let rows = stream.as_mut().try_collect().await?;
        Ok(Outcome { rows, changed: stream.rows_affected().unwrap_or_default() })
    }
}

struct OwnRuntime(Option<Runtime>);

impl OwnRuntime {
    fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.0.as_ref().expect("the runtime is taken only on drop").block_on(work)
    }

    /// Runs `work` while doing the I/O that it asks for.
    fn drive<T>(
        &self,
        driver: &mut Driver,
        work: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T, Fault> {
        let mut work = pin!(work);
        let both = poll_fn(|cx| {
            let done = work.as_mut().poll(cx);
            // Poll the connection even if the work is done, since it may have left data to write.
            let ended = loop {
                match driver.poll_message(cx) {
                    Poll::Ready(Some(Ok(_notice))) => {}
                    Poll::Ready(Some(Err(cause))) => break Some(Fault::from(cause)),
                    Poll::Ready(None) => break Some(Fault::Lost("the connection closed".into())),
                    Poll::Pending => break None,
                }
            };
            match if done.is_ready() { done } else { work.as_mut().poll(cx) } {
                Poll::Ready(done) => Poll::Ready(done.map_err(Fault::from)),
                Poll::Pending => ended.map_or(Poll::Pending, |fault| Poll::Ready(Err(fault))),
            }
        });
        self.block_on(async { tokio::time::timeout(TIMEOUT, both).await })
            .unwrap_or(Err(Fault::Timeout))
    }
}

impl Drop for OwnRuntime {
    /// Shuts down in the background. A plain drop would block, which panics in the async context
    /// where the hub is dropped.
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Owned {
    fn kind(&self) -> Type {
        match self {
            Self::Null => Type::UNKNOWN,
            Self::Integer(_) => Type::INT8,
            Self::Text(_) => Type::TEXT,
            Self::Blob(_) => Type::BYTEA,
        }
    }
}

impl ToSql for Owned {
    fn to_sql(
        &self,
        _: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn StdError + Sync + Send>> {
        match self {
            Self::Null => return Ok(IsNull::Yes),
            Self::Integer(number) => out.extend_from_slice(&number.to_be_bytes()),
            Self::Text(text) => out.extend_from_slice(text.as_bytes()),
            Self::Blob(bytes) => out.extend_from_slice(bytes),
        }
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}
