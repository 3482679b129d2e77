//! The loop guard, which stops agents from waking each other endlessly.

use crate::fixture::*;

const RING: [&str; 3] = ["ann", "bob", "cat"];

/// Makes each woken seat thank the next, in a new thread. Returns the number of wakes.
fn run_ring(seats: &[Actor; 3]) -> usize {
    let mut wakes = 0;
    while let Some(at) = seats.iter().position(|seat| seat.wake_up().is_some()) {
        seats[at].send(RING[(at + 1) % 3], "thanks");
        seats[at].complete_turn("done");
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
fn m9_ring_stops_after_max_hops_and_continues_on_resume() {
    let crew = crew();
    let seats = RING.map(|name| crew.seat(name));
    seats[0].send("bob", "thanks");
    assert_eq!(run_ring(&seats), 100);
    let held = text(&crew.log().iter().rfind(|it| it["body"] == "thanks").unwrap()["id"]);
    assert_eq!(crew.state(&held), "stored");
    assert_has(crew.reason(&held), "crewline resume");
    let told = notices_to_the_owner(&crew);
    assert_eq!(told.len(), 1);
    assert_has(&told[0], "maxHops");

    crew.set(Key::MaxHops, 5);
    assert_eq!(crew.owner().call("resume", json!({ "name": "all" }))["released"], 1);
    assert_eq!(run_ring(&seats), 6);
    assert_eq!(notices_to_the_owner(&crew).len(), 2);
}

#[test]
fn m9_owner_is_notified_once_per_loop() {
    let crew = crew();
    crew.set(Key::MaxHops, 3);
    let seats = RING.map(|name| crew.seat(name));
    crew.owner().send("all", "begin");
    run_ring(&seats);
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
fn m9_held_mail_is_skipped_by_waits_but_can_be_fetched() {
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
fn m9_person_or_script_resets_hop_count() {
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
fn m9_agent_wakes_are_limited_per_hour() {
    let crew = crew();
    crew.set(Key::MaxWakesPerHour, 3);
    let (bob, ci) = (crew.seat("bob"), crew.script("ci"));
    let wakes = |sender: &Actor, times| {
        let woke = |_: &i32| {
            sender.send("bob", "ping");
            bob.wake_up().inspect(|_| bob.complete_turn("done")).is_some()
        };
        (0..times).filter(woke).count()
    };
    assert_eq!(wakes(&ci, 3), 3);
    assert_eq!(wakes(&crew.owner(), 5), 5);
    crew.advance(60 * MINUTE);
    assert_eq!(wakes(&ci, 6), 3);
    crew.advance(120 * MINUTE);
    assert!(bob.claim().is_none(), "time alone lifted the guard");
    let told = notices_to_the_owner(&crew);
    assert_eq!(told.len(), 1);
    assert_has(&told[0], "maxWakesPerHour");

    crew.owner().call("resume", json!({ "name": "bob" }));
    assert_eq!(carried(&bob.claim().unwrap()).len(), 3);
}

#[test]
fn m9_repeating_unanswered_question_trips_guard() {
    let crew = crew();
    crew.set(Key::MaxHops, 6);
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    let rounds = (0..50).map_while(|_| {
        ann.ask("bob", "well?");
        ann.complete_turn("asked");
        bob.wake_up()?;
        bob.complete_turn("");
        ann.wake_up()
    });
    assert_eq!(rounds.count(), 6);
    assert_eq!(notices_to_the_owner(&crew).len(), 1);
}

#[test]
fn m9_renaming_does_not_lift_guard() {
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
fn m9_each_new_loop_is_reported() {
    let crew = crew();
    crew.set(Key::MaxHops, 1);
    let trip_guard = |[one, other]: &[Actor; 2]| {
        one.send(&other.name(), "thanks");
        other.inbox();
        other.send(&one.name(), "thanks");
        let notices = notices_to_the_owner(&crew);
        let latest = notices.last().unwrap();
        assert_has(latest, &format!("to {} in api", one.name()));
        assert_has(latest, "crewline resume api/all");
    };
    let closed = ["a", "b"].map(|conversation| crew.window(conversation));
    trip_guard(&closed);
    closed.iter().for_each(Actor::leave);
    trip_guard(&["ann", "bob"].map(|name| crew.seat(name)));
    crew.advance(31 * MINUTE);
    trip_guard(&["cat", "dan"].map(|name| crew.seat(name)));

    assert_eq!(crew.owner().call("resume", json!({ "name": "all" }))["released"], 3);
}

#[test]
fn typing_in_one_window_never_trips_guard() {
    let crew = crew();
    crew.set(Key::MaxHops, 6);
    crew.set(Key::MaxWakesPerHour, 4);
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    for _ in 0..10 {
        ann.start_turn(InputSource::Person);
        for _ in 0..3 {
            let question = ann.ask("bob", "well?");
            bob.wake_up().unwrap();
            bob.complete_turn("yes");
            assert_eq!(ann.outcome(&question)["response"], "yes");
        }
        ann.complete_turn("done");
    }
    assert_eq!(notices_to_the_owner(&crew), [""; 0]);
}

#[test]
fn script_replies_do_not_hide_loop() {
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

#[test]
fn prompts_restart_the_count_after_the_clock_is_set_back() {
    let crew = crew();
    crew.set(Key::MaxHops, 6);
    let (ann, bob, cat) = (crew.seat("ann"), crew.seat("bob"), crew.seat("cat"));
    let relay = |prompted: &Actor| {
        prompted.start_turn(InputSource::Person);
        prompted.send("bob", "go");
        prompted.complete_turn("sent");
        for (from, name) in [(&bob, "cat"), (&cat, "bob")] {
            from.wake_up().unwrap();
            from.send(name, "next");
            from.complete_turn("sent");
        }
        bob.wake_up().unwrap();
        bob.complete_turn("done");
    };
    crew.advance(300 * DAY);
    relay(&ann);
    crew.advance(0);
    crew.advance(-300 * DAY);
    crew.advance(0);
    let dan = crew.seat("dan");
    for _ in 0..6 {
        crew.advance(MINUTE);
        relay(&dan);
    }
    assert_eq!(notices_to_the_owner(&crew).len(), 0);
}
