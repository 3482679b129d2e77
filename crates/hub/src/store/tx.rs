//! A transaction, and the rows that it reads.

use std::cell::RefCell;

use crewline_protocol::{Error, Result};
use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, Connection};

use super::Shared;
use super::sqlite::failure;
use super::value::{FromValue, ToValue, Value};
use crate::clock::Millis;
use crate::hints::Topic;

/// Parameters are written `?1`, `?2`.
pub(super) type Params<'a> = &'a [&'a dyn ToValue];

pub struct Tx<'a> {
    connection: &'a Connection,
    shared: &'a Shared,
    /// One time for the whole transaction.
    pub now: Millis,
    hinted: RefCell<Vec<Topic>>,
}

impl<'a> Tx<'a> {
    pub(super) fn new(connection: &'a Connection, shared: &'a Shared) -> Self {
        Self { connection, shared, now: shared.clock.now(), hinted: RefCell::default() }
    }

    /// Once this commits, whatever waits on `topic` looks again.
    pub fn hint(&self, topic: impl Into<Topic>) {
        self.hinted.borrow_mut().push(topic.into());
    }

    pub(super) fn into_hinted(self) -> Vec<Topic> {
        self.hinted.into_inner()
    }

    pub fn new_id(&self) -> i64 {
        self.shared.ids.next(self.now)
    }

    /// Gives the number of rows changed.
    pub(super) fn execute(&self, sql: &str, params: Params) -> Result<usize> {
        self.bound(sql, params)?.raw_execute().map_err(failure)
    }

    pub(super) fn all<T: FromRow>(&self, sql: &str, params: Params) -> Result<Vec<T>> {
        let mut statement = self.bound(sql, params)?;
        let mut rows = statement.raw_query();
        let mut found = Vec::new();
        while let Some(row) = rows.next().map_err(failure)? {
            found.push(T::from_row(&mut Row { row, column: 0 })?);
        }
        Ok(found)
    }

    /// For a query that gives at most one row.
    pub(super) fn optional<T: FromRow>(&self, sql: &str, params: Params) -> Result<Option<T>> {
        Ok(self.all(sql, params)?.pop())
    }

    /// For a query that must give a row.
    pub(super) fn one<T: FromRow>(&self, sql: &str, params: Params) -> Result<T> {
        self.optional(sql, params)?.ok_or_else(|| Error::internal(format!("no row for: {sql}")))
    }

    pub(super) fn exists(&self, sql: &str, params: Params) -> Result<bool> {
        Ok(self.optional::<i64>(sql, params)?.is_some())
    }

    pub(super) fn insert_probe(&self, padding: &[u8]) -> Result<()> {
        let sql = "INSERT INTO probes (id, padding) VALUES (?1, ?2)";
        self.execute(sql, &[&self.new_id(), &padding]).map(drop)
    }

    pub(super) fn delete_probes(&self) -> Result<()> {
        self.execute("DELETE FROM probes", &[]).map(drop)
    }

    fn bound(&self, sql: &str, params: Params) -> Result<CachedStatement<'a>> {
        let mut statement = self.connection.prepare_cached(sql).map_err(failure)?;
        for (index, param) in params.iter().enumerate() {
            let value = match param.to_value() {
                Value::Null => ValueRef::Null,
                Value::Integer(number) => ValueRef::Integer(number),
                Value::Text(text) => ValueRef::Text(text.as_bytes()),
                Value::Blob(bytes) => ValueRef::Blob(bytes),
            };
            statement.raw_bind_parameter(index + 1, value).map_err(failure)?;
        }
        Ok(statement)
    }
}

/// A row, read from left to right.
pub(super) struct Row<'a> {
    row: &'a rusqlite::Row<'a>,
    column: usize,
}

impl Row<'_> {
    pub fn take<T: FromValue>(&mut self) -> Result<T> {
        let value = match self.row.get_ref(self.column).map_err(failure)? {
            ValueRef::Null => Some(Value::Null),
            ValueRef::Integer(number) => Some(Value::Integer(number)),
            ValueRef::Text(text) => str::from_utf8(text).ok().map(Value::Text),
            ValueRef::Blob(bytes) => Some(Value::Blob(bytes)),
            ValueRef::Real(_) => None,
        };
        self.column += 1;
        value.and_then(T::from_value).ok_or_else(|| {
            Error::internal(format!(
                "column {} holds no {}",
                self.column,
                std::any::type_name::<T>()
            ))
        })
    }
}

pub(super) trait FromRow: Sized {
    fn from_row(row: &mut Row) -> Result<Self>;
}

impl<T: FromValue> FromRow for T {
    fn from_row(row: &mut Row) -> Result<Self> {
        row.take()
    }
}

impl<A: FromRow, B: FromRow> FromRow for (A, B) {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok((A::from_row(row)?, B::from_row(row)?))
    }
}

/// Declares a struct whose fields are the columns of the same names.
///
/// It gets `COLUMNS` for a select list and `values()` to bind as `?1`, `?2`, … in that order.
macro_rules! record {
    ($(#[$meta:meta])* pub struct $name:ident {
        $($(#[$field_meta:meta])* pub $field:ident: $type:ty,)*
    }) => {
        $(#[$meta])*
        #[derive(Debug, Clone)]
        pub struct $name {
            $($(#[$field_meta])* pub $field: $type,)*
        }

        #[allow(dead_code, reason = "not every record is both read and written whole")]
        impl $name {
            const COLUMNS: &str = stringify!($($field),*);

            fn values(&self) -> Vec<&dyn $crate::store::value::ToValue> {
                vec![$(&self.$field),*]
            }

            /// `?1, ?2, …`, one for each column.
            fn placeholders() -> String {
                let numbers = 1..=[$(stringify!($field)),*].len();
                numbers.map(|number| format!("?{number}")).collect::<Vec<_>>().join(", ")
            }
        }

        impl $crate::store::tx::FromRow for $name {
            fn from_row(row: &mut $crate::store::tx::Row) -> crewline_protocol::Result<Self> {
                Ok(Self { $($field: row.take()?,)* })
            }
        }
    };
}

/// `format!` for SQL that is put together from constants: it runs once.
macro_rules! sql {
    ($($format:tt)*) => {{
        static SQL: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| format!($($format)*));
        SQL.as_str()
    }};
}

pub(super) use {record, sql};
