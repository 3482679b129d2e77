//! Alerts: the owner is told when something needs their attention, and only once.

use crate::fixture::*;

#[test]
fn mail_and_questions_to_owner_raise_alerts() {
    let crew = crew();
    let ann = crew.seat("ann");
    let note = ann.send("human", "all green");
    // Alerts that two replicas raise within one millisecond can come in either order.
    crew.advance(1);
    let question = ann.ask("human", "ship it?");
    ann.call("send_message", json!({ "to": "human", "body": "no hurry", "wake": false }));

    let alerts = crew.alerts();
    assert_eq!(each(&alerts, "kind"), ["mail", "question"]);
    assert_eq!(each(&alerts, "id"), [note, question.clone()]);
    assert_eq!(each(&alerts, "body"), ["all green", "ship it?"]);
    assert_eq!((&alerts[0]["agent"], &alerts[0]["team"]), (&json!("ann"), &json!("api")));
    assert!(crew.alerts().is_empty());
    crew.owner().reply(&question, "yes");
    assert_eq!(ann.outcome(&question)["response"], "yes");
}

#[test]
fn answer_alerts_only_if_owner_was_not_waiting() {
    let crew = crew();
    let (ann, owner) = (crew.seat("ann"), crew.owner());
    let (awaited, forgotten) = (owner.ask("ann", "one?"), owner.ask("ann", "two?"));
    ann.reply(&awaited, "seen at once");
    ann.reply(&forgotten, "seen by nobody");
    owner.outcome(&awaited);
    crew.advance(2 * SECOND);
    assert_eq!(each(&crew.alerts(), "body"), ["seen by nobody"]);
}

#[test]
fn stopped_loop_raises_alert() {
    let crew = crew();
    crew.set(Key::MaxHops, 1);
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    bob.reply(&ann.send("bob", "thanks"), "no, thank you");
    bob.send("ann", "really");
    assert_eq!(each(&crew.alerts(), "kind"), ["loop"]);
}

#[test]
fn dialog_blocking_a_question_alerts_after_one_minute() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    let question = ann.ask("bob", "run the tests");
    bob.wake_up().unwrap();
    for _ in 0..2 {
        bob.report([SeatEvent::State(Presence::Waiting)]);
        crew.advance(59 * SECOND);
        assert!(crew.alerts().is_empty());
        crew.advance(SECOND);
        let alerts = crew.alerts();
        assert_eq!(
            (each(&alerts, "kind"), each(&alerts, "agent")),
            (vec!["waiting".into()], vec!["bob".into()])
        );
        assert_eq!(alerts[0]["id"], question);
        crew.advance(2 * MINUTE);
        assert!(crew.alerts().is_empty());
        bob.report([SeatEvent::State(Presence::Busy)]);
    }
}

#[test]
fn dialog_alerts_only_with_open_question() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    bob.report([SeatEvent::State(Presence::Waiting)]);
    ann.send("bob", "no question");
    crew.advance(10 * MINUTE);
    assert!(crew.alerts().is_empty());
    ann.ask("bob", "are you there?");
    crew.advance(SECOND);
    assert_eq!(each(&crew.alerts(), "kind"), ["waiting"]);
}

#[test]
fn last_resort_station_claims_alert_after_one_minute() {
    let crew = crew();
    let station = crew.actor(crewline_protocol::Who::Station);
    let claim = || station.call("claim_alert", json!({ "is_last_resort": true }));
    crew.seat("ann").send("human", "hello");
    crew.advance(MINUTE - 1);
    assert_eq!(claim(), Value::Null);
    crew.advance(1);
    assert_eq!(claim()["body"], "hello");
}
