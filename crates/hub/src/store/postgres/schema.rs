//! Creates and migrates the `crewline` schema, which holds every table.

use crewline_protocol::{Code, Error, Result};
use tokio_postgres::Client;

use super::PostgresAddress;
use super::errors::Fault;
use crate::store::SCHEMA_VERSION;

/// Applied in order. A released migration is never edited: add the next one.
const MIGRATIONS: [&str; SCHEMA_VERSION as usize] = [
    include_str!("migrations/0001_mail.sql"),
    include_str!("migrations/0002_panes.sql"),
    include_str!("migrations/0003_work.sql"),
    include_str!("migrations/0004_headless.sql"),
    include_str!("migrations/0005_sharing.sql"),
    include_str!("migrations/0006_sections.sql"),
    include_str!("migrations/0007_blockers_and_retention.sql"),
    include_str!("migrations/0008_approvals.sql"),
    include_str!("migrations/0009_landings.sql"),
    include_str!("migrations/0010_activity.sql"),
];

/// The minimum PostgreSQL version, which is the first with `idle_session_timeout`.
const MIN_SERVER_VERSION: i32 = 14;

/// Replicas that start together queue at this advisory lock ("Crew", 1), and all but the first
/// find nothing left to do.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = 0;
                     SELECT pg_advisory_xact_lock(1131570551, 1)";

const INSPECT_DATABASE: &str = "
    SELECT current_setting('server_version_num')::integer / 10000,
           current_setting('server_encoding'),
           EXISTS (SELECT FROM pg_namespace WHERE nspname = 'crewline'),
           array(SELECT relname::text FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
                 WHERE nspname = 'crewline')";

pub async fn migrate(address: &PostgresAddress) -> Result<()> {
    let (client, driver) = address.connect().await?;
    let migrated = tokio::select! {
        migrated = apply(address, &client) => migrated,
        ended = driver => Err(ended.err().map_or(Fault::Timeout, Fault::from)),
    };
    migrated.map_err(|fault| fault.into_error(address))
}

async fn apply(address: &PostgresAddress, client: &Client) -> Result<(), Fault> {
    client.batch_execute(BEGIN).await?;
    let found = client.query_one(INSPECT_DATABASE, &[]).await?;
    let (server, encoding): (i32, &str) = (found.try_get(0)?, found.try_get(1)?);
    let (has_schema, tables): (bool, Vec<&str>) = (found.try_get(2)?, found.try_get(3)?);
    let unfit = |cause: String, hint: &str| {
        Err(Fault::Failed(Error::new(Code::NotADatabase, format!("{address} {cause}")).hint(hint)))
    };
    if server < MIN_SERVER_VERSION {
        let hint = format!("Use PostgreSQL {MIN_SERVER_VERSION} or later.");
        return unfit(format!("is on PostgreSQL {server}"), &hint);
    }
    if !["UTF8", "SQL_ASCII"].contains(&encoding) {
        return unfit(format!("is encoded in {encoding}"), "Create it with ENCODING 'UTF8'.");
    }
    if !tables.is_empty() && !tables.contains(&"format") {
        let cause = "has a schema `crewline` that is not Crewline's".into();
        return unfit(cause, "Use another database. This one was not changed.");
    }

    let version = if tables.is_empty() { 0 } else { version(client).await? };
    crate::store::check_version(address, version).map_err(Fault::Failed)?;
    // This avoids `IF NOT EXISTS`, which needs the CREATE privilege even if the schema exists.
    if !has_schema {
        client.batch_execute("CREATE SCHEMA crewline").await?;
    }
    for (number, migration) in (1_i64..).zip(MIGRATIONS).filter(|(number, _)| *number > version) {
        tracing::info!(format = number, "migrating the database");
        client.batch_execute(migration).await?;
        client.execute("UPDATE format SET version = $1", &[&number]).await?;
    }
    Ok(client.batch_execute("COMMIT").await?)
}

pub async fn version(client: &Client) -> Result<i64, Fault> {
    Ok(client.query_one("SELECT version FROM format", &[]).await?.try_get(0)?)
}
