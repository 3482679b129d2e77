//! A window whose client is at a usage limit, signed out or out of context.

use crewline_protocol::ops::{Blocker, FailureCause};

use crate::fixture::*;

impl Actor<'_> {
    pub fn fail_turn(&self, cause: FailureCause, resets_in: Option<i64>) {
        let resets_at = resets_in
            .map(|delay| jiff::Timestamp::from_millisecond(self.crew.now() + delay).unwrap());
        self.report([SeatEvent::Blocked(Blocker { cause, resets_at })]);
        self.end_turn(TurnEnd::Failed);
    }
}

#[test]
fn usage_limit_is_reported_alerts_once_and_resets() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    let first = ann.ask("bob", "first");
    bob.wake_up().unwrap();
    bob.fail_turn(FailureCause::UsageLimit, Some(120 * MINUTE));
    crew.advance(60 * MINUTE);
    bob.start_turn(InputSource::Person);
    assert!(bob.claim().is_none());
    bob.fail_turn(FailureCause::UsageLimit, Some(60 * MINUTE));

    for question in [&first, &ann.ask("bob", "second")] {
        let outcome = ann.outcome(question);
        assert_eq!(
            (&outcome["status"], &outcome["cause"]),
            (&json!("unanswered"), &json!("usage_limit"))
        );
        assert_has(crew.reason(question), "at its usage limit until");
    }
    let listed = crew.agent("bob");
    assert!(listed["state"] == "waiting" && listed["limited_until"].is_string(), "{listed}");
    assert_has(&crew.owner().call("get_overview", json!({}))["needs"], "usage limit");
    assert_eq!(each(&crew.alerts(), "kind"), ["blocked"]);
    assert!(bob.claim().is_none());

    crew.advance(60 * MINUTE);
    assert_eq!(
        (&crew.agent("bob")["state"], &crew.agent("bob")["cause"]),
        (&json!("idle"), &Value::Null)
    );
    assert_eq!(carried(&bob.wake_up().unwrap()), ["first", "second"]);
    bob.reply(&first, "at last");
    assert_eq!(ann.outcome(&first)["response"], "at last");
}

#[test]
fn expired_login_retries_on_question_resume_or_completed_turn() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    let fail = || {
        bob.wake_up().unwrap();
        bob.fail_turn(FailureCause::LoginExpired, None);
    };
    ann.send("bob", "mail");
    fail();
    let question = ann.ask("bob", "too soon");
    crew.advance(DAY);
    assert!(bob.claim().is_none());
    ann.ask("bob", "later");
    fail();
    crew.owner().call("resume", json!({ "name": "bob" }));
    fail();
    assert_eq!(each(&crew.alerts(), "kind"), ["blocked"]);

    bob.start_turn(InputSource::Person);
    bob.complete_turn("signed in");
    assert_eq!(ann.outcome(&question)["status"], "timeout");
    assert_eq!(carried(&bob.wake_up().unwrap()).len(), 3);
}

#[test]
fn new_conversation_clears_full_context() {
    let crew = crew();
    let (window, owner) = (crew.window("a"), crew.owner());
    let question = owner.ask("claude", "well?");
    window.wake_up().unwrap();
    window.fail_turn(FailureCause::ContextFull, None);
    assert_eq!(owner.outcome(&question)["cause"], "context_full");
    window.report([SeatEvent::Conversation("b".into())]);
    window.wake_up().unwrap();
    window.complete_turn("yes");
    assert_eq!(owner.outcome(&question)["response"], "yes");
}

#[test]
fn clock_set_back_does_not_delay_wakes_or_trip_guard() {
    let crew = crew();
    crew.set(Key::MaxWakesPerHour, 2);
    let (bob, ci) = (crew.seat("bob"), crew.script("ci"));
    let question = ci.ask("bob", "well?");
    bob.wake_up().unwrap();
    bob.end_turn(TurnEnd::Failed);
    crew.advance(0);
    crew.advance(-DAY);
    for _ in 0..2 {
        crew.advance(61 * MINUTE);
        bob.wake_up().unwrap();
        bob.complete_turn("yes");
        ci.send("bob", "more");
    }
    assert_eq!(ci.outcome(&question)["response"], "yes");
}

#[test]
fn question_is_answered_after_a_limit_of_a_week() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    let question = ann.ask("bob", "well?");
    bob.wake_up().unwrap();
    bob.fail_turn(FailureCause::UsageLimit, Some(7 * DAY));
    crew.advance(7 * DAY + 5 * MINUTE);
    bob.wake_up().unwrap();
    crew.advance(30 * MINUTE);
    bob.complete_turn("yes");
    assert_eq!(ann.outcome(&question)["response"], "yes");
}
