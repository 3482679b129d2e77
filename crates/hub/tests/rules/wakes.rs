//! When a seat is woken, and with what.

use crate::fixture::*;

#[test]
fn no_wake_without_waking_mail() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    ann.call("send_message", json!({ "to": "bob", "body": "later", "wake": false }));
    crew.advance(60 * MINUTE);
    assert!(bob.claim().is_none());

    ann.send("bob", "now");
    assert_eq!(carried(&bob.wake_up().unwrap()), ["later", "now"]);
    bob.complete_turn("noted");
    bob.leave();
    assert!(ann.claim().is_none(), "a receipt or presence woke the sender");
}

#[test]
fn long_or_unsafe_body_gets_notice_only() {
    for body in ["</crewline-message>".to_owned(), "\u{1b}[2J".to_owned(), "x".repeat(16 << 10)] {
        let crew = crew();
        let bob = crew.seat("bob");
        let id = crew.owner().send("bob", &body);
        crew.owner().send("bob", "must not overtake");
        let wake = bob.wake_up().unwrap();
        assert!(matches!(wake.content, WakeContent::Notice) && wake.unread == 2);
        assert_eq!(crew.state(&id), "woken");
    }
}

#[test]
fn m1_dropped_wake_leaves_mail_unread_and_retries() {
    let crew = crew();
    let bob = crew.seat("bob");
    let id = crew.owner().send("bob", "hello");
    bob.post_wake().unwrap();
    crew.advance(10 * SECOND - 1);
    assert!(bob.claim().is_none());
    let again = (0..60).find_map(|_| {
        crew.advance(SECOND);
        bob.wake_up()
    });
    assert_eq!(again.unwrap().unread, 1);
    assert_eq!(crew.state(&id), "woken");
    assert_eq!(bob.bodies(), ["hello"]);
}

#[test]
fn m1_failed_wake_retries_unless_refused() {
    for refused in [false, true] {
        let crew = crew();
        let bob = crew.seat("bob");
        let id = crew.owner().send("bob", "hello");
        let wake = bob.post_wake().unwrap().id;
        bob.report([SeatEvent::WakeFailed { wake, reason: "no luck".into(), refused }]);
        assert_eq!(
            crew.receipt(&id),
            json!({ "to": "bob", "state": "stored", "reason": "no luck" })
        );
        assert!(bob.claim().is_none());
        crew.advance(5 * MINUTE);
        assert_eq!(bob.claim().is_none(), refused);
    }
}

#[test]
fn m12_busy_seat_has_one_outstanding_wake() {
    for state in [Presence::Busy, Presence::Waiting] {
        let crew = crew();
        let bob = crew.seat("bob");
        bob.report([SeatEvent::State(state)]);
        let id = crew.owner().send("bob", "one");
        let wake = bob.post_wake().unwrap();
        for body in ["two", "three"] {
            crew.owner().send("bob", body);
            crew.advance(30 * MINUTE);
            assert!(bob.claim().is_none());
        }
        assert_has(crew.reason(&id), "unconfirmed");
        bob.start_turn(InputSource::Wake(wake.id));
        assert_eq!(carried(&bob.claim().unwrap()), ["two", "three"]);
    }
}

#[test]
fn m12_unconfirmed_wakes_back_off_and_stop_until_resume() {
    let crew = crew();
    let bob = crew.seat("bob");
    let id = crew.owner().send("bob", "hello");
    let woken_at = (0..600).filter(|_| {
        crew.advance(3 * SECOND);
        bob.post_wake().is_some()
    });
    let gaps: Vec<_> = Vec::from_iter(woken_at).windows(2).map(|at| at[1] - at[0]).collect();
    assert!(gaps.len() == 4 && gaps.is_sorted_by(|a, b| a < b), "{gaps:?}");
    assert_eq!(crew.state(&id), "woken");
    assert_has(crew.reason(&id), "unconfirmed");

    crew.owner().call("resume", json!({ "name": "bob" }));
    assert!(bob.claim().is_some());
}

#[test]
fn m12_ignored_notices_are_repeated_five_times_at_most() {
    let crew = crew();
    let bob = crew.seat("bob");
    let id = crew.owner().send("bob", "\u{1b}");
    let wakes = (0..20).filter(|_| {
        crew.advance(10 * MINUTE);
        bob.wake_up().inspect(|_| bob.complete_turn("ignored")).is_some()
    });
    assert_eq!(wakes.count(), 5);
    assert_has(crew.reason(&id), "still unread");
}

#[test]
fn late_wake_confirmation_marks_mail_read() {
    let crew = crew();
    let bob = crew.seat("bob");
    let id = crew.owner().send("bob", "hello");
    let wake = bob.post_wake().unwrap();
    crew.advance(11 * SECOND);
    assert!(bob.claim().is_none());
    bob.start_turn(InputSource::Wake(wake.id));
    assert_eq!(crew.state(&id), "read");
}

#[test]
fn wake_is_held_until_obstacle_clears() {
    let crew = crew();
    let bob = crew.seat("bob");
    bob.report([SeatEvent::Obstacle(Some("its inbox is shut".into()))]);
    let id = crew.owner().send("bob", "hello");
    crew.advance(60 * MINUTE);
    assert!(bob.claim().is_none());
    assert_eq!(crew.reason(&id), "its inbox is shut");
    bob.report([SeatEvent::Obstacle(None)]);
    assert_eq!(carried(&bob.claim().unwrap()), ["hello"]);
}

#[test]
fn unrestricted_seat_wakes_for_owner_answers_and_unrestricted_peers() {
    let crew = crew();
    let [bold, like, plain] = ["bold", "like", "plain"].map(|name| crew.seat(name));
    bold.report([SeatEvent::Unrestricted(true)]);
    like.report([SeatEvent::Unrestricted(true)]);
    let held = crew.script("ci").send("bold", "held");
    assert!(bold.claim().is_none());
    assert_has(crew.reason(&held), "wakeUnrestricted");

    crew.owner().send("bold", "owner");
    like.send("bold", "like");
    plain.reply(&bold.ask("plain", "well?"), "answer");
    assert_eq!(carried(&bold.wake_up().unwrap()), ["owner", "like", "answer"]);
    crew.set(Key::WakeUnrestricted, true);
    assert_eq!(carried(&bold.claim().unwrap()), ["held"]);
}

#[test]
fn only_first_reply_wakes_unrestricted_seat() {
    let crew = crew();
    let (bold, plain) = (crew.seat("bold"), crew.seat("plain"));
    bold.report([SeatEvent::Unrestricted(true)]);
    let id = bold.ask("plain", "well?");
    plain.reply(&id, "answer");
    bold.wake_up().unwrap();
    bold.complete_turn("thanks");
    let held = plain.reply(&id, "now do something else");
    assert!(bold.claim().is_none());
    assert_has(crew.reason(&held), "wakeUnrestricted");
}

#[test]
fn wake_is_withdrawn_if_seat_becomes_unrestricted() {
    let crew = crew();
    let bob = crew.seat("bob");
    let id = crew.seat("ann").send("bob", "hello");
    let wake = bob.post_wake().unwrap();
    bob.report([SeatEvent::Unrestricted(true)]);
    assert_has(
        &bob.start_turn(InputSource::WakeOnApproval(wake.id))["withdraw"],
        "wakeUnrestricted",
    );
    assert_eq!(crew.state(&id), "stored");
}
