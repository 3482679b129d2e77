//! Loops stop.

use crate::fixture::*;

const RING: [&str; 3] = ["ann", "bob", "cat"];

/// Has each seat that is woken thank the next, in a new thread. Gives the number of wakes.
fn go_round(seats: &[Actor; 3]) -> usize {
    let mut wakes = 0;
    while let Some(at) = seats.iter().position(|seat| seat.wake_up().is_some()) {
        seats[at].send(RING[(at + 1) % 3], "thanks");
        seats[at].conclude("done");
        wakes += 1;
        assert!(wakes < 500, "the ring does not stop");
    }
    wakes
}

fn notices_to_the_owner(crew: &Crew) -> Vec<String> {
    let mail = crew.owner().inbox();
    assert!(mail.iter().all(|message| message["from"] == "crewline"));
    each(&mail, "body")
}

#[test]
fn m9_a_ring_stops_after_a_hundred_hops_and_goes_on_after_resume() {
    let crew = crew();
    let seats = RING.map(|name| crew.seat(name));
    seats[0].send("bob", "thanks");
    assert_eq!(go_round(&seats), 100);
    let held = text(&crew.log().iter().rfind(|it| it["body"] == "thanks").unwrap()["id"]);
    assert_eq!(crew.state(&held), "stored");
    assert_has(crew.reason(&held), "crewline resume");
    let told = notices_to_the_owner(&crew);
    assert_eq!(told.len(), 1);
    assert_has(&told[0], "maxHops");

    crew.set(Key::MaxHops, 5);
    assert_eq!(crew.owner().call("resume", json!({ "name": "all" }))["released"], 1);
    assert_eq!(go_round(&seats), 6);
    assert_eq!(notices_to_the_owner(&crew).len(), 2);
}

#[test]
fn m9_the_owner_is_told_once_however_many_agents_are_stopped() {
    let crew = crew();
    crew.set(Key::MaxHops, 3);
    let seats = RING.map(|name| crew.seat(name));
    crew.owner().send("all", "begin");
    go_round(&seats);
    for seat in seats.iter().chain(&seats) {
        seat.inbox();
        seat.send("all", "more");
    }
    for name in RING {
        assert_has(crew.reason(&crew.script("ci").send(name, "more")), "loop guard");
    }
    assert_eq!(notices_to_the_owner(&crew).len(), 1);
}

#[test]
fn m9_held_mail_is_kept_from_waits_but_not_from_a_look_and_the_owner_still_wakes() {
    let crew = crew();
    crew.set(Key::MaxHops, 1);
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    let id = ann.ask("bob", "well?");
    bob.reply(&id, "held");
    assert_eq!(ann.call("get_inbox", json!({ "wait_s": 0.01 }))["messages"], json!([]));
    let outcome = ann.outcome(&id);
    assert_eq!(outcome["status"], "timeout");
    assert_has(&outcome["reason"], "loop guard");

    crew.owner().send("ann", "from the owner");
    assert_eq!(carried(&ann.wake_up().unwrap()), ["from the owner"]);
    assert_eq!(ann.bodies(), ["held"]);
}

#[test]
fn m9_a_person_typing_or_a_script_sending_starts_the_count_again() {
    let crew = crew();
    crew.set(Key::MaxHops, 2);
    let (ann, bob, ci) = (crew.seat("ann"), crew.seat("bob"), crew.script("ci"));
    for _ in 0..5 {
        ann.start_turn(InputSource::Person);
        bob.start_turn(InputSource::Person);
        bob.reply(&ann.send("bob", "ping"), "pong");
        ann.inbox();
    }
    ann.start_turn(InputSource::Person);
    for _ in 0..5 {
        ci.reply(&ann.send("ci", "ping"), "pong");
        ann.inbox();
    }
    assert_eq!(notices_to_the_owner(&crew), [""; 0]);
}

#[test]
fn m9_wakes_that_agents_cause_are_counted_by_the_hour() {
    let crew = crew();
    crew.set(Key::MaxWakesPerHour, 3);
    let (bob, ci) = (crew.seat("bob"), crew.script("ci"));
    let wakes = |sender: &Actor, times| {
        let woke = |_: &i32| {
            sender.send("bob", "ping");
            bob.wake_up().inspect(|_| bob.conclude("done")).is_some()
        };
        (0..times).filter(woke).count()
    };
    assert_eq!(wakes(&ci, 3), 3);
    assert_eq!(wakes(&crew.owner(), 5), 5);
    crew.pass(60 * MINUTE);
    assert_eq!(wakes(&ci, 6), 3);
    crew.pass(120 * MINUTE);
    assert!(bob.claim().is_none(), "time alone lifted the guard");
    let told = notices_to_the_owner(&crew);
    assert_eq!(told.len(), 1);
    assert_has(&told[0], "maxWakesPerHour");

    crew.owner().call("resume", json!({ "name": "bob" }));
    assert_eq!(carried(&bob.claim().unwrap()).len(), 3);
}

#[test]
fn m9_asking_again_after_every_unanswered_notice_is_a_loop_too() {
    let crew = crew();
    crew.set(Key::MaxHops, 6);
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    let rounds = (0..50).map_while(|_| {
        ann.ask("bob", "well?");
        ann.conclude("asked");
        bob.wake_up()?;
        bob.conclude("");
        ann.wake_up()
    });
    assert_eq!(rounds.count(), 6);
    assert_eq!(notices_to_the_owner(&crew).len(), 1);
}

#[test]
fn m9_taking_another_name_does_not_lift_the_guard() {
    let crew = crew();
    crew.set(Key::MaxWakesPerHour, 1);
    crew.seat("spare").leave();
    let (window, ci) = (crew.window("a"), crew.script("ci"));
    for wakes in [true, false] {
        ci.send("claude", "ping");
        assert_eq!(window.wake_up().is_some(), wakes);
    }
    window.call("register_agent", json!({ "name": "spare" }));
    ci.send("spare", "must not overtake");
    assert!(window.claim().is_none());
    crew.owner().call("resume", json!({ "name": "spare" }));
    assert_eq!(carried(&window.claim().unwrap()), ["ping", "must not overtake"]);
}

#[test]
fn m9_a_later_loop_is_told_of_whatever_became_of_the_last() {
    let crew = crew();
    crew.set(Key::MaxHops, 1);
    let run_into_the_guard = |[one, other]: &[Actor; 2]| {
        one.send(&other.name(), "thanks");
        other.inbox();
        other.send(&one.name(), "thanks");
        let notices = notices_to_the_owner(&crew);
        let latest = notices.last().unwrap();
        assert_has(latest, &format!("to {} in api", one.name()));
        assert_has(latest, "crewline resume api/all");
    };
    let closed = ["a", "b"].map(|conversation| crew.window(conversation));
    run_into_the_guard(&closed);
    closed.iter().for_each(Actor::leave);
    run_into_the_guard(&["ann", "bob"].map(|name| crew.seat(name)));
    crew.pass(31 * MINUTE);
    run_into_the_guard(&["cat", "dan"].map(|name| crew.seat(name)));

    assert_eq!(crew.owner().call("resume", json!({ "name": "all" }))["released"], 3);
}

#[test]
fn a_person_who_types_in_only_one_window_never_meets_the_guard() {
    let crew = crew();
    crew.set(Key::MaxHops, 6);
    crew.set(Key::MaxWakesPerHour, 4);
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    for _ in 0..10 {
        ann.start_turn(InputSource::Person);
        for _ in 0..3 {
            let question = ann.ask("bob", "well?");
            bob.wake_up().unwrap();
            bob.conclude("yes");
            assert_eq!(ann.outcome(&question)["response"], "yes");
        }
        ann.conclude("done");
    }
    assert_eq!(notices_to_the_owner(&crew), [""; 0]);
}

#[test]
fn a_script_that_only_answers_does_not_hide_a_loop() {
    let crew = crew();
    crew.set(Key::MaxHops, 6);
    let (ann, bob, ci) = (crew.seat("ann"), crew.seat("bob"), crew.script("ci"));
    for _ in 0..4 {
        ci.reply(&ann.send("ci", "ping"), "pong");
        ann.job().send("me", "the build has ended");
        ann.inbox();
        bob.reply(&ann.send("bob", "ping"), "pong");
    }
    assert_eq!(notices_to_the_owner(&crew).len(), 1);
}
