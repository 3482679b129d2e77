//! When a seat is woken, and with what.

use crate::fixture::*;

#[test]
fn nothing_is_due_without_mail_that_may_wake() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    ann.call("send_message", json!({ "to": "bob", "body": "later", "wake": false }));
    crew.pass(60 * MINUTE);
    assert!(bob.claim().is_none());

    ann.send("bob", "now");
    assert_eq!(carried(&bob.wake_up().unwrap()), ["later", "now"]);
    bob.conclude("noted");
    bob.leave();
    assert!(ann.claim().is_none(), "a receipt or presence woke the sender");
}

#[test]
fn a_body_that_is_long_or_could_break_its_frame_is_left_to_be_fetched() {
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
fn m1_a_dropped_wake_leaves_the_mail_unread_and_is_tried_again() {
    let crew = crew();
    let bob = crew.seat("bob");
    let id = crew.owner().send("bob", "hello");
    bob.post_wake().unwrap();
    crew.pass(10 * SECOND - 1);
    assert!(bob.claim().is_none());
    let again = (0..60).find_map(|_| {
        crew.pass(SECOND);
        bob.wake_up()
    });
    assert_eq!(again.unwrap().unread, 1);
    assert_eq!(crew.state(&id), "woken");
    assert_eq!(bob.bodies(), ["hello"]);
}

#[test]
fn m1_a_failed_wake_is_tried_again_unless_the_client_refuses_wakes() {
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
        crew.pass(5 * MINUTE);
        assert_eq!(bob.claim().is_none(), refused);
    }
}

#[test]
fn m12_one_wake_is_outstanding_for_as_long_as_the_seat_is_not_idle() {
    for state in [Presence::Busy, Presence::Waiting] {
        let crew = crew();
        let bob = crew.seat("bob");
        bob.report([SeatEvent::State(state)]);
        let id = crew.owner().send("bob", "one");
        let wake = bob.post_wake().unwrap();
        for body in ["two", "three"] {
            crew.owner().send("bob", body);
            crew.pass(30 * MINUTE);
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
        crew.pass(3 * SECOND);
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
fn m12_a_model_that_ignores_notices_is_reminded_only_so_often() {
    let crew = crew();
    let bob = crew.seat("bob");
    let id = crew.owner().send("bob", "\u{1b}");
    let wakes = (0..20).filter(|_| {
        crew.pass(10 * MINUTE);
        bob.wake_up().inspect(|_| bob.conclude("ignored")).is_some()
    });
    assert_eq!(wakes.count(), 5);
    assert_has(crew.reason(&id), "still unread");
}

#[test]
fn a_wake_that_is_confirmed_late_is_still_a_read() {
    let crew = crew();
    let bob = crew.seat("bob");
    let id = crew.owner().send("bob", "hello");
    let wake = bob.post_wake().unwrap();
    crew.pass(11 * SECOND);
    assert!(bob.claim().is_none());
    bob.start_turn(InputSource::Wake(wake.id));
    assert_eq!(crew.state(&id), "read");
}

#[test]
fn a_wake_is_held_with_its_reason_until_the_obstacle_goes() {
    let crew = crew();
    let bob = crew.seat("bob");
    bob.report([SeatEvent::Obstacle(Some("its inbox is shut".into()))]);
    let id = crew.owner().send("bob", "hello");
    crew.pass(60 * MINUTE);
    assert!(bob.claim().is_none());
    assert_eq!(crew.reason(&id), "its inbox is shut");
    bob.report([SeatEvent::Obstacle(None)]);
    assert_eq!(carried(&bob.claim().unwrap()), ["hello"]);
}

#[test]
fn an_unrestricted_seat_is_woken_by_its_owner_by_answers_and_by_its_like() {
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
fn one_question_does_not_let_a_peer_wake_an_unrestricted_seat_again_and_again() {
    let crew = crew();
    let (bold, plain) = (crew.seat("bold"), crew.seat("plain"));
    bold.report([SeatEvent::Unrestricted(true)]);
    let id = bold.ask("plain", "well?");
    plain.reply(&id, "answer");
    bold.wake_up().unwrap();
    bold.conclude("thanks");
    let held = plain.reply(&id, "now do something else");
    assert!(bold.claim().is_none());
    assert_has(crew.reason(&held), "wakeUnrestricted");
}

#[test]
fn a_wake_is_withdrawn_if_the_seat_turns_out_to_be_unrestricted() {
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
