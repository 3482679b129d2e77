//! Large inputs and results.

use std::fs;

use crewline_rig::Postgres;
use serde_json::json;

use crate::support::*;

const MEBIBYTE: usize = 1 << 20;

#[test]
fn log_returns_requested_count_of_large_messages() {
    let world = world();
    for number in 0..8 {
        world.send("human", &number.to_string().repeat(MEBIBYTE));
    }
    let log = world.json(["log", "-n", "7"]);
    let firsts: String = each(&log["messages"], "body").iter().map(|it| &it[..1]).collect();
    assert_eq!((firsts.as_str(), &log["more"]), ("1234567", &json!(true)));
    assert!(world.crewline(["log"]).run().ok().stdout.len() > 8 * MEBIBYTE);
}

#[test]
fn large_new_file_is_refused_unless_git_treats_it_as_binary() {
    let world = world();
    let attach = || world.crewline(["send", "human", "see", "--attach", "diff", "--json"]).run();
    sh(&world, world.repo(), "echo 1 > small; yes line | head -c 100000000 > 'big data.csv'");
    let error = attach().error();
    assert_error(&error, "too_large");
    assert_has(text(&error["message"]), "\"big data.csv\" of 95.4 MiB");

    let script =
        "truncate -s 2M big*.csv; echo '*.csv -diff' > .gitattributes; truncate -s 2M zeros";
    sh(&world, world.repo(), script);
    let left_out = each(&attach().json()["attached"]["left_out"], "path");
    assert_eq!(left_out, ["big data.csv", "zeros"]);

    sh(&world, world.repo(), "git add .; git commit -qm Add; yes line | head -c 2000000 > small");
    assert_has(text(&attach().error()["hint"]), "\"small\"");
}

#[test]
fn endless_token_certificate_or_key_file_is_refused() {
    let world = world();
    let authority = world.root().join("any.pem");
    fs::write(&authority, "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n")
        .unwrap();
    let hub = format!("https://127.0.0.1:{}", free_port());
    for args in [
        &["mcp", "--token-file", "/dev/zero"][..],
        &["doctor", "--hub", &hub, "--ca", "/dev/zero"],
        &["daemon", "--tls-cert", "/dev/zero", "--tls-key", "/dev/zero"],
        &["daemon", "--tls-cert", authority.to_str().unwrap(), "--tls-key", "/dev/zero"],
    ] {
        // The memory limit stops an unbounded read from exhausting the machine's memory.
        let command = world.command("prlimit").args(["--as=2000000000", "crewline", "--json"]);
        assert_error(&command.args(args).run().error(), "too_large");
    }
}

#[test]
fn import_and_export_use_bounded_memory() {
    let (world, postgres) = (world(), Postgres::start());
    world.send("human", "small");
    world.json(["backup", "../full.db"]);
    let fill = "WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 100)
        INSERT INTO messages (id, owner_id, team_id, seq, thread_id, sender_id, address, question,
                              implicit, sent_at, body)
        SELECT n, owner_id, team_id, seq + n, n, sender_id, address, 0, 0, sent_at, zeroblob(1048576)
        FROM up, (SELECT * FROM messages LIMIT 1)";
    let file = rusqlite::Connection::open(world.repo().join("../full.db")).unwrap();
    file.execute_batch(fill).unwrap();
    let url = postgres.url(&postgres.new_database());
    for args in [
        ["import", "../full.db", "--db", &url],
        ["export", "../from-postgres.db", "--db", &url],
        ["import", "../from-postgres.db", "--db", "../other.db"],
        ["export", "../from-sqlite.db", "--db", "../other.db"],
    ] {
        // The memory limit is less than the total size of the messages.
        let command = world.command("prlimit").args(["--data=80000000", "crewline", "--json"]);
        assert_eq!(command.args(args).run().json()["messages"], 101);
    }
}
