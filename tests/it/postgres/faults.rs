//! Replicas and PostgreSQL that die or freeze.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use crewline_rig::{Signal, eventually, signal};
use serde_json::{Value, json};

use super::{OWNER, Replica, two_replicas};
use crate::support::*;

/// Reads the whole record of the team `default` by its cursor.
fn record(replica: &Replica) -> Vec<Value> {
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
fn killing_a_replica_and_then_postgresql_under_senders_loses_doubles_and_reorders_nothing() {
    let (postgres, mut replicas) = two_replicas();
    let reader = replicas[0].token("reader");
    let tokens = Vec::from_iter((0..8).map(|number| replicas[0].token(&format!("s{number}"))));
    let urls = replicas.each_ref().map(|replica| replica.url.clone());
    let (is_over, accepted, refused) =
        (AtomicBool::new(false), AtomicUsize::new(0), AtomicUsize::new(0));

    // As behind a balancer: a call that fails is made again, on either, with the same key.
    let call = |token: &str, op: &str, input: Value| {
        eventually("a call to succeed", || {
            let (status, output) = try_post(fastrand::choice(&urls)?, token, op, &input)?;
            if status != 200 {
                assert_error(&output, "database_unreachable");
                refused.fetch_add(1, Ordering::SeqCst);
            }
            (status == 200).then_some(output)
        })
    };
    let keep_sending = |token: &String| {
        let send = |number: usize| {
            let input =
                json!({ "to": "reader", "body": number.to_string(), "key": number.to_string() });
            let id = text(&call(token, "send_message", input)["id"]);
            accepted.fetch_add(1, Ordering::SeqCst);
            id
        };
        (0..5000).take_while(|_| !is_over.load(Ordering::SeqCst)).map(send).collect::<Vec<_>>()
    };
    let (mut read, mut ack) = (Vec::<Value>::new(), Vec::new());
    let mut read_on = |wait_s| {
        let inbox = call(&reader, "get_inbox", json!({ "ack": ack, "wait_s": wait_s }));
        read.extend_from_slice(items(&inbox["messages"]));
        ack = each(&inbox["messages"], "id");
        !ack.is_empty()
    };
    let more_is_accepted = || {
        let target = accepted.load(Ordering::SeqCst) + 40;
        eventually("more to be accepted", || accepted.load(Ordering::SeqCst) >= target);
    };

    let sent: Vec<_> = thread::scope(|scope| {
        let senders =
            Vec::from_iter(tokens.iter().map(|token| scope.spawn(|| keep_sending(token))));
        scope.spawn(|| {
            while !is_over.load(Ordering::SeqCst) {
                read_on(1);
            }
        });
        let faults = scope.spawn(|| {
            for round in 0..4 {
                more_is_accepted();
                replicas[round % 2].daemon.kill();
                more_is_accepted();
                replicas[round % 2].start_again();
                more_is_accepted();
                let before = refused.load(Ordering::SeqCst);
                postgres.kill();
                eventually("calls to be refused", || refused.load(Ordering::SeqCst) > before);
                postgres.start_again();
            }
            more_is_accepted();
        });
        let faults = faults.join();
        is_over.store(true, Ordering::SeqCst);
        faults.unwrap();
        senders.into_iter().map(|sender| sender.join().unwrap()).collect()
    });
    while read_on(0) {}

    let stored = record(&replicas[0]);
    for (number, accepted) in sent.iter().enumerate() {
        for (place, messages) in [("the record", &stored), ("the inbox", &read)] {
            let own = messages.iter().filter(|message| message["from"] == format!("s{number}"));
            let ids = Vec::from_iter(own.map(|message| text(&message["id"])));
            assert_eq!(&ids, accepted, "s{number} in {place}");
        }
    }
    assert_eq!(replicas[1].call(&reader, "list_agents", json!({}))["agents"][0]["unread"], 0);
}

#[test]
fn while_postgresql_is_down_calls_and_health_say_so_and_open_waits_outlast_it() {
    let (postgres, [one, other]) = two_replicas();
    let ann = one.token("ann");
    let asking = one.world.crewline(["talk", "ann", "Which port?", "--team", "default"]).spawn();
    let question =
        other.call(&ann, "get_inbox", json!({ "wait_s": 60 }))["messages"][0]["id"].take();
    // Long enough for the asker's first look, which a wait needs before it can outlast anything.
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
    assert_eq!(each(&record(&one).into(), "body"), ["Which port?", "8080"]);
}

#[test]
fn a_postgresql_that_has_frozen_fails_calls_and_does_not_hang_them() {
    let (postgres, [one, _]) = two_replicas();
    let input = json!({ "to": "me", "body": "once", "key": "k" });
    let pids = postgres.pids();
    pids.iter().for_each(|pid| signal(*pid, Signal::STOP));
    assert_error(&one.post(OWNER, "send_message", input.clone()).1, "database_unreachable");

    pids.iter().for_each(|pid| signal(*pid, Signal::CONT));
    one.call(OWNER, "send_message", input);
    assert_eq!(record(&one).len(), 1);
}

#[test]
fn a_replica_that_freezes_in_a_write_does_not_keep_its_team_locked() {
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
        // If each had the lock in its turn, they would outlast the other replica's patience.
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
        assert_eq!(each(&record(&other).into(), "body"), expected[..1 + usize::from(was_accepted)]);
    });
}
