//! A transaction, and the rows that it reads.

use std::cell::RefCell;

use crewline_protocol::{AgentId, Error, Result, TeamId};

use super::clock::Millis;
use super::hints::Topic;
use super::row_cache::RowCache;
use super::session::{Columns, Params, Session};
use super::value::FromValue;
use super::{Agent, Member, Shared};

pub struct Tx<'a> {
    pub(super) session: &'a dyn Session,
    shared: &'a Shared,
    /// The current time, fixed for the whole transaction.
    pub now: Millis,
    hinted: RefCell<Vec<Topic>>,
    pub(super) agents: RowCache<AgentId, Agent>,
    pub(super) members: RowCache<(TeamId, AgentId), Option<Member>>,
}

impl<'a> Tx<'a> {
    pub(super) fn new(session: &'a dyn Session, shared: &'a Shared) -> Self {
        let (now, agents, members) = (shared.clock.now(), RowCache::new(), RowCache::new());
        Self { session, shared, now, hinted: RefCell::default(), agents, members }
    }

    /// Schedules a hint for after the commit, so that calls waiting on `topic` query again.
    pub fn hint(&self, topic: impl Into<Topic>) {
        self.hinted.borrow_mut().push(topic.into());
    }

    pub(super) fn into_hinted(self) -> Vec<Topic> {
        self.hinted.into_inner()
    }

    pub fn new_id(&self) -> i64 {
        self.shared.ids.next(self.now)
    }

    pub(super) fn skip_used_ids(&self, highest: i64) {
        self.shared.ids.skip_past(highest);
    }

    pub(super) fn execute(&self, sql: &str, params: Params) -> Result<()> {
        self.session.execute(sql, params)
    }

    /// Runs a statement, and returns whether it changed a row. Unlike [`Self::execute`], this costs
    /// a round trip on PostgreSQL.
    pub(super) fn changes(&self, sql: &str, params: Params) -> Result<bool> {
        Ok(self.session.change(sql, params)? > 0)
    }

    pub(super) fn all<T: FromRow>(&self, sql: &str, params: Params) -> Result<Vec<T>> {
        let mut found = Vec::new();
        self.session.query(sql, params, &mut |columns| {
            found.push(T::from_row(&mut Row { columns, column: 0 })?);
            Ok(())
        })?;
        Ok(found)
    }

    /// Runs a query that returns at most one row.
    pub(super) fn optional<T: FromRow>(&self, sql: &str, params: Params) -> Result<Option<T>> {
        Ok(self.all(sql, params)?.pop())
    }

    /// Runs a query that must return a row.
    pub(super) fn one<T: FromRow>(&self, sql: &str, params: Params) -> Result<T> {
        self.optional(sql, params)?.ok_or_else(|| Error::internal(format!("no row for: {sql}")))
    }

    pub(super) fn exists(&self, sql: &str, params: Params) -> Result<bool> {
        Ok(self.optional::<i64>(sql, params)?.is_some())
    }

    pub(super) fn insert_probe(&self, padding: &[u8]) -> Result<()> {
        let sql = "INSERT INTO probes (id, padding) VALUES (?1, ?2)";
        self.execute(sql, &[&self.new_id(), &padding])
    }

    pub(super) fn delete_probes(&self) -> Result<()> {
        self.execute("DELETE FROM probes", &[])
    }
}

/// A row, read from left to right.
pub(super) struct Row<'a> {
    columns: &'a dyn Columns,
    column: usize,
}

impl Row<'_> {
    pub fn take<T: FromValue>(&mut self) -> Result<T> {
        let value = self.columns.get(self.column)?;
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

/// The placeholders `?1, ?2, …` for `count` parameters.
pub(super) fn placeholder_list(count: usize) -> String {
    (1..=count).map(|number| format!("?{number}")).collect::<Vec<_>>().join(", ")
}

/// Declares a struct whose fields are the columns of the same names.
///
/// It gets `COLUMNS` for a select list and `values()` to bind as `?1`, `?2`, … in that order.
macro_rules! record {
    ($(#[$meta:meta])* pub struct $name:ident {
        $($(#[$field_meta:meta])* pub $field:ident: $type:ty,)*
    }) => {
        $crate::store::tx::record! {
            without_values $(#[$meta])* pub struct $name { $($(#[$field_meta])* pub $field: $type,)* }
        }

        #[allow(dead_code, reason = "not every record is written whole")]
        impl $name {
            fn values(&self) -> Vec<&dyn $crate::store::value::ToValue> {
                vec![$(&self.$field),*]
            }
        }
    };
    // For a record with a field that must be encoded before it can be bound.
    (without_values $(#[$meta:meta])* pub struct $name:ident {
        $($(#[$field_meta:meta])* pub $field:ident: $type:ty,)*
    }) => {
        $(#[$meta])*
        #[derive(Debug, Clone)]
        pub struct $name {
            $($(#[$field_meta])* pub $field: $type,)*
        }

        #[allow(dead_code, reason = "not every record is both read and written whole")]
        impl $name {
            pub(in crate::store) const COLUMNS: &str = stringify!($($field),*);

            /// `?1, ?2, …`, one for each column.
            fn placeholders() -> String {
                $crate::store::tx::placeholder_list([$(stringify!($field)),*].len())
            }
        }

        impl $crate::store::tx::FromRow for $name {
            fn from_row(row: &mut $crate::store::tx::Row) -> crewline_protocol::Result<Self> {
                Ok(Self { $($field: row.take()?,)* })
            }
        }
    };
}

/// Like `format!`, but evaluated only once. Use it only for SQL that is built from constants.
macro_rules! sql {
    ($($format:tt)*) => {{
        static SQL: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| format!($($format)*));
        SQL.as_str()
    }};
}

pub(super) use {record, sql};
