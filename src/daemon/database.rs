//! What `--db` names.

use std::path::Path;

use crewline_hub::{Database, PostgresAddress};
use crewline_protocol::{Code, Error, Result};
use crewline_station::{Home, Pairing};

use super::LastRun;

/// The database, and the way to name it again from any folder, which holds no password.
pub fn named(text: &str) -> Result<(Database, String)> {
    // A slip in a URL, or libpq's other form, must not become the name of a file, password and all.
    let marks = ["://", "postgres:", "postgresql:", "host=", "dbname=", "password="];
    let signs_in = |part: &str| part.split_once(':').is_some_and(|(_, rest)| rest.contains('@'));
    if marks.iter().any(|mark| text.contains(mark)) || text.split('/').any(signs_in) {
        let address = PostgresAddress::parse(text, std::env::var("PGPASSWORD").ok().as_deref())?;
        let shown = address.to_string();
        return Ok((Database::Postgres(address.into()), shown));
    }
    let path =
        std::path::absolute(text).map_err(|cause| Error::file("find", Path::new(text), cause))?;
    Ok((Database::Sqlite(path.clone()), path.display().to_string()))
}

/// The one that is `given`, or else the home's own.
pub fn chosen(given: Option<String>, home: &Home) -> Result<(Database, String)> {
    if let Some(text) = given {
        return named(&text);
    }
    let LastRun { db, hub, .. } = LastRun::load(home)?;
    // Its `data.db` is then only what it held before.
    if let Some(hub) = Pairing::load(home)?.map(|pairing| pairing.hub).or(hub) {
        return Err(Error::new(Code::InvalidInput, format!("this home uses the hub at {hub}"))
            .hint("Run this on that hub's machine, or give --db to `export` or `import`."));
    }
    match db {
        Some(text) => named(&text),
        None => Ok((Database::Sqlite(home.database()), home.database().display().to_string())),
    }
}
