//! The effects of a turn's end, and when its final message counts as an implicit answer.

use crate::fixture::*;

/// The outcome of a question whose wake starts a turn at `bob`, in which `rest` then happens.
fn outcome_after(rest: impl FnOnce(&Crew, &Actor, &str)) -> Value {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    let id = ann.ask("bob", "well?");
    bob.wake_up().unwrap();
    rest(&crew, &bob, &id);
    ann.outcome(&id)
}

#[test]
fn final_message_answers_question_that_started_turn() {
    let outcome = outcome_after(|crew, bob, _| {
        crew.owner().send("bob", "plain mail is no second question");
        bob.enter_turn(InputSource::Wake(bob.post_wake().unwrap().id));
        bob.complete_turn("yes");
    });
    assert_eq!([&outcome["status"], &outcome["response"]], ["completed", "yes"]);
    assert_eq!(outcome["implicit"], true);
}

#[test]
fn final_message_answers_question_fetched_after_notice() {
    let crew = crew();
    let (owner, bob) = (crew.owner(), crew.seat("bob"));
    let id = owner.ask("bob", "what does \u{1b}[2J do?");
    assert!(carried(&bob.wake_up().unwrap()).is_empty());
    bob.inbox();
    bob.complete_turn("it clears");
    assert_eq!(owner.outcome(&id)["response"], "it clears");
}

#[test]
fn question_fetched_before_turn_report_belongs_to_that_turn() {
    let crew = crew();
    let (owner, bob) = (crew.owner(), crew.seat("bob"));
    for earlier_turn_fetched_it in [false, true] {
        let id = owner.ask("bob", "what does \u{1b}[2J do?");
        let notice = bob.post_wake().unwrap();
        if earlier_turn_fetched_it {
            bob.start_turn(InputSource::Person);
        }
        bob.inbox();
        if earlier_turn_fetched_it {
            bob.end_turn(TurnEnd::Completed { last_message: None, background_work: true });
        }
        bob.start_turn(InputSource::Wake(notice.id));
        bob.complete_turn("last words");
        let status = if earlier_turn_fetched_it { "unanswered" } else { "completed" };
        assert_eq!(owner.outcome(&id)["status"], status);
    }
}

#[test]
fn two_questions_fetched_early_block_implicit_answer() {
    let crew = crew();
    let (owner, bob) = (crew.owner(), crew.seat("bob"));
    let ids = ["first \u{1b}?", "second?"].map(|body| owner.ask("bob", body));
    let notice = bob.post_wake().unwrap();
    bob.inbox();
    bob.reply(&ids[0], "yes");
    bob.start_turn(InputSource::Wake(notice.id));
    bob.complete_turn("I answered the first");
    assert_eq!(owner.outcome(&ids[1])["status"], "unanswered");
}

#[test]
fn question_answered_between_turns_does_not_affect_next_turn() {
    let crew = crew();
    let (owner, bob) = (crew.owner(), crew.seat("bob"));
    owner.ask("bob", "left open?");
    bob.wake_up().unwrap();
    bob.end_turn(TurnEnd::Completed { last_message: None, background_work: true });
    let first = owner.ask("bob", "first?");
    bob.inbox();
    bob.reply(&first, "from a background job");
    let second = owner.ask("bob", "second?");
    bob.wake_up().unwrap();
    bob.complete_turn("yes");
    assert_eq!(owner.outcome(&second)["response"], "yes");
}

#[test]
fn explicit_reply_overrides_implicit_answer() {
    let before = outcome_after(|crew, bob, id| {
        bob.reply(id, "the answer");
        bob.complete_turn("I have replied");
        assert_eq!(crew.log().len(), 2);
    });
    let after = outcome_after(|crew, bob, id| {
        bob.complete_turn("let me see");
        bob.reply(id, "the answer");
        assert_eq!(crew.agent("ann")["unread"], 2);
    });
    for outcome in [before, after] {
        assert_eq!((&outcome["response"], outcome.get("implicit")), (&json!("the answer"), None));
    }
}

#[test]
fn m13_steered_turn_gives_no_implicit_answer() {
    let outcome = outcome_after(|_, bob, _| {
        bob.enter_turn(InputSource::Person);
        bob.complete_turn("private words");
    });
    assert_eq!((&outcome["status"], outcome.get("response")), (&json!("unanswered"), None));
}

#[test]
fn m13_interrupted_turn_gives_no_answer_and_no_new_wake() {
    let endings: [fn(&Actor); 3] = [
        |bob| bob.end_turn(TurnEnd::Interrupted),
        |bob| drop(bob.start_turn(InputSource::Person)),
        |bob| drop(bob.report([SeatEvent::Conversation("cleared".into())])),
    ];
    for end in endings {
        let outcome = outcome_after(|_, bob, _| {
            end(bob);
            bob.complete_turn("other words");
            assert!(bob.claim().is_none());
        });
        assert_eq!(outcome["status"], "unanswered");
    }
}

#[test]
fn m13_background_work_keeps_question_open_temporarily() {
    let pause = |bob: &Actor| {
        let last_message = Some("the tests are running".into());
        bob.end_turn(TurnEnd::Completed { last_message, background_work: true });
    };
    assert_eq!(outcome_after(|_, bob, _| pause(bob))["status"], "timeout");
    let answered = outcome_after(|_, bob, id| {
        pause(bob);
        bob.start_turn(InputSource::Other);
        bob.reply(id, "they pass");
    });
    assert_eq!(answered["response"], "they pass");
    let forgotten = outcome_after(|crew, bob, _| {
        pause(bob);
        crew.advance(10 * MINUTE);
    });
    assert_eq!(forgotten["status"], "unanswered");
}

#[test]
fn m13_own_open_question_blocks_implicit_answer() {
    for is_answered_unread in [false, true] {
        let outcome = outcome_after(|crew, bob, _| {
            let own = bob.ask("human", "may I?");
            if is_answered_unread {
                crew.owner().reply(&own, "you may");
            }
            bob.complete_turn("waiting for the owner");
        });
        assert_eq!(outcome["status"], "timeout");
    }
}

#[test]
fn m13_two_questions_block_implicit_answer() {
    let outcome = outcome_after(|crew, bob, _| {
        let second = crew.owner().ask("bob", "and this?");
        bob.inbox();
        bob.complete_turn("yes");
        assert_eq!(crew.owner().outcome(&second)["status"], "unanswered");
    });
    assert_eq!(outcome["status"], "unanswered");
}

#[test]
fn m13_question_arriving_mid_turn_gets_no_implicit_answer() {
    let crew = crew();
    let (owner, bob) = (crew.owner(), crew.seat("bob"));
    bob.start_turn(InputSource::Person);
    let id = owner.ask("bob", "well?");
    bob.enter_turn(InputSource::Wake(bob.post_wake().unwrap().id));
    bob.complete_turn("words for the person");
    assert_eq!(owner.outcome(&id)["status"], "unanswered");
    assert_eq!(crew.state(&id), "done");
}

#[test]
fn empty_or_oversized_final_message_is_not_an_answer() {
    for words in [" \n".to_owned(), "x".repeat((1 << 20) + 1)] {
        assert_eq!(outcome_after(|_, bob, _| bob.complete_turn(&words))["status"], "unanswered");
    }
}

#[test]
fn duplicate_turn_end_answers_once() {
    let outcome = outcome_after(|crew, bob, _| {
        bob.complete_turn("yes");
        bob.complete_turn("yes");
        assert_eq!(crew.log().len(), 2);
    });
    assert_eq!(outcome["response"], "yes");
}

#[test]
fn failed_turn_redelivers_until_asker_is_notified() {
    let outcome = outcome_after(|crew, bob, _| {
        for _ in 0..20 {
            bob.end_turn(TurnEnd::Failed);
            assert!(bob.claim().is_none(), "no pause after a failure");
            crew.advance(5 * MINUTE);
            let Some(wake) = bob.wake_up() else { return };
            assert!(matches!(wake.content, WakeContent::Mail(mail) if mail[0].redelivered));
        }
        panic!("a failing seat is woken without end");
    });
    assert_eq!(outcome["status"], "unanswered");
}
