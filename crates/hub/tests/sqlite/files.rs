//! Opening a SQLite file, and not touching one that is newer or another program's.

use std::fs;
use std::path::Path;

use crewline_hub::{Clock, Database, SCHEMA_VERSION};
use rusqlite::Connection;

use crate::fixture::*;

fn open(path: &Path) -> Result<()> {
    runtime()
        .block_on(crate::fixture::open(Database::Sqlite(path.into()), Clock::default()))
        .map(drop)
}

#[track_caller]
fn assert_refused_untouched(code: Code, make: impl FnOnce(&Path)) {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("data.db");
    make(&path);
    let before = fs::read(&path).unwrap();
    let error = open(&path).unwrap_err();
    assert_eq!(error.code, code, "{error}");
    assert_has(error, "data.db");
    assert!(fs::read(&path).unwrap() == before);
}

#[test]
fn newer_schema_is_refused_untouched() {
    assert_refused_untouched(Code::SchemaTooNew, |path| {
        open(path).unwrap();
        let newer = SCHEMA_VERSION + 1;
        Connection::open(path).unwrap().pragma_update(None, "user_version", newer).unwrap();
    });
}

#[test]
fn another_programs_database_is_refused_untouched() {
    for sql in [
        "CREATE TABLE notes (text)",
        "PRAGMA journal_mode = WAL; CREATE TABLE notes (text); PRAGMA user_version = 1",
        "PRAGMA application_id = 7",
        "PRAGMA user_version = 1",
    ] {
        assert_refused_untouched(Code::NotADatabase, |path| {
            Connection::open(path).unwrap().execute_batch(sql).unwrap();
        });
    }
}

#[test]
fn non_database_file_is_refused_untouched() {
    for text in ["\n".to_owned(), "notes\n".to_owned(), "notes\n".repeat(1000)] {
        assert_refused_untouched(Code::NotADatabase, |path| fs::write(path, text).unwrap());
    }
}

#[test]
fn empty_file_becomes_reopenable_database() {
    let file = tempfile::tempdir().unwrap();
    let path = file.path().join("data.db");
    fs::write(&path, "").unwrap();
    assert_eq!([open(&path), open(&path)], [Ok(()), Ok(())]);
}
