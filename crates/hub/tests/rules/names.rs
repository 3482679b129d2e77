//! Chosen names, automatic labels, and which agent gets the mail sent to each.

use crewline_protocol::ClientId;

use crate::fixture::*;

#[test]
fn name_validation_checks_length_characters_and_reserved_names() {
    let crew = crew();
    let window = crew.window("a");
    for name in ["", "a b", "a/b", "@a", "All", "me", "HUMAN", "crewline", &"字".repeat(65)] {
        let refusal = window.error_code("register_agent", json!({ "name": name }));
        assert_eq!(refusal, Code::InvalidName, "{name}");
    }
    for name in ["Ünal_2-b", "समीक्षक", &"字".repeat(64)] {
        assert_eq!(window.call("register_agent", json!({ "name": name }))["name"], name);
    }
}

#[test]
fn names_are_case_insensitive_in_any_script() {
    let crew = crew();
    for (name, typed) in [("Éva", "éVA"), ("οδοσ", "ΟΔΟΣ"), ("straße", "STRASSE")] {
        let seat = crew.seat(name);
        crew.owner().send(typed, name);
        assert_eq!(seat.bodies(), [name]);
    }
}

#[test]
fn i5_chosen_name_is_exclusive_and_keeps_mailbox() {
    let crew = crew();
    let (first, rival) = (crew.seat("reviewer"), crew.window("a"));
    let refused = crew.join(|join| join.name = Some("Reviewer".into())).err().unwrap();
    assert_eq!(refused.code, Code::NameTaken);
    assert_eq!(rival.error_code("register_agent", json!({ "name": "reviewer" })), Code::NameTaken);
    assert_eq!(each(&crew.agents(), "name"), ["claude", "reviewer"]);

    first.leave();
    assert_eq!(crew.agent("reviewer")["state"], "gone");
    crew.owner().send("reviewer", "while away");
    assert_eq!(carried(&crew.seat("reviewer").claim().unwrap()), ["while away"]);
}

#[test]
fn automatic_names_count_up_for_each_client() {
    let crew = crew();
    let codex = crew.join(|join| join.seat.client = ClientId::new("codex")).unwrap();
    let names = [crew.window("a"), crew.window("b"), codex].map(|window| window.name());
    assert_eq!(names, ["claude", "claude-2", "codex"]);
}

#[test]
fn auto_join_off_requires_explicit_join() {
    let crew = crew();
    crew.set(Key::AutoJoin, false);
    crew.window("a");
    assert!(crew.agents().is_empty());
    assert_eq!(crew.join(|join| join.asked = true).unwrap().name(), "claude");
}

#[test]
fn new_label_holder_gets_only_mail_sent_while_free() {
    let crew = crew();
    let first = crew.window("a");
    crew.owner().send("claude", "for the first");
    first.leave();
    crew.owner().send("claude", "while free");

    let second = crew.window("b");
    assert_eq!(second.name(), "claude");
    assert!(second.claim().is_none());
    assert_eq!(second.bodies(), ["while free"]);
    let resumed = crew.window("a");
    assert_eq!(resumed.name(), "claude-2");
    assert_eq!(resumed.bodies(), ["for the first"]);
}

#[test]
fn i7_answer_reaches_conversation_that_asked() {
    for (op, label_is_taken_first) in
        [("reply", true), ("reply", false), ("send_message", true), ("send_message", false)]
    {
        let crew = crew();
        let (asker, bob) = (crew.window("a"), crew.seat("bob"));
        let id = asker.ask("bob", "well?");
        let to = bob.inbox()[0]["from"].take();
        asker.leave();
        let early = label_is_taken_first.then(|| crew.window("b"));
        bob.call(op, json!({ "id": id, "to": to, "reply_to": id, "body": "yes" }));

        let stranger = early.unwrap_or_else(|| crew.window("b"));
        assert_eq!(stranger.name(), "claude");
        assert!(stranger.claim().is_none() && stranger.inbox().is_empty(), "{op}");
        let resumed = crew.window("a");
        assert_eq!(carried(&resumed.claim().unwrap()), ["yes"]);
        assert_eq!(resumed.outcome(&id)["response"], "yes");
    }
}

#[test]
fn i2_new_conversation_keeps_agent_and_resumed_one_restores_its_own() {
    let crew = crew();
    let earlier = crew.window("earlier");
    earlier.call("register_agent", json!({ "name": "reviewer" }));
    earlier.leave();
    crew.owner().send("reviewer", "for the reviewer");

    let window = crew.window("a");
    crew.owner().send("claude", "for the label");
    window.report([SeatEvent::Conversation("cleared".into())]);
    assert_eq!((window.name(), window.bodies()), ("claude".into(), vec!["for the label".into()]));

    window.report([SeatEvent::Conversation("earlier".into())]);
    assert_eq!(window.name(), "reviewer");
    assert_eq!(window.bodies(), ["for the reviewer"]);
    assert_eq!(crew.agent("claude")["state"], "gone");
}

#[test]
fn naming_seat_renames_agent() {
    let crew = crew();
    let window = crew.window("a");
    crew.owner().send("claude", "before");
    window.call("register_agent", json!({ "name": "reviewer", "role": "critic" }));
    assert_eq!(each(&crew.agents(), "name"), ["reviewer"]);
    assert_eq!(crew.agent("reviewer")["role"], "critic");
    assert_eq!(window.bodies(), ["before"]);
}

#[test]
fn taking_known_name_merges_mailboxes_and_questions() {
    let crew = crew();
    crew.seat("reviewer").leave();
    let (window, bob) = (crew.window("a"), crew.seat("bob"));
    let waiting = bob.ask("reviewer", "for the name");
    bob.send("claude", "for the label");
    let asked = window.ask("human", "well?");

    window.call("register_agent", json!({ "name": "reviewer" }));
    assert_eq!(each(&crew.agents(), "name"), ["bob", "reviewer"]);
    assert_eq!(window.bodies(), ["for the name", "for the label"]);
    assert_eq!(bob.outcome(&waiting)["status"], "timeout");
    crew.owner().reply(&asked, "yes");
    assert_eq!(window.outcome(&asked)["response"], "yes");
}

#[test]
fn token_cannot_take_another_mailbox() {
    let crew = crew();
    crew.seat("reviewer").leave();
    let refusal = crew.script("ci").error_code("register_agent", json!({ "name": "reviewer" }));
    assert_eq!(refusal, Code::NameTaken);
}

#[test]
fn m4_misspelled_recipient_is_refused_with_suggestion() {
    let crew = crew();
    crew.seat("reviewer");
    for op in ["send_message", "talk"] {
        let error =
            crew.owner().try_call(op, json!({ "to": "reveiwer", "body": "x" })).unwrap_err();
        assert_eq!(error.code, Code::UnknownRecipient);
        assert_has(error, "did you mean reviewer?");
    }
    assert!(crew.log().is_empty());
}

#[test]
fn m4_displayed_sender_is_valid_address() {
    let crew = crew();
    let (bob, renamed, replaced) = (crew.seat("bob"), crew.window("a"), crew.window("b"));
    for sender in [&crew.owner(), &renamed, &replaced] {
        sender.send("bob", "hello");
    }
    replaced.leave();
    let newcomer = crew.window("c");
    renamed.call("register_agent", json!({ "name": "ann" }));

    for sender in each(&bob.inbox(), "from") {
        bob.send(&sender, "back");
    }
    assert!(newcomer.inbox().is_empty());
    for sender in [crew.owner(), renamed, crew.window("b")] {
        assert_eq!(sender.bodies(), ["back"]);
    }
}
