//! The daemon's socket, port and database, when another process interferes with them.

use std::fs;
use std::net::TcpListener;
use std::path::Path;

use crewline_rig::{World, eventually};

use crate::support::*;

fn bodies(world: &World) -> Vec<String> {
    each(&world.log().into(), "body")
}

/// Counts the messages in a copy of the database's main file, without its write-ahead log.
fn messages_in_a_copy(world: &World) -> Option<i64> {
    let folder = tempfile::tempdir_in(world.root()).unwrap();
    let copy = folder.path().join("copy.db");
    fs::copy(world.crewline_home().join("data.db"), &copy).unwrap();
    let database = rusqlite::Connection::open(copy).unwrap();
    database.query_row("SELECT count(*) FROM messages", [], |row| row.get(0)).ok()
}

#[track_caller]
fn assert_sends_are_refused(world: &World, cause: &str) {
    let error = world.crewline(["send", "human", "lost", "--json"]).run().error();
    assert_error(&error, "storage_failed");
    assert_has(&error["message"], cause);
    assert_eq!(world.check("crewline", "daemon")["status"], "failed");
}

#[test]
fn deleted_socket_is_recreated() {
    for home in ["short".to_owned(), "deep-".repeat(30)] {
        let world = world();
        let home = world.root().join(home);
        fs::rename(world.crewline_home(), &home).unwrap();
        world.set_env("CREWLINE_HOME", &home);
        world.send("human", "before");
        let pid = world.daemon_pid();
        let delete = || fs::remove_file(home.join("daemon.sock").canonicalize().unwrap()).unwrap();
        delete();
        assert_eq!(world.daemon_pid(), pid);
        delete();
        world.send("human", "after");
        assert_eq!(world.daemon_pid(), pid);
    }
}

#[test]
fn database_is_checkpointed_after_write_and_stop() {
    let world = world();
    world.send("human", "one");
    eventually("a checkpoint", || messages_in_a_copy(&world) == Some(1));
    world.send("human", "two");
    world.json(["daemon", "stop"]);
    assert_eq!(messages_in_a_copy(&world), Some(2));
}

#[test]
fn deleted_database_refuses_mail_and_next_start_warns() {
    let world = world();
    world.send("human", "before");
    world.json(["backup", "../backup.db"]);
    sh(&world, world.crewline_home(), "rm data.db*");
    assert_sends_are_refused(&world, "data.db was deleted");

    world.json(["daemon", "stop"]);
    assert_has(world.crewline(["list"]).run().ok().stderr, "the hub started empty");
    assert_eq!(world.crewline(["list"]).run().ok().stderr, "");
    assert_eq!(world.check("crewline", "database")["status"], "warning");

    world.json(["daemon", "stop"]);
    sh(&world, world.crewline_home(), "rm data.db*");
    world.json(["import", "../backup.db"]);
    assert_eq!(bodies(&world), ["before"]);
    assert!(world.check("crewline", "database").is_null());
}

#[test]
fn truncated_database_refuses_mail_and_blocks_start() {
    let world = world();
    world.send("human", "before");
    sh(&world, world.crewline_home(), ": > data.db");
    assert_sends_are_refused(&world, "data.db was emptied");

    world.json(["daemon", "stop"]);
    let error = world.crewline(["list", "--json"]).run().error();
    assert_error(&error, "not_a_database");
    assert_has(&error["message"], "has been emptied");
    sh(&world, world.crewline_home(), "rm data.db*");
    world.send("human", "after");
}

#[test]
fn mail_survives_deleted_wal() {
    let world = world();
    world.send("human", "before");
    sh(&world, world.crewline_home(), "rm data.db-wal data.db-shm");
    assert_sends_are_refused(&world, "data.db-wal was deleted");
    world.json(["daemon", "stop"]);
    assert_eq!(bodies(&world), ["before"]);
}

#[test]
fn replaced_database_is_served_after_restart() {
    let world = world();
    world.send("human", "in the backup");
    world.json(["backup", "../backup.db"]);
    world.send("human", "later");
    fs::rename(world.repo().join("../backup.db"), world.crewline_home().join("data.db")).unwrap();
    assert_sends_are_refused(&world, "data.db was replaced");
    world.json(["daemon", "stop"]);
    assert_eq!(bodies(&world), ["in the backup"]);
}

#[test]
fn database_that_is_copied_over_is_served_after_restart() {
    let world = world();
    world.send("human", "in the backup");
    world.json(["backup", "../backup.db"]);
    world.send("human", "later");
    wait_for_upkeep(&world);
    // Only an idle daemon notices the copy, and it shows that it is idle by noticing a `touch`.
    eventually("the daemon to be idle", || {
        sh(&world, world.crewline_home(), "touch data.db");
        world.crewline(["log"]).run().stderr.contains("data.db was overwritten")
    });
    fs::copy(world.repo().join("../backup.db"), world.crewline_home().join("data.db")).unwrap();
    assert_sends_are_refused(&world, "data.db was overwritten");
    world.json(["daemon", "stop"]);
    assert_eq!(bodies(&world), ["in the backup"]);
}

#[test]
fn fallback_port_is_reused() {
    let (world, taken) = (world(), TcpListener::bind("127.0.0.1:0").unwrap());
    let config = format!("port = {}\n", taken.local_addr().unwrap().port());
    fs::write(world.crewline_home().join("config.toml"), config).unwrap();
    let restart = || {
        world.json(["daemon", "stop"]);
        world.json(["list"]);
        world.url()
    };
    // Try three times, because another test can take the port while the daemon is down.
    assert!((0..3).any(|_| restart() == restart()));
    let configured = format!("http://{}", taken.local_addr().unwrap());
    drop(taken);
    assert_eq!(restart(), configured);
}

#[test]
fn second_daemon_cannot_open_same_database() {
    let world = world();
    world.send("human", "before");
    let (database, link) = (world.crewline_home().join("data.db"), world.root().join("link.db"));
    std::os::unix::fs::symlink(&database, &link).unwrap();
    let second = |path: &Path| {
        let command = world.crewline(["daemon", "--port", "0", "--db"]).arg(path);
        command.arg("--home").arg(world.root().join("second"))
    };
    for path in [&database, &link] {
        let error = second(path).arg("--json").run().error();
        assert_error(&error, "database_in_use");
        assert_has(&error["message"], &format!("pid {}", world.daemon_pid()));
    }
    world.json(["daemon", "stop"]);
    start_daemon(second(&link)).kill();
}
