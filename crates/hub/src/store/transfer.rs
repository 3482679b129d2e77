//! Exporting a whole hub to a file, and importing it from one.
//!
//! The file is an ordinary Crewline SQLite database, whichever store it came from. So a later
//! release reads it with the usual migrations, and the schema says which tables to copy.

use std::path::Path;
use std::sync::Arc;

use crewline_protocol::{Code, Error, Result};
use serde::Serialize;

use super::session::Session;
use super::sqlite::{Table, Transfer};
use super::tx::placeholder_list;
use super::value::{Owned, ToValue};
use super::{Database, Shared, Store, Tx, postgres};
use crate::Clock;

/// The maximum number of rows in one batch.
const MAX_BATCH_ROWS: usize = 100;
/// The maximum size of a batch's blobs. A batch always has at least one row.
const MAX_BATCH_BYTES: i64 = 4 << 20;

/// The row counts of an export or import.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Contents {
    pub owners: i64,
    pub teams: i64,
    pub agents: i64,
    pub messages: i64,
    pub tasks: i64,
}

/// Writes a snapshot of `database`, which may be in use, to `file`, which must exist and be empty.
pub async fn export(database: &Database, file: &Path) -> Result<Contents> {
    match database {
        Database::Sqlite(path) => Transfer::snapshot(path, file)?,
        Database::Postgres(address) => {
            let file = file.to_owned();
            let copied = postgres::read_without_migrating(
                address,
                Arc::new(Shared::new(Clock::default(), Arc::default())),
                move |tx| {
                    let target = Transfer::create(&file)?;
                    copy(&Transfer::tables()?, tx.session, target.session()).map(|()| target)
                },
            );
            // Commit the file after the read: syncing it can exceed PostgreSQL's idle transaction
            // timeout.
            copied.await?.finish()?;
        }
    }
    contents(Transfer::open(file)?.session())
}

/// Imports `file` into `database` atomically. The database must be unused.
pub async fn import(file: &Path, database: &Database) -> Result<Contents> {
    let source = Arc::new(std::sync::Mutex::new(Transfer::open_checked(file)?));
    let is_served = match database {
        Database::Sqlite(path) => Transfer::is_open_elsewhere(path)?,
        Database::Postgres(address) => postgres::is_served(address).await?,
    };
    if is_served {
        return Err(Error::new(Code::DaemonRunning, "a daemon is running on that database")
            .hint("Stop every daemon that uses it, and start them after the import."));
    }
    let store = Store::open(database, Clock::default(), Arc::default()).await?;
    let copied = store.write(move |tx| {
        let source = crate::lock(&source);
        let tables = Transfer::tables()?;
        clear(tx, &tables)?;
        copy(&tables, source.session(), tx.session)?;
        contents(tx.session)
    });
    copied.await
}

/// Empties an unused database, or fails if it holds real data. A daemon that has only been started
/// leaves an owner and a team, which are safe to delete.
fn clear(tx: &Tx, tables: &[Table]) -> Result<()> {
    let Contents { owners, agents, messages, tasks, .. } = contents(tx.session)?;
    let others: i64 = tx.one(
        "SELECT (SELECT count(*) FROM paired_devices) + (SELECT count(*) FROM channels)",
        &[],
    )?;
    if owners > 1 || agents + messages + tasks + others > 0 {
        return Err(Error::new(
            Code::DatabaseInUse,
            "that database has a hub in it already, and two are never merged",
        ));
    }
    tables
        .iter()
        .rev()
        .try_for_each(|table| tx.execute(&format!("DELETE FROM {}", table.name), &[]))
}

fn contents(session: &dyn Session) -> Result<Contents> {
    let count =
        |rows: &str| match rows_of(session, &format!("SELECT count(*) FROM {rows}"), &[], 1)?
            .concat()[..]
        {
            [Owned::Integer(count)] => Ok(count),
            _ => Err(Error::internal("a count is not an integer")),
        };
    Ok(Contents {
        owners: count("owners")?,
        teams: count("teams")?,
        agents: count("agents WHERE kind = 'agent'")?,
        messages: count("messages")?,
        tasks: count("tasks")?,
    })
}

fn copy(tables: &[Table], from: &dyn Session, to: &dyn Session) -> Result<()> {
    for table in tables {
        let (name, key) = (&table.name, &table.key);
        let columns = [&key[..], &table.plain].concat();
        let insert = format!(
            "INSERT INTO {name} ({}) VALUES ({})",
            columns.join(", "),
            placeholder_list(columns.len())
        );
        each_row(from, table, &columns, |row| to.execute(&insert, row))?;
    }
    for table in tables {
        for column in &table.forward {
            let (name, key) = (&table.name, &table.key);
            let update = format!(
                "UPDATE {name} SET {column} = ?{} WHERE ({}) = ({})",
                key.len() + 1,
                key.join(", "),
                placeholder_list(key.len())
            );
            each_row(from, table, &[&key[..], std::slice::from_ref(column)].concat(), |row| {
                to.execute(&update, row)
            })?;
        }
    }
    // Each store has its own kind of search index, so leave it for upkeep to rebuild.
    to.execute("UPDATE teams SET index_seq = 0", &[])
}

/// Calls `take` for each row, paging by the table's key. `columns` must begin with that key.
fn each_row(
    session: &dyn Session,
    table: &Table,
    columns: &[String],
    mut take: impl FnMut(&[&dyn ToValue]) -> Result<()>,
) -> Result<()> {
    let (key, mut last) = (table.key.join(", "), Vec::new());
    loop {
        let after = if last.is_empty() {
            String::new()
        } else {
            format!("WHERE ({key}) > ({})", placeholder_list(last.len()))
        };
        let select = |what: &str, limit: usize| {
            format!("SELECT {what} FROM {} {after} ORDER BY {key} LIMIT {limit}", table.name)
        };
        let limit = match table.blobs.iter().any(|blob| columns.contains(blob)) {
            true => rows_that_fit(session, &select(&size_of_row(table), MAX_BATCH_ROWS), &last)?,
            false => MAX_BATCH_ROWS,
        };
        let rows = rows_of(session, &select(&columns.join(", "), limit), &last, columns.len())?;
        rows.iter().try_for_each(|row| take(&params(row)))?;
        let Some(row) = rows.get(limit - 1) else { return Ok(()) };
        last = row[..table.key.len()].to_vec();
    }
}

/// A SQL expression for the size of a row's blobs. Both databases compute it without reading them.
fn size_of_row(table: &Table) -> String {
    let lengths = table.blobs.iter().map(|blob| format!("coalesce(length({blob}), 0)"));
    lengths.collect::<Vec<_>>().join(" + ")
}

/// How many rows to read next, given a query for their sizes. At least one.
fn rows_that_fit(session: &dyn Session, sizes: &str, given: &[Owned]) -> Result<usize> {
    let mut total = 0;
    let fits = |size: &&Owned| {
        total += if let Owned::Integer(bytes) = size { *bytes } else { 0 };
        total <= MAX_BATCH_BYTES
    };
    Ok(rows_of(session, sizes, given, 1)?.iter().flatten().take_while(fits).count().max(1))
}

fn rows_of(
    session: &dyn Session,
    sql: &str,
    given: &[Owned],
    width: usize,
) -> Result<Vec<Vec<Owned>>> {
    let mut rows = Vec::new();
    session.query(sql, &params(given), &mut |columns| {
        let cell = |column| {
            columns
                .get(column)?
                .map(Owned::from)
                .ok_or_else(|| Error::internal(format!("an unknown kind of value in: {sql}")))
        };
        rows.push((0..width).map(cell).collect::<Result<_>>()?);
        Ok(())
    })?;
    Ok(rows)
}

fn params(row: &[Owned]) -> Vec<&dyn ToValue> {
    row.iter().map(|value| value as &dyn ToValue).collect()
}
