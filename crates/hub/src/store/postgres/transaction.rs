//! One attempt at a transaction, and its row locks.
//!
//! A transaction waits only while it holds no locks, so deadlock is impossible. If a later lock is
//! busy, the transaction rolls back. Its next attempt starts by waiting for all the locks that it
//! wanted, in their fixed order.

use std::cell::RefCell;
use std::collections::BTreeSet;

use crewline_protocol::{Error, Result};
use tokio_postgres::Row;
use tokio_postgres::types::{FromSql, Type};

use super::connection::Connection;
use super::errors::Fault;
use super::search::Gin;
use crate::store::locks::Lock;
use crate::store::session::{Columns, Params, SearchIndex, Session};
use crate::store::tx::sql;
use crate::store::value::Value;

/// Locks a team. `FOR NO KEY UPDATE` still lets others insert rows that refer to the locked row.
const TEAM: &str = "SELECT FROM teams WHERE id = ?1 FOR NO KEY UPDATE";
const AGENT: &str = "SELECT FROM agents WHERE id = ?1 FOR NO KEY UPDATE";
const HOME_TEAM: &str =
    "SELECT FROM teams WHERE id = (SELECT team_id FROM agents WHERE id = ?1) FOR NO KEY UPDATE";

pub struct Transaction<'a> {
    connection: RefCell<&'a mut Connection>,
    /// The locks that the transaction has requested, or `None` for a read.
    locks: Option<RefCell<&'a mut BTreeSet<Lock>>>,
    /// The first fault, after which the server refuses every statement.
    fault: RefCell<Option<Fault>>,
}

impl<'a> Transaction<'a> {
    /// Begins a transaction. A write starts by taking the `locks` that its earlier attempts wanted,
    /// and adds to that set.
    pub fn begin(
        connection: &'a mut Connection,
        locks: Option<&'a mut BTreeSet<Lock>>,
    ) -> Result<Self, Fault> {
        let begin = match locks {
            Some(_) => "BEGIN ISOLATION LEVEL READ COMMITTED",
            None => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
        };
        connection.queue(begin, &[])?;
        for lock in locks.iter().flat_map(|locks| locks.iter()) {
            match lock {
                Lock::Team(id) => connection.queue(TEAM, &[id])?,
                Lock::Agent(id) => connection.queue(AGENT, &[id])?,
            }
        }
        Ok(Self {
            connection: connection.into(),
            locks: locks.map(RefCell::new),
            fault: None.into(),
        })
    }

    /// The first fault, if any. It overrides the job's result, even if the job ignored the error.
    pub fn into_fault(self) -> Option<Fault> {
        self.fault.into_inner()
    }

    fn attempt<T>(&self, step: impl FnOnce(&mut Connection) -> Result<T, Fault>) -> Result<T> {
        step(&mut self.connection.borrow_mut()).map_err(|fault| {
            self.fault.borrow_mut().get_or_insert(fault);
            Error::internal("a statement failed")
        })
    }
}

impl Session for Transaction<'_> {
    fn query(
        &self,
        sql: &str,
        params: Params,
        each_row: &mut dyn FnMut(&dyn Columns) -> Result<()>,
    ) -> Result<()> {
        self.attempt(|it| it.run(sql, params))?.rows.iter().try_for_each(|row| each_row(row))
    }

    fn change(&self, sql: &str, params: Params) -> Result<usize> {
        self.attempt(|it| it.run(sql, params))?.changed.try_into().map_err(Error::internal)
    }

    fn execute(&self, sql: &str, params: Params) -> Result<()> {
        self.attempt(|it| it.queue(sql, params))
    }

    fn lock(&self, lock: Lock) -> Result<bool> {
        let Some(mut locks) = self.locks.as_ref().map(RefCell::borrow_mut) else {
            return Ok(false);
        };
        let is_first = locks.is_empty();
        if !locks.insert(lock) {
            return Ok(false);
        }
        match (lock, is_first) {
            (Lock::Team(id), true) => self.execute(TEAM, &[&id])?,
            // Lock the home team first, so that writes in one team queue there instead of
            // repeatedly conflicting on agent locks.
            (Lock::Agent(id), true) => {
                self.execute(HOME_TEAM, &[&id])?;
                self.execute(AGENT, &[&id])?;
            }
            (Lock::Team(id), false) => self.execute(sql!("{TEAM} NOWAIT"), &[&id])?,
            (Lock::Agent(id), false) => self.execute(sql!("{AGENT} NOWAIT"), &[&id])?,
        }
        Ok(true)
    }

    fn search_index(&self) -> &'static dyn SearchIndex {
        &Gin
    }
}

impl Columns for Row {
    fn get(&self, column: usize) -> Result<Option<Value<'_>>> {
        Ok(self.try_get::<_, Cell>(column).map_err(Error::internal)?.0)
    }
}

struct Cell<'a>(Option<Value<'a>>);

type Decoded<T> = Result<T, Box<dyn std::error::Error + Sync + Send>>;

impl<'a> FromSql<'a> for Cell<'a> {
    fn from_sql(kind: &Type, raw: &'a [u8]) -> Decoded<Self> {
        Ok(Self(match *kind {
            Type::INT8 => Some(Value::Integer(i64::from_sql(kind, raw)?)),
            Type::INT4 => Some(Value::Integer(i32::from_sql(kind, raw)?.into())),
            Type::TEXT => Some(Value::Text(str::from_utf8(raw)?)),
            Type::BYTEA => Some(Value::Blob(raw)),
            _ => None,
        }))
    }

    fn from_sql_null(_: &Type) -> Decoded<Self> {
        Ok(Self(Some(Value::Null)))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}
