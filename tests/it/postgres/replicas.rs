//! Two hubs that serve one database, with no caller tied to either.

use std::collections::BTreeSet;
use std::sync::Barrier;
use std::thread;

use crewline_rig::{HttpMcpClient, Postgres, eventually};
use serde_json::{Value, json};

use super::{OWNER, Replica, two_replicas};
use crate::support::*;

#[test]
fn question_on_one_replica_is_answered_on_other() {
    let (_postgres, [one, other]) = two_replicas();
    let (ann, bob) = (one.token("ann"), other.token("bob"));
    let remote = |token, replica: &Replica, args: &[&str]| {
        one.world.with_token(token, ["--json"]).args(args).env("CREWLINE_HUB", &replica.url).spawn()
    };
    let waiting = remote(&bob, &other, &["inbox", "--wait", "60"]);
    let asking = remote(&ann, &one, &["talk", "bob", "Which port?"]);

    let question = waiting.wait().json()["messages"][0].take();
    assert_eq!((&question["from"], &question["body"]), (&json!("ann"), &json!("Which port?")));
    other.call(&bob, "reply", json!({ "id": question["id"], "body": "8080" }));
    assert_eq!(asking.wait().json()["response"], "8080");
}

/// Makes 32 calls at the same time, half on each replica.
fn race(
    replicas: &[Replica; 2],
    op: &str,
    call: impl Fn(usize) -> (String, Value),
) -> Vec<(u16, Value)> {
    let (start, calls) = (&Barrier::new(32), Vec::from_iter((0..32).map(call)));
    thread::scope(|scope| {
        let callers =
            calls.into_iter().zip(replicas.iter().cycle()).map(|((token, input), replica)| {
                scope.spawn(move || {
                    start.wait();
                    replica.post(&token, op, input)
                })
            });
        Vec::from_iter(callers).into_iter().map(|caller| caller.join().unwrap()).collect()
    })
}

#[test]
fn races_across_replicas_keep_names_and_keys_unique() {
    let (_postgres, replicas) = two_replicas();
    let tokens = Vec::from_iter((0..32).map(|number| replicas[0].token(&format!("s{number}"))));

    let named =
        race(&replicas, "register_agent", |n| (tokens[n].clone(), json!({ "name": "lead" })));
    let (winners, losers): (Vec<_>, Vec<_>) = named.iter().partition(|(status, _)| *status == 200);
    assert_eq!(winners.len(), 1);
    losers.iter().for_each(|(_, error)| assert_error(error, "name_taken"));

    let input = json!({ "to": "lead", "body": "once", "key": "k" });
    let sent = race(&replicas, "send_message", |_| (tokens[0].clone(), input.clone()));
    let ids = BTreeSet::from_iter(sent.iter().map(|(_, output)| text(&output["id"])));
    assert_eq!(
        Vec::from_iter(ids),
        each(&replicas[1].call(OWNER, "read_log", json!({}))["messages"], "id")
    );
    assert_eq!(items(&replicas[0].call(OWNER, "read_log", json!({}))["messages"]).len(), 1);
}

#[test]
fn mcp_session_continues_on_other_replica() {
    let (_postgres, [one, other]) = two_replicas();
    let mut client = HttpMcpClient::in_session(&format!("{}/mcp", one.url), OWNER);
    client.call("register_agent", json!({ "name": "ann" })).unwrap();
    one.daemon.kill();
    client.url = format!("{}/mcp", other.url);
    assert_eq!(client.call("list_agents", json!({})).unwrap()["you"], "ann");
}

#[test]
fn upkeep_runs_on_one_replica_and_fails_over() {
    const LEADS: &str = "this replica does the upkeep";
    let (postgres, replicas) = two_replicas();
    let leader = eventually("a leader", || replicas.iter().position(|it| it.has_logged(LEADS)));
    let (leader, other) = (&replicas[leader], &replicas[1 - leader]);
    let is_indexed_by_upkeep = |count: &str| {
        other.call(OWNER, "send_message", json!({ "to": "me", "body": "hello" }));
        eventually("upkeep", || postgres.sql("db0", "SELECT count(*) FROM message_grams") == count);
    };
    is_indexed_by_upkeep("1");
    assert!(!other.has_logged(LEADS));
    assert_eq!(replicas.iter().filter(|it| it.has_logged("migrating")).count(), 1);

    leader.daemon.kill();
    is_indexed_by_upkeep("2");
    assert!(other.has_logged(LEADS));
}

#[test]
fn generated_owner_tokens_coexist_and_explicit_one_replaces_all() {
    let postgres = Postgres::start();
    let database = postgres.url(&postgres.new_database());
    let worlds = [world(), world()];
    let [_one, other] =
        worlds.each_ref().map(|it| start_daemon(it.crewline(["daemon", "--db", &database])));
    let statuses = || {
        worlds.each_ref().map(|it| worlds[0].post(&it.owner_token(), "list_agents", json!({})).0)
    };
    assert_eq!(statuses(), [200; 2]);

    let mut third = Replica::start(world(), &database);
    let status_of = |token: &str| worlds[0].post(token, "list_agents", json!({})).0;
    assert_eq!((statuses(), status_of(OWNER)), ([401; 2], 200));

    let ended = worlds[1].owner_token();
    other.kill();
    let _other = start_daemon(worlds[1].crewline(["daemon", "--db", &database]));
    assert_eq!((statuses(), status_of(&ended)), ([401, 200], 401));
    third.daemon.kill();
    third.start_again();
    assert_eq!((statuses(), status_of(OWNER)), ([401; 2], 200));
}

#[test]
fn shortened_ids_are_found_on_other_replica() {
    let (_postgres, [one, other]) = two_replicas();
    let ann = one.token("ann");
    let task = text(&one.call(&ann, "task_add", json!({ "title": "First" }))["id"]);
    let sent = text(&one.call(&ann, "send_message", json!({ "to": "human", "body": "Hi" }))["id"]);
    let found = other.call(OWNER, "task_list", json!({ "team": "default", "id": task[..5] }));
    assert_eq!(found["tasks"][0]["id"], task);
    let log = other.call(OWNER, "read_log", json!({ "team": "default", "thread": sent[..5] }));
    assert_eq!(log["messages"][0]["id"], sent);
}
