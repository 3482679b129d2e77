//! A person who has walked away is told when they are needed, and only once.

use crate::fixture::*;

#[test]
fn mail_and_questions_to_the_owner_each_raise_one() {
    let crew = crew();
    let ann = crew.seat("ann");
    let note = ann.send("human", "all green");
    // Those that two replicas raise within one millisecond come in either order.
    crew.pass(1);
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
fn an_answer_raises_one_only_if_the_owner_was_not_waiting_for_it() {
    let crew = crew();
    let (ann, owner) = (crew.seat("ann"), crew.owner());
    let (awaited, forgotten) = (owner.ask("ann", "one?"), owner.ask("ann", "two?"));
    ann.reply(&awaited, "seen at once");
    ann.reply(&forgotten, "seen by nobody");
    owner.outcome(&awaited);
    crew.pass(2 * SECOND);
    assert_eq!(each(&crew.alerts(), "body"), ["seen by nobody"]);
}

#[test]
fn a_stopped_loop_raises_one() {
    let crew = crew();
    crew.set(Key::MaxHops, 1);
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    bob.reply(&ann.send("bob", "thanks"), "no, thank you");
    bob.send("ann", "really");
    assert_eq!(each(&crew.alerts(), "kind"), ["loop"]);
}

#[test]
fn a_minute_on_a_dialog_with_a_question_open_raises_one_for_each_dialog() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    let question = ann.ask("bob", "run the tests");
    bob.wake_up().unwrap();
    for _ in 0..2 {
        bob.report([SeatEvent::State(Presence::Waiting)]);
        crew.pass(59 * SECOND);
        assert!(crew.alerts().is_empty());
        crew.pass(SECOND);
        let alerts = crew.alerts();
        assert_eq!(
            (each(&alerts, "kind"), each(&alerts, "agent")),
            (vec!["waiting".into()], vec!["bob".into()])
        );
        assert_eq!(alerts[0]["id"], question);
        crew.pass(2 * MINUTE);
        assert!(crew.alerts().is_empty());
        bob.report([SeatEvent::State(Presence::Busy)]);
    }
}

#[test]
fn a_dialog_that_holds_up_nobody_raises_none_until_it_does() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    bob.report([SeatEvent::State(Presence::Waiting)]);
    ann.send("bob", "no question");
    crew.pass(10 * MINUTE);
    assert!(crew.alerts().is_empty());
    ann.ask("bob", "are you there?");
    crew.pass(SECOND);
    assert_eq!(each(&crew.alerts(), "kind"), ["waiting"]);
}

#[test]
fn a_station_that_cannot_show_one_takes_it_only_after_a_minute() {
    let crew = crew();
    let station = crew.actor(crewline_protocol::Who::Station);
    let claim = || station.call("claim_alert", json!({ "is_last_resort": true }));
    crew.seat("ann").send("human", "hello");
    crew.pass(MINUTE - 1);
    assert_eq!(claim(), Value::Null);
    crew.pass(1);
    assert_eq!(claim()["body"], "hello");
}
