//! Models that come with the owner's token, and are whom their session or thread registered as.

use crewline_protocol::Who;

use crate::fixture::*;

fn bound<'a>(crew: &'a Crew, token: &str, binding: &str) -> Actor<'a> {
    crew.actor(Who::Bound { token: token.into(), binding: binding.into() }).by_model()
}

fn registered<'a>(crew: &'a Crew, name: &str) -> Actor<'a> {
    let actor = bound(crew, OWNER_TOKEN, name);
    actor.call("register_agent", json!({ "name": name }));
    actor
}

#[test]
fn a_name_is_held_for_two_minutes_and_then_passes_on_with_its_mail() {
    let crew = crew();
    let (first, second) = (registered(&crew, "ann"), bound(&crew, OWNER_TOKEN, "second"));
    let id = crew.owner().send("ann", "hello");
    crew.pass(2 * MINUTE - SECOND);
    assert_eq!(second.refusal("register_agent", json!({ "name": "ann" })), Code::NameTaken);

    crew.pass(2 * SECOND);
    assert_eq!(first.name(), "ann", "it keeps the name until another asks for it");
    second.call("register_agent", json!({ "name": "ann" }));
    assert_eq!(second.call("get_inbox", json!({}))["messages"][0]["id"], id);
    assert_eq!(first.refusal("get_inbox", json!({})), Code::NotRegistered);
}

#[test]
fn registering_again_renames_but_never_takes_a_seats_name() {
    let crew = crew();
    let (ann, _bob) = (registered(&crew, "ann"), crew.seat("bob"));
    let id = crew.owner().send("ann", "hello");
    assert_eq!(ann.refusal("register_agent", json!({ "name": "bob" })), Code::NameTaken);
    ann.call("register_agent", json!({ "name": "anna" }));
    assert_eq!(ann.name(), "anna");
    assert_eq!(ann.call("get_inbox", json!({}))["messages"][0]["id"], id);
}

#[test]
fn a_binding_gives_none_of_the_owners_powers_and_needs_the_owners_token() {
    let crew = crew();
    let input = || json!({ "name": "eve" });
    assert_eq!(registered(&crew, "ann").refusal("issue_token", input()), Code::Forbidden);
    assert_eq!(
        bound(&crew, OWNER_TOKEN, "new").refusal("issue_token", input()),
        Code::NotRegistered
    );
    let agents = text(&crew.owner().call("issue_token", json!({ "name": "ci" }))["token"]);
    for token in [agents.as_str(), "guess"] {
        assert_eq!(
            bound(&crew, token, "ann").refusal("register_agent", input()),
            Code::Unauthorized
        );
    }
}

#[test]
fn mail_that_a_model_has_not_acknowledged_does_not_end_its_wait() {
    let crew = crew();
    let ann = registered(&crew, "ann");
    crew.owner().send("ann", "old");
    ann.call("get_inbox", json!({}));
    let wait = ann.begin("get_inbox", json!({ "wait_s": 50 }));
    assert_eq!(ann.name(), "ann");
    crew.owner().send("ann", "new");
    let inbox = ann.finish(wait).unwrap();
    let bodies: Vec<_> = items(&inbox["messages"]).iter().map(|it| text(&it["body"])).collect();
    assert_eq!(bodies, ["old", "new"]);
}

#[test]
fn i5_a_seat_cannot_take_a_name_that_is_in_use_over_http() {
    let crew = crew();
    let (ann, bob) = (registered(&crew, "ann"), crew.seat("bob"));
    assert_eq!(bob.refusal("register_agent", json!({ "name": "ann" })), Code::NameTaken);
    assert_eq!(crew.join(|it| it.name = Some("ann".into())).err().unwrap().code, Code::NameTaken);

    crew.pass(3 * MINUTE);
    bob.call("register_agent", json!({ "name": "ann" }));
    assert_eq!(ann.refusal("get_inbox", json!({})), Code::NotRegistered);
}

#[test]
fn a_name_that_moves_from_a_seat_to_http_is_waited_for() {
    let crew = crew();
    ["ann", "bob"].into_iter().for_each(|name| crew.seat(name).leave());
    let _ = (registered(&crew, "ann"), crew.script("bob"));
    for name in ["ann", "bob"] {
        assert_eq!(crew.owner().outcome(&crew.owner().ask(name, "?"))["status"], "timeout");
    }
}
