//! Tests that need several hubs on one database. Consecutive calls go to different replicas.

use std::collections::HashSet;

use crate::fixture::*;

#[test]
fn fallback_poll_wakes_wait_without_notification() {
    let crew = crew();
    crew.backing.execute("REVOKE EXECUTE ON FUNCTION pg_notify FROM PUBLIC");
    let ann = crew.script("ann");
    let waits = [(); 2].map(|()| ann.begin("get_inbox", json!({ "wait_s": 86_400, "peek": true })));
    assert_eq!(ann.call("get_inbox", json!({ "wait_s": 1 }))["messages"], json!([]));
    crew.owner().send("ann", "hello");
    ann.run_until("both waits to end", || waits.iter().all(|wait| wait.is_finished()));
    for wait in waits {
        assert_eq!(ann.finish(wait).unwrap()["messages"][0]["body"], "hello");
    }
}

/// While the clock is stopped or has been set back, both replicas count up from nearly the same id.
#[test]
fn replica_skips_ids_used_by_another() {
    let crew = crew();
    let (ann, mut ids) = (crew.script("ann"), HashSet::new());
    for _replica in 0..2 {
        for _ in 0..100 {
            ids.insert(text(&ann.call("task_add", json!({ "title": "Fix it" }))["id"]));
            crew.next_replica();
        }
        crew.next_replica();
    }
    assert_eq!(ids.len(), 200);
}

/// Makes a message whose body is `slow` hang in its commit until the table `gate` has a row.
const HOLD_COMMITS: &str = "
    SET ROLE crew;
    CREATE TABLE gate ();
    CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        WHILE NOT EXISTS (SELECT FROM gate) LOOP PERFORM pg_sleep(0.01); END LOOP; RETURN NULL;
    END $$;
    CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON messages INITIALLY DEFERRED
    FOR EACH ROW WHEN (NEW.body = 'slow') EXECUTE FUNCTION hold()";

fn waits_for(crew: &Crew, event: &str) -> bool {
    let sql = "SELECT wait_event FROM pg_stat_activity WHERE datname = current_database()";
    crew.backing.execute(sql).contains(event)
}

#[test]
fn cursor_does_not_skip_late_commit() {
    let crew = crew();
    let (ann, bob, zoe) = (crew.script("ann"), crew.script("bob"), crew.seat_in("web", "zoe"));
    crew.backing.execute(HOLD_COMMITS);
    let slow = ann.begin("send_message", json!({ "to": "me", "body": "slow" }));
    ann.run_until("the commit to hang", || waits_for(&crew, "PgSleep"));
    let quick = bob.begin("send_message", json!({ "to": "me", "body": "quick" }));
    ann.run_until("the second send", || quick.is_finished() || waits_for(&crew, "transactionid"));

    // Reads and other teams' writes are not blocked.
    zoe.send("me", "elsewhere");
    let before = ann.call("read_log", json!({ "after": 0 }));
    crew.backing.execute("INSERT INTO gate DEFAULT VALUES");
    assert!(ann.finish(slow).is_ok() && bob.finish(quick).is_ok());
    let after = ann.call("read_log", json!({ "after": before["cursor"] }));
    let followed = [items(&before["messages"]), items(&after["messages"])].concat();
    assert_eq!(each(&followed, "body"), ["slow", "quick"]);
}

#[test]
fn unconfirmed_commit_fails_and_keyed_retry_stores_once() {
    let crew = crew();
    let ann = crew.script("ann");
    crew.backing.execute(HOLD_COMMITS);
    let input = json!({ "to": "me", "body": "slow", "key": "k" });
    let send = ann.begin("send_message", input.clone());
    ann.run_until("the commit to hang", || waits_for(&crew, "PgSleep"));
    crew.backing.execute(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
         WHERE datname = current_database() AND usename = 'crew';
         INSERT INTO gate DEFAULT VALUES",
    );
    let error = ann.finish(send).unwrap_err();
    assert_eq!(error.code, Code::DatabaseUnreachable, "{error}");
    assert_has(error, "unconfirmed");
    // Retry on each replica. All their pooled connections are dead.
    let ids = [(); 2].map(|()| text(&ann.call("send_message", input.clone())["id"]));
    assert_eq!([each(&crew.log(), "id"), each(&crew.log(), "id")].concat(), ids);
}

#[test]
fn commit_is_synchronous_despite_database_setting() {
    let crew = crew();
    crew.backing.execute(&format!(
        "ALTER DATABASE {} SET synchronous_commit = off;
         ALTER TABLE messages ADD synced text DEFAULT current_setting('synchronous_commit');
         SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
         WHERE datname = current_database() AND usename = 'crew'",
        crew.backing.0
    ));
    crew.owner().send("me", "hello");
    assert_eq!(crew.backing.execute("SELECT synced FROM messages"), "on");
}
