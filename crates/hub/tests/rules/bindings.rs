//! Models that use the owner's token, and act as the agent that their session or thread registered.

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
fn name_is_reserved_for_two_minutes_then_transfers_with_mail() {
    let crew = crew();
    let (first, second) = (registered(&crew, "ann"), bound(&crew, OWNER_TOKEN, "second"));
    let id = crew.owner().send("ann", "hello");
    crew.advance(2 * MINUTE - SECOND);
    assert_eq!(second.error_code("register_agent", json!({ "name": "ann" })), Code::NameTaken);

    crew.advance(2 * SECOND);
    assert_eq!(first.name(), "ann", "it keeps the name until another asks for it");
    second.call("register_agent", json!({ "name": "ann" }));
    assert_eq!(second.call("get_inbox", json!({}))["messages"][0]["id"], id);
    assert_eq!(first.error_code("get_inbox", json!({})), Code::NotRegistered);
}

#[test]
fn reregistering_renames_but_cannot_take_seat_name() {
    let crew = crew();
    let (ann, _bob) = (registered(&crew, "ann"), crew.seat("bob"));
    let id = crew.owner().send("ann", "hello");
    assert_eq!(ann.error_code("register_agent", json!({ "name": "bob" })), Code::NameTaken);
    ann.call("register_agent", json!({ "name": "anna" }));
    assert_eq!(ann.name(), "anna");
    assert_eq!(ann.call("get_inbox", json!({}))["messages"][0]["id"], id);
}

#[test]
fn binding_requires_owner_token_and_grants_no_owner_access() {
    let crew = crew();
    let input = || json!({ "name": "eve" });
    assert_eq!(registered(&crew, "ann").error_code("issue_token", input()), Code::Forbidden);
    assert_eq!(
        bound(&crew, OWNER_TOKEN, "new").error_code("issue_token", input()),
        Code::NotRegistered
    );
    let agents = text(&crew.owner().call("issue_token", json!({ "name": "ci" }))["token"]);
    for token in [agents.as_str(), "guess"] {
        assert_eq!(
            bound(&crew, token, "ann").error_code("register_agent", input()),
            Code::Unauthorized
        );
    }
}

#[test]
fn unacknowledged_mail_does_not_end_model_wait() {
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
fn i5_seat_cannot_take_name_in_use_over_http() {
    let crew = crew();
    let (ann, bob) = (registered(&crew, "ann"), crew.seat("bob"));
    assert_eq!(bob.error_code("register_agent", json!({ "name": "ann" })), Code::NameTaken);
    assert_eq!(crew.join(|it| it.name = Some("ann".into())).err().unwrap().code, Code::NameTaken);

    crew.advance(3 * MINUTE);
    bob.call("register_agent", json!({ "name": "ann" }));
    assert_eq!(ann.error_code("get_inbox", json!({})), Code::NotRegistered);
}

#[test]
fn talk_waits_for_agent_that_moved_from_seat_to_http() {
    let crew = crew();
    ["ann", "bob"].into_iter().for_each(|name| crew.seat(name).leave());
    let _ = (registered(&crew, "ann"), crew.script("bob"));
    for name in ["ann", "bob"] {
        assert_eq!(crew.owner().outcome(&crew.owner().ask(name, "?"))["status"], "timeout");
    }
}
