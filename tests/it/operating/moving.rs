//! `backup`, `export` and `import`. `formats.rs` tests moving each released format.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

use crewline_rig::{Postgres, eventually};
use rusqlite::types::Value as SqlValue;
use serde_json::json;

use super::connect;
use crate::postgres::Replica;
use crate::support::*;

#[test]
fn backup_of_busy_hub_is_consistent_and_restorable() {
    let world = world();
    let (mut ann, file) = (connect(&world, "ann"), world.root().join("hub backup.db"));
    let (sent, is_over) = (AtomicUsize::new(0), AtomicBool::new(false));
    let (before, backup) = thread::scope(|scope| {
        scope.spawn(|| {
            for number in (0..900).take_while(|_| !is_over.load(SeqCst)) {
                let message = json!({ "to": "human", "body": format!("number {number}") });
                ann.call("send_message", &message).unwrap();
                sent.fetch_add(1, SeqCst);
            }
        });
        let before = eventually("some mail", || Some(sent.load(SeqCst)).filter(|it| *it > 20));
        let backup = world.crewline(["backup", "--json"]).arg(&file).run();
        is_over.store(true, SeqCst);
        (before, backup.json())
    });
    let count = backup["messages"].as_u64().unwrap() as usize;
    assert!(count >= before, "{backup}");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_error(&world.crewline(["backup", "--json"]).arg(&file).run().error(), "file_error");

    world.json(["daemon", "stop"]);
    sh(&world, world.crewline_home(), "mkdir before && mv data.db* before");
    world.crewline(["import"]).arg(&file).run().ok();
    let expected = Vec::from_iter((0..count).map(|number| format!("number {number}")));
    assert_eq!(each(&world.log().into(), "body"), expected);
    assert_eq!(world.json(["inbox", "--limit", "1000"])["messages"][count - 1]["from"], "ann");
}

#[test]
fn refused_import_changes_nothing() {
    let (source, target) = (world(), world());
    let (good, bad) = (source.root().join("good.db"), source.root().join("bad.db"));
    assert_error(&source.crewline(["backup", "--json"]).arg(&good).run().error(), "file_error");
    source.send("human", &"x".repeat(100_000));
    source.crewline(["export"]).arg(&good).run().ok();
    let import = |file| target.crewline(["import", "--json"]).arg(file).run();

    let bytes = fs::read(&good).unwrap();
    for damaged in [&bytes[..bytes.len() / 2], b"", b"not a database, but long enough to be one"] {
        fs::write(&bad, damaged).unwrap();
        assert_error(&import(&bad).error(), "not_a_database");
    }
    target.send("human", "its own");
    assert_error(&import(&good).error(), "daemon_running");
    target.json(["daemon", "stop"]);
    assert_error(&import(&good).error(), "database_in_use");
    assert_eq!(each(&target.log().into(), "body"), ["its own"]);

    // Import into another home's unused hub, first while it runs and then with a failure late in
    // the copy.
    let unused = world();
    unused.json(["list"]);
    let database = unused.crewline_home().join("data.db");
    let import = || target.crewline(["import", "--json", "--db"]).arg(&database).arg(&good).run();
    assert_error(&import().error(), "daemon_running");
    unused.json(["daemon", "stop"]);
    let fault = "CREATE TRIGGER fault BEFORE INSERT ON deliveries BEGIN SELECT RAISE(ABORT, 'planted'); END";
    rusqlite::Connection::open(&database).unwrap().execute_batch(fault).unwrap();
    let before = rows_in(&database);
    assert_has(import().error(), "planted");
    assert!(rows_in(&database) == before);
}

#[test]
fn postgresql_round_trip_keeps_rows_and_live_replica_blocks_import() {
    let (world, postgres) = (world(), Postgres::start());
    let mut ann = connect(&world, "ann");
    for number in 0..250 {
        ann.call(
            "send_message",
            &json!({ "to": "me", "body": format!("\0{number}字"), "key": number.to_string() }),
        )
        .unwrap();
    }
    let [there, back] = ["there.db", "back.db"].map(|name| world.root().join(name));
    let [url, served] = [(); 2].map(|()| postgres.url(&postgres.new_database()));
    world.crewline(["backup"]).arg(&there).run().ok();
    world.crewline(["import", "--db", &url]).arg(&there).run().ok();
    world.crewline(["export", "--db", &url]).arg(&back).run().ok();
    assert_eq!(rows_in(&there)["messages"].len(), 250);
    assert!(rows_in(&there) == rows_in(&back));

    let replica = Replica::start(crate::support::world(), &served);
    eventually("it to lead", || replica.has_logged("does the upkeep"));
    let refused = world.crewline(["import", "--json", "--db", &served]).arg(&there).run();
    assert_error(&refused.error(), "daemon_running");
}

#[test]
fn station_only_home_has_nothing_to_back_up() {
    let (hub, station) = (world(), world());
    hub.json(["list"]);
    station.send("human", "from before");
    station.json(["daemon", "stop"]);
    start_daemon(station.crewline(["daemon", "--hub", &hub.url(), "--token", &hub.owner_token()]));
    assert_has(station.crewline(["backup", "--json", "stale.db"]).run().error(), &hub.url());
}

/// Returns the rows of every table, except the search index and its progress.
fn rows_in(file: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let database = rusqlite::Connection::open(file).unwrap();
    let rows = |sql: &str| -> Vec<Vec<SqlValue>> {
        let mut query = database.prepare(sql).unwrap();
        let names = Vec::from_iter(query.column_names().map(String::from));
        let kept = names.iter().filter(|name| *name != "index_seq");
        let rows = query.query_map([], |row| kept.clone().map(|name| row.get(&**name)).collect());
        rows.unwrap().map(Result::unwrap).collect()
    };
    let tables = rows(
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'message_grams%'",
    );
    let dump = |table: &[SqlValue]| {
        let [SqlValue::Text(name)] = table else { panic!("{table:?}") };
        let all = rows(&format!("SELECT * FROM {name}"));
        (name.clone(), all.iter().map(|row| format!("{row:?}")).collect())
    };
    tables.iter().map(|table| dump(table)).collect()
}
