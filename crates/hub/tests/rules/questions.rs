//! Questions, and the guarantee that each one ends with an outcome.

use crate::fixture::*;

fn question(to: &str, body: &str) -> Value {
    json!({ "to": to, "body": body, "timeout_s": 60 })
}

#[test]
fn talk_returns_reply_without_extra_wake() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    let talk = ann.begin("talk", question("bob", "well?"));
    let asked = bob.next_message();
    assert_eq!(asked["needs_reply"], true);
    bob.reply(&text(&asked["id"]), "yes");

    let talked = ann.finish(talk).unwrap();
    assert_eq!([&talked["id"], &talked["target"]], [&asked["id"], &json!("bob")]);
    assert_eq!([&talked["status"], &talked["response"]], ["completed", "yes"]);
    assert_eq!(talked.get("implicit"), None);
    assert_eq!(crew.state(&text(&asked["id"])), "done");
    assert!(ann.claim().is_none() && ann.inbox().is_empty());
}

#[test]
fn late_answer_wakes_asker_after_timeout() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    let talked = ann.call("talk", json!({ "to": "bob", "body": "well?", "timeout_s": 0.01 }));
    assert_eq!(talked["status"], "timeout");
    assert_has(&talked["hint"], "end your turn");
    bob.reply(&text(&talked["id"]), "yes");
    assert_eq!(carried(&ann.claim().unwrap()), ["yes"]);
}

#[test]
fn first_reply_is_answer_and_later_replies_are_mail() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    let id = ann.ask("bob", "well?");
    bob.call("send_message", json!({ "to": "ann", "body": "yes", "reply_to": id }));
    bob.reply(&id, "and also");
    assert_eq!(ann.outcome(&id)["response"], "yes");
    assert_eq!(ann.bodies(), ["and also"]);
}

#[test]
fn talk_to_oneself_fails_at_once() {
    let crew = crew();
    let ann = crew.seat("ann");
    for to in ["ann", "me"] {
        assert_eq!(ann.error_code("talk", question(to, "well?")), Code::TalkToSelf);
    }
    assert!(crew.log().is_empty());
}

#[test]
fn group_talk_has_result_per_recipient() {
    let crew = crew();
    let [ann, bob, cat, dan] = ["ann", "bob", "cat", "dan"].map(|name| crew.seat(name));
    let talk = ann.begin("talk", question("all", "well?"));
    bob.reply(&text(&bob.next_message()["id"]), "yes");
    cat.leave();
    dan.wake_up().unwrap();
    dan.complete_turn("");

    let results = items(&ann.finish(talk).unwrap()["results"]);
    assert_eq!(each(&results, "target"), ["bob", "cat", "dan"]);
    assert_eq!(each(&results, "status"), ["completed", "gone", "unanswered"]);
    assert_eq!(results[0]["response"], "yes");
    assert!(ann.inbox().is_empty());
}

#[test]
fn m7_concurrent_askers_get_their_own_answers() {
    let crew = crew();
    let [ann, bob, cat] = ["ann", "bob", "cat"].map(|name| crew.seat(name));
    let talks = [&ann, &bob].map(|it| (it, it.begin("talk", question("cat", &it.name()))));
    for asked in [cat.next_message(), cat.next_message()].iter().rev() {
        cat.reply(&text(&asked["id"]), &format!("for {}", text(&asked["body"])));
    }
    let answers = talks.map(|(asker, talk)| asker.finish(talk).unwrap());
    assert_eq!(each(&answers, "response"), ["for ann", "for bob"]);
}

#[test]
fn m7_mutual_questions_interrupt_both_waits() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    let talks =
        [(&ann, "bob"), (&bob, "ann")].map(|(it, to)| (it, it.begin("talk", question(to, to))));
    let talked = talks.map(|(asker, talk)| (asker, asker.finish(talk).unwrap()));
    for (asker, talked) in &talked {
        assert_eq!(talked["status"], "interrupted");
        asker.reply(&text(&talked["messages"][0]["id"]), &asker.name());
    }
    let answers = talked.map(|(asker, talked)| asker.outcome(&text(&talked["id"])));
    assert_eq!(each(&answers, "response"), ["bob", "ann"]);
}

#[test]
fn plain_mail_and_questions_to_scripts_do_not_interrupt_talk() {
    let crew = crew();
    let (ann, ci, bob) = (crew.seat("ann"), crew.script("ci"), crew.seat("bob"));
    bob.send("ann", "by the way");
    bob.ask("ci", "and you?");
    for asker in [ann, ci] {
        assert_eq!(asker.outcome(&asker.ask("human", "well?"))["status"], "timeout");
    }
}

#[test]
fn m8_asker_sees_gone_and_question_is_kept() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    let talk = ann.begin("talk", question("bob", "well?"));
    let id = text(&bob.next_message()["id"]);
    bob.leave();
    assert_eq!(ann.finish(talk).unwrap()["status"], "gone");

    let bob = crew.seat("bob");
    assert_eq!(ann.outcome(&id)["status"], "timeout");
    assert_eq!(carried(&bob.wake_up().unwrap()), ["well?"]);
    bob.complete_turn("yes");
    assert_eq!(ann.outcome(&id)["response"], "yes");
}

#[test]
fn m8_asker_is_woken_when_recipient_leaves() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    let id = ann.ask("bob", "well?");
    bob.leave();
    assert_has(carried(&ann.claim().unwrap())[0], &id);
    assert_eq!(ann.inbox()[0]["from"], "crewline");
}

#[test]
fn talk_waits_for_never_seated_agent_but_not_departed_one() {
    let crew = crew();
    crew.script("new");
    crew.seat("old").leave();
    assert_eq!(each(&crew.agents(), "state"), ["unknown", "gone"]);
    let owner = crew.owner();
    assert_eq!(owner.outcome(&owner.ask("new", "well?"))["status"], "timeout");
    assert_eq!(owner.call("talk", question("old", "well?"))["status"], "gone");
    assert_eq!(crew.agent("old")["unread"], 1);
}

#[test]
fn sender_is_notified_once_of_question_unread_for_five_minutes() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    bob.report([SeatEvent::Obstacle(Some("its inbox is shut".into()))]);
    ann.send("bob", "no question");
    let id = ann.ask("bob", "well?");
    crew.advance(5 * MINUTE - 1);
    assert!(ann.inbox().is_empty());
    crew.advance(1);
    crew.advance(60 * MINUTE);
    let told = ann.bodies();
    assert_eq!(told.len(), 1);
    assert_has(&told[0], "its inbox is shut");
    assert_eq!(ann.outcome(&id)["status"], "timeout");
}

#[test]
fn read_question_ends_after_ten_minutes_unless_reader_is_busy() {
    let crew = crew();
    let (owner, ci, bob) = (crew.owner(), crew.script("ci"), crew.seat("bob"));
    let (to_ci, to_bob) = (owner.ask("ci", "well?"), owner.ask("bob", "well?"));
    ci.inbox();
    ci.call("get_inbox", json!({ "ack": [to_ci] }));
    bob.wake_up().unwrap();
    crew.advance(10 * MINUTE - 1);
    assert_eq!(crew.state(&to_ci), "read");
    crew.advance(1);
    assert_eq!(owner.outcome(&to_ci)["status"], "unanswered");
    assert_eq!(crew.state(&to_ci), "done");
    assert_eq!(owner.outcome(&to_bob)["status"], "timeout");

    ci.reply(&to_ci, "late");
    assert_eq!(owner.bodies(), ["late"]);
}

#[test]
fn m8_question_to_free_label_reopens_for_new_window() {
    let crew = crew();
    crew.window("a").leave();
    let id = crew.owner().ask("claude", "?");
    assert_eq!(crew.owner().outcome(&id)["status"], "gone");

    let window = crew.window("b");
    let outcome = crew.owner().outcome(&id);
    assert_eq!([&outcome["status"], &outcome["reason"]], ["timeout", "stored without a wake"]);
    window.reply(&id, "yes");
    assert_eq!(crew.owner().outcome(&id)["response"], "yes");
}
