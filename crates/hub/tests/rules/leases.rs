//! Leases.

use super::tasks::{add, claim, set, shown, woken_by};
use crate::fixture::*;

#[test]
fn h5_expired_lease_is_refused_and_notes_reach_next_holder() {
    let crew = crew();
    let (lead, ann, bob) = (crew.seat("lead"), crew.seat("ann"), crew.seat("bob"));
    let id = add(&lead, json!({ "assignee": "ann" }));
    let first = claim(&ann, &id).unwrap();
    ann.call("task_update", json!({ "id": id, "lease": 1, "note": "Half is in retry.rs" }));
    assert_eq!(set(&bob, &first, "done").unwrap_err().code, Code::StaleLease);

    crew.advance(MINUTE);
    assert_has(woken_by(&lead), "is open again: ann let its lease lapse");
    assert_has(ann.bodies().concat(), "has lapsed");
    let second = bob.call("task_claim", json!({}));
    assert_eq!(
        (&second["lease"], &second["notes"][0]["text"]),
        (&json!(2), &json!("Half is in retry.rs"))
    );
    for lease in [&first, &second] {
        assert_eq!(set(&ann, lease, "done").unwrap_err().code, Code::StaleLease);
    }
    assert_eq!(set(&bob, &first, "done").unwrap_err().code, Code::StaleLease);
    assert_eq!(set(&bob, &second, "done").unwrap()["status"], "done");
}

#[test]
fn presence_renews_lease_without_updating_task() {
    let crew = crew();
    let (lead, ann) = (crew.seat("lead"), crew.seat("ann"));
    let id = add(&lead, json!({}));
    let claimed = claim(&ann, &id).unwrap();
    for state in [Presence::Busy, Presence::Waiting] {
        ann.report([SeatEvent::State(state)]);
        crew.advance(DAY);
        let task = shown(&crew, &id);
        assert_eq!((&task["holder"], &task["updated_at"]), (&json!("ann"), &claimed["updated_at"]));
    }
    ann.leave();
    assert_has(woken_by(&lead), "ann has gone");
    assert_eq!(shown(&crew, &id)["status"], "open");
}

#[test]
fn retried_claim_returns_original_task_and_lease() {
    let crew = crew();
    let ann = crew.script("ann");
    let (id, _other) = (add(&ann, json!({})), add(&ann, json!({})));
    let retry = || ann.call("task_claim", json!({ "key": "k", "lease_s": 1 }));
    assert_eq!(retry(), retry());
    crew.advance(SECOND);
    assert_eq!((&claim(&ann, &id).unwrap()["lease"], &retry()["lease"]), (&json!(2), &json!(1)));
}

#[test]
fn concurrent_claims_have_one_winner() {
    let crew = crew();
    // Some share a name, as subagents do.
    let claimers: Vec<_> =
        (0..32).map(|number| crew.script(&format!("s{}", number % 24))).collect();
    let race = |input: Value| {
        let begun: Vec<_> =
            claimers.iter().map(|it| (it, it.begin("task_claim", input.clone()))).collect();
        begun.into_iter().map(|(by, call)| by.finish(call)).collect::<Vec<_>>()
    };
    for _ in 0..200 {
        let results = race(json!({ "id": add(&crew.owner(), json!({})) }));
        let refusals: Vec<_> = results.into_iter().filter_map(|it| Some(it.err()?.code)).collect();
        assert_eq!(refusals, [Code::AlreadyClaimed; 31]);
    }
    let added: Vec<_> = (0..20).map(|_| add(&crew.owner(), json!({}))).collect();
    let mut won = each(&race(json!({})).into_iter().flatten().collect::<Vec<_>>(), "id");
    won.sort_by_key(|id| added.iter().position(|it| it == id));
    assert_eq!(won, added);
}

/// A reference model of a task's lease, in which the holder has some idle time left.
#[derive(Default, Clone, Copy)]
struct LeaseModel {
    lease: i64,
    held: Option<(usize, i64)>,
    is_done: bool,
}

#[test]
fn leases_match_reference_model() {
    for seed in 0..4 {
        let (crew, mut random) = (crew(), fastrand::Rng::with_seed(seed));
        let mut agents: Vec<_> = (0..3).map(|number| crew.seat(&format!("a{number}"))).collect();
        let mut is_working = [false; 3];
        let mut tasks: Vec<_> =
            (0..2).map(|_| (add(&crew.owner(), json!({})), LeaseModel::default())).collect();
        for step in 0..150 {
            let (who, which, place) =
                (random.usize(..3), random.usize(..2), format!("seed {seed}, step {step}"));
            let of = |task: &LeaseModel| task.held.is_some_and(|(holder, _)| holder == who);
            let (id, task) = &mut tasks[which];
            match random.u8(..12) {
                _ if task.is_done => {
                    tasks[which] = (add(&crew.owner(), json!({})), LeaseModel::default())
                }
                0..3 => {
                    assert_eq!(claim(&agents[who], id).is_ok(), task.held.is_none(), "{place}");
                    if task.held.is_none() {
                        (task.lease, task.held) = (task.lease + 1, Some((who, MINUTE)));
                    }
                }
                3..6 => {
                    let lease = task.lease - i64::from(random.u8(..4) == 0);
                    let status =
                        random.choice(["claimed", "blocked", "claimed", "open", "done"]).unwrap();
                    let result = set(&agents[who], &json!({ "id": id, "lease": lease }), status);
                    assert_eq!(result.is_ok(), of(task) && lease == task.lease, "{place}");
                    if result.is_ok() {
                        task.is_done = status == "done";
                        task.held =
                            Some((who, MINUTE)).filter(|_| !["open", "done"].contains(&status));
                    }
                }
                6..8 => {
                    let state = random
                        .choice([Presence::Idle, Presence::Idle, Presence::Busy, Presence::Waiting])
                        .unwrap();
                    agents[who].report([SeatEvent::State(state)]);
                    if std::mem::replace(&mut is_working[who], state != Presence::Idle) {
                        tasks
                            .iter_mut()
                            .filter(|it| of(&it.1))
                            .for_each(|it| it.1.held = Some((who, MINUTE)));
                    }
                }
                8 => {
                    agents[who].leave();
                    (agents[who], is_working[who]) = (crew.seat(&format!("a{who}")), false);
                    tasks.iter_mut().filter(|it| of(&it.1)).for_each(|it| it.1.held = None);
                }
                _ => {
                    let millis = random.choice([1, 20 * SECOND, MINUTE - 1, MINUTE]).unwrap();
                    // Upkeep can be late, and nothing may depend on it.
                    if random.bool() {
                        crew.advance(millis)
                    } else {
                        crew.skip(millis)
                    }
                    for (_, task) in &mut tasks {
                        let left = |(holder, left): (usize, i64)| {
                            (holder, if is_working[holder] { left } else { left - millis })
                        };
                        task.held = task.held.map(left).filter(|(_, left)| *left > 0);
                    }
                }
            }
            // Reading a task applies due expiries, so the check does not run at every step.
            for (id, task) in tasks.iter().filter(|it| !it.1.is_done && step % 5 == 0) {
                let (real, holder) = (shown(&crew, id), task.held.map(|it| format!("a{}", it.0)));
                assert_eq!(
                    (&real["holder"], &real["lease"]),
                    (&json!(holder), &json!(task.lease)),
                    "{place}"
                );
            }
        }
    }
}
