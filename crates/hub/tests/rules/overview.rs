//! The overview of what needs an owner's attention.

use super::fixture::*;
use super::owners::two_owners_sharing_team;

/// Each need's kind, agent and remedy.
fn needs(owner: &Actor) -> Vec<String> {
    let needs = items(&owner.call("get_overview", json!({}))["needs"]);
    let line = |it: &Value| {
        ["kind", "agent", "remedy"].map(|field| it[field].as_str().unwrap_or("-")).join(" ")
    };
    needs.iter().map(line).collect()
}

#[test]
fn question_stays_in_overview_until_answered() {
    let crew = crew();
    let (ann, owner) = (crew.seat("ann"), crew.owner());
    ann.send("human", "Only news");
    let id = ann.ask("human", "May **I**?");
    owner.call("get_inbox", json!({ "ack": [id] }));
    let overview = owner.call("get_overview", json!({ "team": "api" }));
    assert_eq!(overview["needs"][0]["html"], "<p>May <strong>I</strong>?</p>");
    assert_eq!(overview["waits"], json!([{ "id": id, "from": "ann", "on": "human" }]));
    assert_eq!(needs(&owner), ["question ann reply"]);
    owner.reply(&id, "Yes");
    assert!(needs(&owner).is_empty());
    assert_eq!(ann.error_code("get_overview", json!({})), Code::Forbidden);
}

#[test]
fn each_need_lists_its_remedy() {
    let crew = crew();
    let (owner, ann, bob) = (crew.owner(), crew.seat("ann"), crew.seat("bob"));
    let resume = || owner.call("resume", json!({ "name": "ann" }));

    ann.report([SeatEvent::State(Presence::Waiting)]);
    assert_eq!(needs(&owner), ["waiting ann window"]);
    ann.report([SeatEvent::State(Presence::Idle)]);

    owner.call("mute", json!({ "name": "ann" }));
    assert!(needs(&owner).is_empty());
    bob.send("ann", "Hello");
    assert_eq!(needs(&owner), ["held ann resume"]);
    resume();
    assert!(needs(&owner).is_empty());

    crew.set(Key::MaxHops, 1);
    bob.send("ann", "Again");
    ann.inbox();
    ann.send("bob", "And on");
    assert_eq!(needs(&owner), ["loop bob resume"]);
    owner.call("resume", json!({ "name": "bob" }));

    owner.call("set_budget", json!({ "tokens": 1 }));
    ann.call("report_usage", json!({ "event_id": "e", "conversation": "c", "input_tokens": 5 }));
    assert_eq!(needs(&owner), ["budget - set_budget", "mail crewline read"]);
    owner.call("set_budget", json!({ "tokens": 100 }));
    assert_eq!(needs(&owner), ["mail crewline read"]);
}

#[test]
fn overview_omits_other_owners_data() {
    let crew = crew();
    let [alice, bob] = two_owners_sharing_team(&crew);
    let zoe = bob.open_window(Some("zoe"));
    bob.call("issue_token", json!({ "name": "far", "team": "web" }));
    zoe.ask("human", "Private");
    zoe.report([SeatEvent::State(Presence::Waiting)]);
    let id = zoe.ask("human-alice", "Shared");
    let overview = alice.call("get_overview", json!({ "team": "room" }));
    assert_eq!(
        (&overview["teams"], each(&items(&overview["waits"]), "id")),
        (&json!(["room"]), vec![id])
    );
    assert_eq!(needs(&alice), ["question zoe reply"]);
    assert_eq!(needs(&bob), ["question zoe reply", "waiting zoe window"]);
}

#[test]
fn sign_in_link_expires_and_cannot_make_calls() {
    let crew = crew();
    let path = text(&crew.owner().call("make_sign_in_link", json!({}))["path"]);
    let link = crew.actor(crewline_protocol::Who::Token(path.split_once('=').unwrap().1.into()));
    assert_eq!(link.error_code("list_agents", json!({})), Code::Unauthorized);
    let scopes = || each(&items(&crew.owner().call("list_tokens", json!({}))["tokens"]), "scope");
    assert!(scopes().contains(&"link".into()));
    crew.advance(5 * MINUTE);
    assert_eq!(scopes(), ["owner"]);
}
