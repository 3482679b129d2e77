//! Replicas and PostgreSQL servers that crash or freeze.

use std::thread;

use crewline_rig::{Signal, eventually, signal};
use serde_json::{Value, json};

use super::{OWNER, Replica, two_replicas};
use crate::support::*;

/// Reads the whole message history of the team `default`, page by page.
fn read_history(replica: &Replica) -> Vec<Value> {
    let (mut messages, mut cursor) = (Vec::new(), json!(0));
    loop {
        let page = replica.call(OWNER, "read_log", json!({ "after": cursor, "limit": 1000 }));
        messages.extend_from_slice(items(&page["messages"]));
        if page["more"] == false {
            return messages;
        }
        cursor = page["cursor"].clone();
    }
}

#[test]
fn outage_is_reported_and_open_waits_survive() {
    let (postgres, [one, other]) = two_replicas();
    let ann = one.token("ann");
    let asking = one.world.crewline(["talk", "ann", "Which port?", "--team", "default"]).spawn();
    let question =
        other.call(&ann, "get_inbox", json!({ "wait_s": 60 }))["messages"][0]["id"].take();
    // Give the asker time for its first database read. A wait survives an outage only after that
    // read.
    other.call(OWNER, "get_inbox", json!({ "wait_s": 1 }));

    postgres.kill();
    let (status, error) = other.post(&ann, "send_message", json!({ "to": "human", "body": "no" }));
    assert_eq!(status, 503);
    assert_error(&error, "database_unreachable");
    let refused = one.world.crewline(["send", "human", "no", "--json"]).run().error();
    assert_error(&refused, "database_unreachable");
    assert_has(&refused["hint"], "a retry with the key");
    for (status, health) in [one.health(), other.health()] {
        assert_eq!((status, &health["writable"]), (503, &json!(false)));
        assert_error(&health, "database_unreachable");
    }
    assert_eq!(one.world.check("crewline", "daemon")["status"], "failed");

    postgres.start_again();
    other.call(&ann, "reply", json!({ "id": question, "body": "8080" }));
    assert_eq!(asking.wait().ok().stdout, "8080\n");
    eventually("health", || [one.health().0, other.health().0] == [200; 2]);
    assert_eq!(each(&read_history(&one).into(), "body"), ["Which port?", "8080"]);
}

#[test]
fn frozen_postgresql_fails_calls_without_hanging() {
    let (postgres, [one, _]) = two_replicas();
    let input = json!({ "to": "me", "body": "once", "key": "k" });
    let pids = postgres.pids();
    pids.iter().for_each(|pid| signal(*pid, Signal::STOP));
    assert_error(&one.post(OWNER, "send_message", input.clone()).1, "database_unreachable");

    pids.iter().for_each(|pid| signal(*pid, Signal::CONT));
    one.call(OWNER, "send_message", input);
    assert_eq!(read_history(&one).len(), 1);
}

#[test]
fn replica_frozen_in_write_does_not_keep_team_locked() {
    let (postgres, [one, other]) = two_replicas();
    let (ann, bob) = (one.token("ann"), one.token("bob"));
    postgres.sql(
        "db0",
        "SET ROLE crew;
         CREATE TABLE gate ();
         CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN
             WHILE NOT EXISTS (SELECT FROM gate) LOOP PERFORM pg_sleep(0.01); END LOOP; RETURN NEW;
         END';
         CREATE TRIGGER dawdle BEFORE INSERT ON messages
         FOR EACH ROW WHEN (NEW.body = 'slow') EXECUTE FUNCTION dawdle()",
    );
    thread::scope(|scope| {
        let slow =
            scope.spawn(|| one.post(&ann, "send_message", json!({ "to": "me", "body": "slow" })));
        let activity = || postgres.sql("db0", "SELECT wait_event FROM pg_stat_activity");
        eventually("the write to be under way", || activity().contains("PgSleep"));
        // If these writes each took the lock in turn, the other replica would time out.
        for _ in 0..4 {
            scope.spawn(|| one.post(&ann, "register_agent", json!({ "name": "ann" })));
        }
        eventually("writes to queue behind it", || activity().matches("tuple").count() == 3);
        one.daemon.signal(Signal::STOP);
        postgres.sql("db0", "INSERT INTO gate DEFAULT VALUES");

        let quick = other.post(&bob, "send_message", json!({ "to": "me", "body": "quick" }));
        one.daemon.signal(Signal::CONT);
        assert_eq!(quick.0, 200, "{}", quick.1);
        let was_accepted = slow.join().unwrap().0 == 200;
        let expected = ["quick", "slow"];
        assert_eq!(
            each(&read_history(&other).into(), "body"),
            expected[..1 + usize::from(was_accepted)]
        );
    });
}
