//! Classifies PostgreSQL errors, to decide whether to retry and what to tell the caller.

use std::error::Error as _;

use crewline_protocol::{Code, Error};
use tokio_postgres::error::{Severity, SqlState};

use super::PostgresAddress;

#[derive(Debug, Clone)]
pub enum Fault {
    /// The transaction conflicted with another, and was rolled back.
    Conflict(String),
    /// The connection has closed, or its server is not the primary.
    Lost(String),
    /// The server did not answer in time.
    Timeout,
    /// The statement failed, and a retry would fail too.
    Failed(Error),
}

impl Fault {
    pub fn into_error(self, address: &PostgresAddress) -> Error {
        match self {
            Self::Conflict(cause) => Error::new(
                Code::StorageFailed,
                format!("the write kept conflicting with other writes: {cause}"),
            )
            .hint("Nothing was accepted. Try again."),
            Self::Lost(cause) => unreachable(address, &cause),
            Self::Timeout => unreachable(address, "it did not answer in time"),
            Self::Failed(error) => error,
        }
    }
}

impl From<tokio_postgres::Error> for Fault {
    fn from(cause: tokio_postgres::Error) -> Self {
        let text = describe(&cause);
        let Some(error) = cause.as_db_error() else { return Self::Lost(text) };
        let is_fatal = error.parsed_severity() != Some(Severity::Error);
        // Two transactions that create the same team, seat or id have no row to lock first. The
        // loser sees the winner's row when it retries.
        let conflicts = [
            SqlState::LOCK_NOT_AVAILABLE,
            SqlState::T_R_DEADLOCK_DETECTED,
            SqlState::T_R_SERIALIZATION_FAILURE,
            SqlState::UNIQUE_VIOLATION,
            SqlState::FOREIGN_KEY_VIOLATION,
        ];
        let failed = |code, what| Self::Failed(Error::new(code, format!("{what}: {text}")));
        match (error.code(), error.code().code().get(..2).unwrap_or_default()) {
            (code, _) if is_fatal || *code == SqlState::READ_ONLY_SQL_TRANSACTION => {
                Self::Lost(text)
            }
            (code, _) if conflicts.contains(code) => Self::Conflict(text),
            (&SqlState::CHARACTER_NOT_IN_REPERTOIRE | &SqlState::PROGRAM_LIMIT_EXCEEDED, _) => {
                failed(Code::InvalidInput, "PostgreSQL cannot store this")
            }
            // Insufficient resources, operator intervention, system errors, and corruption.
            (_, "53" | "57" | "58" | "XX") => failed(Code::StorageFailed, "the database failed"),
            (&SqlState::INSUFFICIENT_PRIVILEGE, _) => Self::Failed(
                Error::new(Code::DatabaseRefused, format!("PostgreSQL refused: {text}"))
                    .hint("Make the role the owner of the database, or of its schema `crewline`."),
            ),
            _ => failed(Code::Internal, "a query failed"),
        }
    }
}

/// The error for a connection that could not be made.
pub fn connect_error(address: &PostgresAddress, cause: &tokio_postgres::Error) -> Error {
    let text = describe(cause);
    // The driver's own errors can be told apart only by their text.
    let hint = match cause.code().map(SqlState::code) {
        Some("28P01" | "28000" | "42501") => "Check the user, PGPASSWORD and pg_hba.conf.",
        Some("3D000") => "Create the database first.",
        None if text.contains("password missing") => {
            "A password is never stored: run `crewline daemon --db URL` with PGPASSWORD set."
        }
        None if text.contains("TLS") && !text.contains("os error") => {
            "Check sslmode and sslrootcert, and that the server's certificate names its host."
        }
        _ => return unreachable(address, &text),
    };
    Error::new(Code::DatabaseRefused, format!("cannot sign in to {address}: {text}")).hint(hint)
}

fn unreachable(address: &PostgresAddress, cause: &str) -> Error {
    Error::new(Code::DatabaseUnreachable, format!("{address} cannot be reached: {cause}"))
}

/// Describes an error, omitting the server's detail because that can quote a row.
pub fn describe(cause: &tokio_postgres::Error) -> String {
    match (cause.as_db_error(), cause.source()) {
        (Some(error), _) => error.message().to_owned(),
        (None, Some(source)) => format!("{cause}: {source}"),
        (None, None) => cause.to_string(),
    }
}
