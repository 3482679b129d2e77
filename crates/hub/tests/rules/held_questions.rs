//! Questions that are waiting on a person, which must not block other mail.

use crate::fixture::*;

#[test]
fn old_open_question_does_not_block_implicit_answer() {
    let crew = crew();
    let (ann, owner) = (crew.seat("ann"), crew.owner());
    ann.ask("human", "which port?");
    let question = owner.ask("ann", "are you done?");
    ann.wake_up().unwrap();
    ann.complete_turn("yes");
    assert_eq!(owner.outcome(&question)["response"], "yes");
}

#[test]
fn question_to_owner_is_shown_until_answered_or_three_days_old() {
    let crew = crew();
    let (ann, owner) = (crew.seat("ann"), crew.owner());
    let [first, second] = ["first", "second"].map(|body| ann.ask("human", body));
    owner.inbox();
    owner.call("get_inbox", json!({ "ack": [first, second] }));
    crew.advance(DAY);
    ann.send("human", "news");
    assert_eq!(owner.bodies(), ["news", "first", "second"]);
    let news = text(&owner.inbox()[0]["id"]);
    assert_eq!(
        owner.call("get_inbox", json!({ "ack": [news], "wait_s": 0.01 }))["messages"],
        json!([])
    );

    owner.reply(&first, "yes");
    assert_eq!(owner.bodies(), ["second"]);
    crew.advance(2 * DAY + SECOND);
    assert_eq!(ann.outcome(&second)["status"], "unanswered");
    assert_eq!(owner.bodies(), [""; 0]);
}

#[test]
fn question_to_unrestricted_window_returns_early_and_alerts_once() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    bob.report([SeatEvent::Unrestricted(true)]);
    for _ in 0..2 {
        // If `talk` waited, this call would take an hour.
        let outcome = ann.call("talk", json!({ "to": "bob", "body": "?", "timeout_s": 3600 }));
        assert_has(&outcome["reason"], "bypasses approvals");
        assert_has(&outcome["hint"], "held until your owner acts");
    }
    assert_eq!(each(&crew.alerts(), "kind"), ["held"]);
}

#[test]
fn unrestricted_window_accepts_question_only_from_agent_it_awaits() {
    let crew = crew();
    let (ann, bob, cat) = (crew.seat("ann"), crew.seat("bob"), crew.seat("cat"));
    ann.report([SeatEvent::Unrestricted(true)]);
    let question = ann.ask("bob", "review this");
    cat.ask("ann", "from another");
    bob.wake_up().unwrap();
    let back = bob.ask("ann", "which branch?");
    bob.ask("ann", "a second at once");
    assert_eq!(carried(&ann.wake_up().unwrap()), ["which branch?"]);
    ann.complete_turn("main");
    assert_eq!(bob.outcome(&back)["response"], "main");

    bob.reply(&question, "fine");
    ann.outcome(&question);
    bob.ask("ann", "one more thing");
    assert!(ann.claim().is_none());
}

#[test]
fn unrestricted_window_accepts_no_question_back_before_its_own_arrives() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    ann.report([SeatEvent::Unrestricted(true)]);
    ann.ask("bob", "review this");
    bob.ask("ann", "unrelated");
    assert!(ann.claim().is_none());
}
