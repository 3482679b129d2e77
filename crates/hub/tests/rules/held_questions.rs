//! Questions that wait on a person, and what they must not hold up meanwhile.

use crate::fixture::*;

#[test]
fn an_old_open_question_does_not_silence_a_window() {
    let crew = crew();
    let (ann, owner) = (crew.seat("ann"), crew.owner());
    ann.ask("human", "which port?");
    let question = owner.ask("ann", "are you done?");
    ann.wake_up().unwrap();
    ann.conclude("yes");
    assert_eq!(owner.outcome(&question)["response"], "yes");
}

#[test]
fn a_person_is_shown_an_open_question_until_it_is_answered_or_three_days_old() {
    let crew = crew();
    let (ann, owner) = (crew.seat("ann"), crew.owner());
    let [first, second] = ["first", "second"].map(|body| ann.ask("human", body));
    owner.inbox();
    owner.call("get_inbox", json!({ "ack": [first, second] }));
    crew.pass(DAY);
    ann.send("human", "news");
    assert_eq!(owner.bodies(), ["news", "first", "second"]);
    let news = text(&owner.inbox()[0]["id"]);
    assert_eq!(
        owner.call("get_inbox", json!({ "ack": [news], "wait_s": 0.01 }))["messages"],
        json!([])
    );

    owner.reply(&first, "yes");
    assert_eq!(owner.bodies(), ["second"]);
    crew.pass(2 * DAY + SECOND);
    assert_eq!(ann.outcome(&second)["status"], "unanswered");
    assert_eq!(owner.bodies(), [""; 0]);
}

#[test]
fn a_question_to_a_window_that_bypasses_approvals_is_explained_at_once_and_alerts_once() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    bob.report([SeatEvent::Unrestricted(true)]);
    for _ in 0..2 {
        // If it waited, this would take an hour.
        let outcome = ann.call("talk", json!({ "to": "bob", "body": "?", "timeout_s": 3600 }));
        assert_has(&outcome["reason"], "bypasses approvals");
        assert_has(&outcome["hint"], "held until your owner acts");
    }
    assert_eq!(each(&crew.alerts(), "kind"), ["held"]);
}

#[test]
fn a_window_that_bypasses_approvals_takes_a_question_back_only_while_it_waits_on_the_asker() {
    let crew = crew();
    let (ann, bob, cat) = (crew.seat("ann"), crew.seat("bob"), crew.seat("cat"));
    ann.report([SeatEvent::Unrestricted(true)]);
    let question = ann.ask("bob", "review this");
    cat.ask("ann", "from another");
    let back = bob.ask("ann", "which branch?");
    assert_eq!(carried(&ann.wake_up().unwrap()), ["which branch?"]);
    ann.conclude("main");
    assert_eq!(bob.outcome(&back)["response"], "main");

    bob.reply(&question, "fine");
    ann.outcome(&question);
    bob.ask("ann", "one more thing");
    assert!(ann.claim().is_none());
}
