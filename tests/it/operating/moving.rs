//! `backup`, `export` and `import`. That every format moves whole is shown in `formats.rs`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

use crewline_rig::eventually;
use serde_json::json;

use super::connect;
use crate::support::*;

#[test]
fn a_backup_of_a_busy_hub_is_one_instant_of_it_and_can_be_served() {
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
    by_hand(world.crewline(["daemon", "--db"]).arg(&file));
    let expected = Vec::from_iter((0..count).map(|number| format!("number {number}")));
    assert_eq!(each(&world.log().into(), "body"), expected);
    assert_eq!(world.json(["inbox", "--limit", "1000"])["messages"][count - 1]["from"], "ann");
}

#[test]
fn an_import_that_is_refused_changes_nothing() {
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
}
