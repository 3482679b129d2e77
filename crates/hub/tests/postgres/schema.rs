//! Opening a database: migrating it once, and not touching one that is newer or another program's.

use crewline_hub::{Clock, SCHEMA_VERSION};
use futures_util::future::try_join_all;

use crate::fixture::*;
use crate::{SERVER, TestDatabase};

fn try_to_open(backing: &TestDatabase) -> Result<()> {
    runtime().block_on(open(backing.database(), Clock::default())).map(drop)
}

#[track_caller]
fn assert_refused_untouched(backing: &TestDatabase, code: Code) {
    let before = SERVER.dump(&backing.0);
    let error = try_to_open(backing).unwrap_err();
    assert_eq!(error.code, code, "{error}");
    assert_has(error, &backing.0);
    assert_eq!(SERVER.dump(&backing.0), before);
}

#[test]
fn concurrent_replicas_migrate_once() {
    let backing = TestDatabase::empty();
    let opening = (0..6).map(|_| open(backing.database(), Clock::default()));
    runtime().block_on(try_join_all(opening)).unwrap();
    let counts = "SELECT count(*), max(version) FROM format; SELECT count(*) FROM owners";
    assert_eq!(backing.execute(counts), format!("1|{SCHEMA_VERSION}\n1"));
}

#[test]
fn newer_schema_is_refused_untouched() {
    let backing = TestDatabase::empty();
    try_to_open(&backing).unwrap();
    backing.execute("UPDATE format SET version = version + 1");
    assert_refused_untouched(&backing, Code::SchemaTooNew);
}

#[test]
fn replica_stops_serving_after_newer_migration() {
    let crew = crew();
    crew.backing.execute("UPDATE format SET version = version + 1");
    let code = || crew.owner().try_call("list_agents", json!({})).err().map(|error| error.code);
    crewline_rig::eventually("both to notice", || {
        [code(), code()] == [Some(Code::SchemaTooNew); 2]
    });
}

#[test]
fn another_programs_tables_are_left_alone() {
    let backing = TestDatabase::empty();
    backing.execute(
        "CREATE TABLE public.messages (text text); CREATE SCHEMA crewline AUTHORIZATION crew",
    );
    backing.execute("CREATE TABLE notes (text text)");
    assert_refused_untouched(&backing, Code::NotADatabase);

    // An empty schema that the role owns is enough, without the privilege to create one.
    backing.execute(&format!("DROP TABLE notes; ALTER DATABASE {} OWNER TO rig", backing.0));
    try_to_open(&backing).unwrap();
}

#[test]
fn latin1_database_is_refused() {
    SERVER.sql("postgres", "CREATE DATABASE latin OWNER crew ENCODING LATIN1 TEMPLATE template0");
    assert_refused_untouched(&TestDatabase("latin".into()), Code::NotADatabase);
}

#[test]
fn both_databases_have_the_same_columns_and_indexes() {
    let (backing, folder) = (TestDatabase::empty(), tempfile::tempdir().unwrap());
    try_to_open(&backing).unwrap();
    let ours = backing.execute(
        "SELECT table_name || '.' || column_name || (is_nullable = 'NO')::integer
         FROM information_schema.columns WHERE table_schema = 'crewline'
         UNION SELECT indexname FROM pg_indexes
         WHERE schemaname = 'crewline' AND indexname NOT IN (SELECT conname FROM pg_constraint)",
    );
    let file = folder.path().join("data.db");
    let database = crewline_hub::Database::Sqlite(file.clone());
    runtime().block_on(open(database, Clock::default())).unwrap();
    let sqlite = rusqlite::Connection::open(file).unwrap();
    let theirs = "SELECT t.name || '.' || c.name || (c.\"notnull\" OR c.pk)
                  FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'
                  UNION SELECT name FROM sqlite_schema WHERE type = 'index' AND sql NOT NULL";
    let mut theirs = sqlite.prepare(theirs).unwrap();
    let theirs = theirs.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap);
    let shared = |mut names: Vec<String>| {
        names.retain(|name| !name.starts_with("message_grams") && !name.starts_with("format"));
        names.sort();
        names
    };
    assert_eq!(shared(ours.lines().map(String::from).collect()), shared(theirs.collect()));
}
