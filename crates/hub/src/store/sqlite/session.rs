//! Running the store's queries on a SQLite connection.

use crewline_protocol::Result;
use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, Connection, Row};

use super::file::to_error;
use super::search::Fts;
use crate::store::locks::Lock;
use crate::store::session::{Columns, Params, SearchIndex, Session};
use crate::store::value::Value;

impl Session for Connection {
    fn query(
        &self,
        sql: &str,
        params: Params,
        each_row: &mut dyn FnMut(&dyn Columns) -> Result<()>,
    ) -> Result<()> {
        let mut statement = bound(self, sql, params)?;
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next().map_err(to_error)? {
            each_row(row)?;
        }
        Ok(())
    }

    fn change(&self, sql: &str, params: Params) -> Result<usize> {
        bound(self, sql, params)?.raw_execute().map_err(to_error)
    }

    /// Does nothing, since there is only one writer.
    fn lock(&self, _: Lock) -> Result<bool> {
        Ok(false)
    }

    fn search_index(&self) -> &'static dyn SearchIndex {
        &Fts
    }
}

fn bound<'c>(connection: &'c Connection, sql: &str, params: Params) -> Result<CachedStatement<'c>> {
    let mut statement = connection.prepare_cached(sql).map_err(to_error)?;
    for (index, param) in params.iter().enumerate() {
        let value = match param.to_value() {
            Value::Null => ValueRef::Null,
            Value::Integer(number) => ValueRef::Integer(number),
            Value::Text(text) => ValueRef::Text(text.as_bytes()),
            Value::Blob(bytes) => ValueRef::Blob(bytes),
        };
        statement.raw_bind_parameter(index + 1, value).map_err(to_error)?;
    }
    Ok(statement)
}

impl Columns for Row<'_> {
    fn get(&self, column: usize) -> Result<Option<Value<'_>>> {
        Ok(match self.get_ref(column).map_err(to_error)? {
            ValueRef::Null => Some(Value::Null),
            ValueRef::Integer(number) => Some(Value::Integer(number)),
            ValueRef::Text(text) => str::from_utf8(text).ok().map(Value::Text),
            ValueRef::Blob(bytes) => Some(Value::Blob(bytes)),
            ValueRef::Real(_) => None,
        })
    }
}
