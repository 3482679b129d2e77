//! Chosen names, automatic labels, and whose mail is whose.

use crewline_protocol::ClientId;

use crate::fixture::*;

#[test]
fn a_name_is_up_to_64_letters_of_any_script_and_not_reserved() {
    let crew = crew();
    let window = crew.window("a");
    for name in ["", "a b", "a/b", "@a", "All", "me", "HUMAN", "crewline", &"字".repeat(65)] {
        let refusal = window.refusal("register_agent", json!({ "name": name }));
        assert_eq!(refusal, Code::InvalidName, "{name}");
    }
    for name in ["Ünal_2-b", "समीक्षक", &"字".repeat(64)] {
        assert_eq!(window.call("register_agent", json!({ "name": name }))["name"], name);
    }
}

#[test]
fn names_are_compared_without_case_in_any_script() {
    let crew = crew();
    for (name, typed) in [("Éva", "éVA"), ("οδοσ", "ΟΔΟΣ"), ("straße", "STRASSE")] {
        let seat = crew.seat(name);
        crew.owner().send(typed, name);
        assert_eq!(seat.bodies(), [name]);
    }
}

#[test]
fn i5_a_chosen_name_is_refused_while_held_and_keeps_its_mailbox_afterwards() {
    let crew = crew();
    let (first, rival) = (crew.seat("reviewer"), crew.window("a"));
    let refused = crew.join(|join| join.name = Some("Reviewer".into())).err().unwrap();
    assert_eq!(refused.code, Code::NameTaken);
    assert_eq!(rival.refusal("register_agent", json!({ "name": "reviewer" })), Code::NameTaken);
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
fn with_auto_join_off_only_a_window_that_asks_joins() {
    let crew = crew();
    crew.set(Key::AutoJoin, false);
    crew.window("a");
    assert!(crew.agents().is_empty());
    assert_eq!(crew.join(|join| join.asked = true).unwrap().name(), "claude");
}

#[test]
fn a_new_holder_of_a_label_gets_only_mail_sent_while_it_was_free_and_no_wake() {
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
fn i7_an_answer_goes_to_the_conversation_that_asked_however_and_whenever_it_is_sent() {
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
fn i2_a_new_conversation_in_a_window_is_the_same_agent_and_a_resumed_one_is_its_own() {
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
fn naming_a_seat_renames_its_agent() {
    let crew = crew();
    let window = crew.window("a");
    crew.owner().send("claude", "before");
    window.call("register_agent", json!({ "name": "reviewer", "role": "critic" }));
    assert_eq!(each(&crew.agents(), "name"), ["reviewer"]);
    assert_eq!(crew.agent("reviewer")["role"], "critic");
    assert_eq!(window.bodies(), ["before"]);
}

#[test]
fn a_label_that_takes_a_known_name_has_both_mailboxes_and_its_open_questions() {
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
fn a_token_cannot_move_to_another_agents_mailbox() {
    let crew = crew();
    crew.seat("reviewer").leave();
    let refusal = crew.script("ci").refusal("register_agent", json!({ "name": "reviewer" }));
    assert_eq!(refusal, Code::NameTaken);
}

#[test]
fn m4_a_slip_is_refused_with_a_suggestion_and_nothing_is_stored() {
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
fn m4_every_displayed_sender_is_an_address_that_reaches_it() {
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
