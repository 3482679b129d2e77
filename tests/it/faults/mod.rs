//! The fault run: agents work while hubs and PostgreSQL are killed and connections are cut, and
//! then their history is checked. `scripts/soak` runs it at full length.
//!
//! `FAULT_SEED` chooses the faults and each agent's actions, but not how they interleave.

mod agents;
mod history;

use std::thread;

use crewline_rig::{Postgres, Relay, eventually};
use fastrand::Rng;
use serde_json::json;

use self::agents::Crew;
use self::history::{Event, Violation, violations};
use crate::postgres::{OWNER, Replica, two_replicas};
use crate::support::*;

#[test]
fn a_hub_on_sqlite_survives_kills_and_cuts() {
    assert_eq!(violations(&run(&mut [on_sqlite()], None, rounds())), []);
}

#[test]
fn replicas_on_postgresql_survive_kills_and_cuts() {
    let (postgres, mut replicas) = two_replicas();
    assert_eq!(violations(&run(&mut replicas, Some(&postgres), rounds())), []);
}

#[test]
fn planted_message_loss_is_detected() {
    let hub = on_sqlite();
    let plant = "CREATE TRIGGER lose BEFORE INSERT ON deliveries
        WHEN (SELECT CAST(body AS TEXT) FROM messages WHERE id = NEW.message_id) = 'sender-1 2'
        BEGIN SELECT RAISE(IGNORE); END";
    let database = rusqlite::Connection::open(hub.world.crewline_home().join("data.db")).unwrap();
    database.execute_batch(plant).unwrap();
    assert_eq!(violations(&run(&mut [hub], None, 1)), [Violation::Lost("sender-1 2".into())]);
}

fn on_sqlite() -> Replica {
    let world = world();
    let database = world.crewline_home().join("data.db");
    Replica::start(world, database.to_str().unwrap())
}

fn rounds() -> usize {
    if is_soak_run() { 150 } else { 3 }
}

#[derive(Clone, Copy)]
enum Fault {
    KillHub,
    Cut,
    KillPostgres,
}

/// Runs the agents under faults and returns their history.
///
/// Each round injects every fault once, in random order. Every worker makes progress between
/// faults.
#[expect(clippy::print_stdout, reason = "a failure, and `scripts/soak`, show it")]
fn run(hubs: &mut [Replica], postgres: Option<&Postgres>, rounds: usize) -> Vec<Event> {
    let seed = std::env::var("FAULT_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = Rng::with_seed(seed);
    let port_of = |hub: &Replica| hub.url.rsplit(':').next().unwrap().parse().unwrap();
    let links = Vec::from_iter(hubs.iter().map(|hub| Relay::to(port_of(hub))));
    let crew = Crew::new(&links, |name| hubs[0].token(name));
    let mut faults = vec![Fault::KillHub, Fault::Cut];
    faults.extend(postgres.map(|_| Fault::KillPostgres));

    thread::scope(|scope| {
        let _working = crew.start(scope, random.fork());
        for _ in 0..rounds {
            random.shuffle(&mut faults);
            for fault in &faults {
                crew.wait_for_progress(random.usize(2..5));
                let (which, failed) = (random.usize(..hubs.len()), crew.failed_calls());
                let wait_for_failed_call =
                    || eventually("a call to fail", || crew.failed_calls() > failed);
                match (fault, postgres) {
                    (Fault::KillPostgres, Some(postgres)) => {
                        postgres.kill();
                        wait_for_failed_call();
                        postgres.start_again();
                    }
                    (Fault::Cut, _) => {
                        links[which].cut();
                        wait_for_failed_call();
                        links[which].restore();
                    }
                    _ => {
                        hubs[which].daemon.kill();
                        wait_for_failed_call();
                        hubs[which].start_again();
                    }
                }
            }
        }
        crew.wait_for_progress(2);
    });

    let (failed, mut history) = (crew.failed_calls(), crew.into_history());
    let mut page = json!({ "cursor": 0 });
    while page["more"] != false {
        page = hubs[0].call(OWNER, "read_log", json!({ "after": page["cursor"], "limit": 1000 }));
        let mail = items(&page["messages"]).iter().filter(|it| it["from"] != "crewline");
        history.extend(mail.map(|it| Event::Recorded(text(&it["body"]))));
    }
    let (faults, events) = (rounds * faults.len(), history.len());
    println!("FAULT_SEED={seed}: {faults} faults, {failed} calls cut short, {events} events");
    history
}
