//! `--db postgres://…`: passwords, TLS, and the errors for an unusable database.

use std::fs;

use crewline_rig::{Postgres, World, eventually};
use serde_json::Value;

use super::Replica;
use crate::support::*;

#[track_caller]
fn refusal(world: &World, url: &str) -> Value {
    world.crewline(["daemon", "--json", "--db", url]).run().error()
}

#[track_caller]
fn assert_serves(world: &World, url: &str) {
    let daemon = start_daemon(world.crewline(["daemon", "--db", url]));
    world.send("human", url);
    world.json(["daemon", "stop"]);
    daemon.wait().ok();
}

#[test]
fn password_is_never_shown_logged_stored_or_inherited() {
    let (postgres, world) = (Postgres::start(), world());
    let plain = postgres.url(&postgres.new_database()).replace("crew@", "guarded@");
    let with = |password: &str| plain.replace('@', &format!(":{}@", password.replace('@', "%40")));
    let mut shown = String::new();
    for command in [
        world.crewline(["daemon", "--db", &with(Postgres::PASSWORD)]),
        world.crewline(["daemon", "--db", &plain]).env("PGPASSWORD", Postgres::PASSWORD),
    ] {
        let (daemon, seen) = (start_daemon(command), world.home().join("environment"));
        world.json(["config", "set", "notify", "env > new && mv new environment", "--global"]);
        world.send("human", "hello");
        shown += &eventually("notify to run", || fs::read_to_string(&seen).ok());
        fs::remove_file(seen).unwrap();
        postgres.kill();
        for command in ["doctor", "list", "status"] {
            shown += &world.crewline([command]).run().to_string();
        }
        postgres.start_again();
        world.json(["daemon", "stop"]);
        shown += &daemon.wait().to_string();
    }

    let on_demand = world.crewline(["list", "--json"]).run().error();
    let wrong = refusal(&world, &with("close-s@same"));
    for (error, hint) in [(&on_demand, "never stored"), (&wrong, "PGPASSWORD")] {
        assert_error(error, "database_refused");
        assert_has(&error["hint"], hint);
    }
    for malformed in [
        &plain.replace('@', ":open-s@same@"),
        "host=db password=open-s@same",
        "guarded:open-sesame@db:5432",
        "postgres//guarded:open-sesame@db/x",
        "postgres://guarded@db/x&password=open-sesame",
    ] {
        let error = refusal(&world, malformed);
        assert_error(&error, "invalid_input");
        shown += &error.to_string();
    }
    shown += &format!("{on_demand}{wrong}{}", sh(&world, world.crewline_home(), "grep -ra '' ."));
    assert_has(&shown, &plain);
    assert!(!shown.contains("open-s") && !shown.contains("close-s"), "{shown}");
}

#[test]
fn passwordless_database_is_reused_by_on_demand_start() {
    let (postgres, world) = (Postgres::start(), world());
    let url = postgres.url(&postgres.new_database());
    assert_serves(&world, &url);
    assert_eq!(world.log()[0]["body"], url);
    assert!(!world.crewline_home().join("data.db").exists());
}

#[test]
fn unusable_database_is_reported_and_not_remembered() {
    let (postgres, world) = (Postgres::start(), world());
    let nowhere = format!("postgres://crew@127.0.0.1:{}/db", free_port());
    for (url, code, words) in [
        (nowhere, "database_unreachable", "Connection refused"),
        (postgres.url("missing"), "database_refused", "Create the database"),
        (postgres.url("postgres"), "database_refused", "owner of the database"),
        (postgres.url("postgres?sslmode=require"), "database_refused", "does not support TLS"),
    ] {
        let error = refusal(&world, &url);
        assert_error(&error, code);
        assert_has(error, words);
    }
    world.send("human", "SQLite is still the default");
}

#[test]
fn down_or_frozen_hosts_are_skipped() {
    let (postgres, world) = (Postgres::start(), world());
    // The kernel accepts connections to this listener, but nothing ever responds.
    let frozen = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let others = format!("@127.0.0.1:{},{},", free_port(), frozen.local_addr().unwrap());
    let url = postgres.url(&postgres.new_database()).replace('@', &others);
    assert_serves(&world, &(url + "?connect_timeout=1"));
}

#[test]
fn each_sslmode_verifies_as_documented() {
    let (postgres, world) = (Postgres::start(), world());
    let (files, database) = (postgres.use_tls(), postgres.new_database());
    let url = |user: &str, host: &str, query: &str| {
        let query = query.replace('$', &files.to_string_lossy());
        format!("postgres://{user}@{host}:{}/{database}?{query}", postgres.port())
    };
    for (host, query) in [
        ("127.0.0.1", "sslmode=require"),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=$/ca.crt"),
        ("localhost", "sslmode=verify-full&sslrootcert=$/ca.crt"),
    ] {
        assert_serves(&world, &url("crew", host, query));
    }
    for (host, query, words) in [
        ("127.0.0.1", "sslmode=verify-full&sslrootcert=$/ca.crt", "not valid for name"),
        ("localhost", "sslmode=verify-full", "UnknownIssuer"),
        ("localhost", "sslmode=verify-ca&sslrootcert=$/other.crt", "UnknownIssuer"),
        ("localhost", "sslmode=require&sslrootcert=$/other.crt", "UnknownIssuer"),
    ] {
        let error = refusal(&world, &url("crew", host, query));
        assert_error(&error, "database_refused");
        assert_has(error, words);
    }
    assert_error(
        &refusal(&world, &url("crew", "localhost", "sslmode=require&sslrootcert=$/no")),
        "file_error",
    );

    assert_error(&refusal(&world, &url("certified", "localhost", "")), "database_refused");
    assert_serves(
        &world,
        &url("certified", "localhost", "sslcert=$/client.crt&sslkey=$/client.key"),
    );

    let _replica = Replica::start(world, &url("crew", "localhost", ""));
    let encrypted = "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
                     WHERE application_name = 'crewline'";
    assert_eq!(postgres.sql(&database, encrypted), "t", "TLS is preferred by default");
}

#[test]
fn replica_respects_pool_size() {
    let postgres = Postgres::start();
    let url = postgres.url(&postgres.new_database()) + "?pool_size=2";
    // Allow the pool's two connections, the listening one, and the migration's, which may be slow
    // to close.
    postgres.sql("db0", "ALTER ROLE crew CONNECTION LIMIT 4");
    let replica = Replica::start(world(), &url);
    let token = replica.token("ann");
    std::thread::scope(|scope| {
        for op in ["send_message", "get_inbox"].repeat(16) {
            scope
                .spawn(|| replica.call(&token, op, serde_json::json!({ "to": "me", "body": "x" })));
        }
    });
    assert_eq!(postgres.sql("db0", "SELECT count(*) FROM messages"), "16");
}
