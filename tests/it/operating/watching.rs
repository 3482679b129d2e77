//! Metrics, health probes, the JSON log and graceful shutdown.

use crewline_rig::{Connection, Signal, eventually, http};
use serde_json::{Value, json};

use super::{connect, wait_for_metric};
use crate::support::*;
use crate::tidy::read;

#[test]
fn metrics_are_accurate_and_administrator_only() {
    let world = world();
    let (mut ann, mut bob) = (connect(&world, "ann"), connect(&world, "bob"));
    let scraper =
        text(&world.json(["token", "prometheus", "--team", "ops", "--only-team"])["token"]);
    let mut prometheus = Connection::open(&world.url(), &scraper).unwrap();
    ann.call("talk", &json!({ "to": "human", "body": "secret words", "timeout_s": 0 })).unwrap();
    ann.call("send_message", &json!({ "to": "nobody", "body": "x" })).unwrap_err();
    bob.begin("get_inbox", &json!({ "wait_s": 60 })).unwrap();
    wait_for_metric(&mut prometheus, "crewline_waits", |it| it == 1.0);
    for (series, value) in [
        (r#"calls_total{operation="send_message",result="unknown_recipient"}"#, 1.0),
        (r#"calls_total{operation="talk",result="ok"}"#, 1.0),
        (r#"call_seconds_count{operation="talk"}"#, 1.0),
        ("connections", 3.0),
        ("writable", 1.0),
        ("leader", 1.0),
        ("agents", 3.0),
        ("unread_messages", 1.0),
        ("open_questions", 1.0),
    ] {
        let found = prometheus.metric(&format!("crewline_{series}")).unwrap();
        assert_eq!(found, Some(value), "{series}");
    }
    drop(bob);
    wait_for_metric(&mut prometheus, "crewline_waits", |it| it == 0.0);

    let scrape = |token: &str| {
        let bearer = format!("Bearer {token}");
        http("GET", &(world.url() + "/metrics"), &[("Authorization", &bearer)], b"").unwrap()
    };
    let alice = text(&world.json(["owner", "add", "alice"])["token"]);
    assert_eq!((scrape("guess").0, scrape(&alice).0), (401, 403));
    let (all, manual) = (scrape(&scraper).1, read("docs/guides/deployment.md"));
    assert!(all.ends_with("# EOF\n") && !all.contains("secret words"), "{all}");
    for name in all.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()) {
        assert_has(&manual, &format!("`{name}"));
    }
}

#[test]
fn unwritable_hub_is_live_but_not_ready() {
    let world = world();
    let mut ann = connect(&world, "ann");
    let (pid, url) = (world.daemon_pid().to_string(), world.url());
    let probes =
        || ["/live", "/ready"].map(|it| http("GET", &(url.clone() + it), &[], b"").unwrap().0);
    let limit = |bytes: &str| {
        world.command("prlimit").args(["--pid", &pid, &format!("--fsize={bytes}:")]).run().ok();
    };
    assert_eq!(probes(), [200, 200]);
    limit("4096");
    eventually("it not to be ready", || probes() == [200, 503]);
    assert_eq!(ann.metric("crewline_writable").unwrap(), Some(0.0));
    limit("unlimited");
    eventually("it to be ready", || probes() == [200, 200]);
}

#[test]
fn sigterm_ends_waits_finishes_calls_and_is_logged_as_json() {
    let world = world();
    let daemon = start_daemon(world.crewline(["daemon", "--log-json"]));
    let [mut waiter, mut sender, mut stalled, mut watcher] =
        ["ann", "bob", "cat", "dan"].map(|name| connect(&world, name));
    waiter.begin("get_inbox", &json!({ "wait_s": 3600 })).unwrap();
    let send = sender.request("send_message", &json!({ "to": "human", "body": "last words" }));
    let (start, end) = send.split_at(send.len() - 5);
    sender.write(start).unwrap();
    // This request is never completed, and must not keep the daemon from stopping.
    stalled.write(start).unwrap();
    wait_for_metric(&mut watcher, "crewline_waits", |it| it == 1.0);

    daemon.signal(Signal::TERM);
    assert_has(waiter.read().err().unwrap(), "daemon_stopped");
    sender.write(end).unwrap();
    let id = text(&sender.read().unwrap().json().unwrap()["id"]);
    let log = daemon.wait().ok().stderr;
    assert_eq!(each(&world.log().into(), "id"), [id]);

    let lines = Value::from_iter(log.lines().map(|line| line.parse::<Value>().unwrap()));
    assert_eq!(each(&lines, "message"), ["serving", "stopped"]);
    assert_eq!(each(&lines, "level"), ["INFO", "INFO"]);
    assert!(lines[0]["timestamp"].is_string() && lines[0]["pid"] == daemon.pid(), "{lines}");
}

#[test]
fn sigterm_stops_daemon_with_stuck_writes() {
    let world = world();
    let daemon = start_daemon(world.crewline(["daemon", "--log-json"]));
    let mut senders = ["ann", "bob", "cat"].map(|name| connect(&world, name));
    let database = rusqlite::Connection::open(world.crewline_home().join("data.db")).unwrap();
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    for sender in &mut senders {
        // The first call's answer shows that the hub has read the second.
        let calls =
            [("list_agents", json!({})), ("send_message", json!({ "to": "human", "body": "x" }))];
        sender.write(&calls.map(|(op, input)| sender.request(op, &input)).concat()).unwrap();
        sender.read().unwrap();
    }
    daemon.signal(Signal::TERM);
    assert_has(daemon.wait().stderr, "the database has not closed");
    assert!(senders.iter_mut().all(|sender| sender.read().is_err()));
}
