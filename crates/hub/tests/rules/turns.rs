//! What the end of a turn settles, and when its last words are an answer.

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
fn the_last_words_of_a_turn_that_one_question_started_are_its_answer() {
    let outcome = outcome_after(|crew, bob, _| {
        crew.owner().send("bob", "plain mail is no second question");
        bob.enter_turn(InputSource::Wake(bob.post_wake().unwrap().id));
        bob.conclude("yes");
    });
    assert_eq!([&outcome["status"], &outcome["response"]], ["completed", "yes"]);
    assert_eq!(outcome["implicit"], true);
}

#[test]
fn a_question_that_was_fetched_after_a_notice_is_answered_by_last_words_too() {
    let crew = crew();
    let (owner, bob) = (crew.owner(), crew.seat("bob"));
    let id = owner.ask("bob", "what does \u{1b}[2J do?");
    assert!(carried(&bob.wake_up().unwrap()).is_empty());
    bob.inbox();
    bob.conclude("it clears");
    assert_eq!(owner.outcome(&id)["response"], "it clears");
}

#[test]
fn a_question_fetched_before_its_turn_is_reported_belongs_to_that_turn() {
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
        bob.conclude("last words");
        let status = if earlier_turn_fetched_it { "unanswered" } else { "completed" };
        assert_eq!(owner.outcome(&id)["status"], status);
    }
}

#[test]
fn two_questions_fetched_before_their_turn_is_reported_are_still_two() {
    let crew = crew();
    let (owner, bob) = (crew.owner(), crew.seat("bob"));
    let ids = ["first \u{1b}?", "second?"].map(|body| owner.ask("bob", body));
    let notice = bob.post_wake().unwrap();
    bob.inbox();
    bob.reply(&ids[0], "yes");
    bob.start_turn(InputSource::Wake(notice.id));
    bob.conclude("I answered the first");
    assert_eq!(owner.outcome(&ids[1])["status"], "unanswered");
}

#[test]
fn a_question_that_was_settled_between_turns_is_no_part_of_the_next() {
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
    bob.conclude("yes");
    assert_eq!(owner.outcome(&second)["response"], "yes");
}

#[test]
fn a_reply_wins_over_last_words_before_or_after_them() {
    let before = outcome_after(|crew, bob, id| {
        bob.reply(id, "the answer");
        bob.conclude("I have replied");
        assert_eq!(crew.log().len(), 2);
    });
    let after = outcome_after(|crew, bob, id| {
        bob.conclude("let me see");
        bob.reply(id, "the answer");
        assert_eq!(crew.agent("ann")["unread"], 2);
    });
    for outcome in [before, after] {
        assert_eq!((&outcome["response"], outcome.get("implicit")), (&json!("the answer"), None));
    }
}

#[test]
fn m13_a_turn_that_a_person_steered_is_no_answer() {
    let outcome = outcome_after(|_, bob, _| {
        bob.enter_turn(InputSource::Person);
        bob.conclude("private words");
    });
    assert_eq!((&outcome["status"], outcome.get("response")), (&json!("unanswered"), None));
}

#[test]
fn m13_a_turn_that_was_cut_short_is_no_answer_and_is_not_woken_again() {
    let endings: [fn(&Actor); 3] = [
        |bob| bob.end_turn(TurnEnd::Interrupted),
        |bob| drop(bob.start_turn(InputSource::Person)),
        |bob| drop(bob.report([SeatEvent::Conversation("cleared".into())])),
    ];
    for end in endings {
        let outcome = outcome_after(|_, bob, _| {
            end(bob);
            bob.conclude("other words");
            assert!(bob.claim().is_none());
        });
        assert_eq!(outcome["status"], "unanswered");
    }
}

#[test]
fn m13_a_turn_that_leaves_background_work_keeps_the_question_open_for_a_while() {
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
        crew.pass(10 * MINUTE);
    });
    assert_eq!(forgotten["status"], "unanswered");
}

#[test]
fn m13_a_turn_that_ends_with_a_question_of_its_own_open_is_no_answer() {
    for is_answered_unread in [false, true] {
        let outcome = outcome_after(|crew, bob, _| {
            let own = bob.ask("human", "may I?");
            if is_answered_unread {
                crew.owner().reply(&own, "you may");
            }
            bob.conclude("waiting for the owner");
        });
        assert_eq!(outcome["status"], "timeout");
    }
}

#[test]
fn m13_last_words_answer_neither_of_two_questions() {
    let outcome = outcome_after(|crew, bob, _| {
        let second = crew.owner().ask("bob", "and this?");
        bob.inbox();
        bob.conclude("yes");
        assert_eq!(crew.owner().outcome(&second)["status"], "unanswered");
    });
    assert_eq!(outcome["status"], "unanswered");
}

#[test]
fn m13_a_question_that_only_entered_a_turn_is_not_answered_by_its_end() {
    let crew = crew();
    let (owner, bob) = (crew.owner(), crew.seat("bob"));
    bob.start_turn(InputSource::Person);
    let id = owner.ask("bob", "well?");
    bob.enter_turn(InputSource::Wake(bob.post_wake().unwrap().id));
    bob.conclude("words for the person");
    assert_eq!(owner.outcome(&id)["status"], "unanswered");
    assert_eq!(crew.state(&id), "done");
}

#[test]
fn last_words_that_are_empty_or_past_the_limit_are_no_answer() {
    for words in [" \n".to_owned(), "x".repeat((1 << 20) + 1)] {
        assert_eq!(outcome_after(|_, bob, _| bob.conclude(&words))["status"], "unanswered");
    }
}

#[test]
fn an_end_that_is_reported_twice_answers_once() {
    let outcome = outcome_after(|crew, bob, _| {
        bob.conclude("yes");
        bob.conclude("yes");
        assert_eq!(crew.log().len(), 2);
    });
    assert_eq!(outcome["response"], "yes");
}

#[test]
fn a_failed_turn_brings_its_mail_again_until_the_asker_is_told() {
    let outcome = outcome_after(|crew, bob, _| {
        for _ in 0..20 {
            bob.end_turn(TurnEnd::Failed);
            assert!(bob.claim().is_none(), "no pause after a failure");
            crew.pass(5 * MINUTE);
            let Some(wake) = bob.wake_up() else { return };
            assert!(matches!(wake.content, WakeContent::Mail(mail) if mail[0].redelivered));
        }
        panic!("a failing seat is woken without end");
    });
    assert_eq!(outcome["status"], "unanswered");
}
