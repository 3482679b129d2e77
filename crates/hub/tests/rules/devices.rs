//! Paired devices: going offline, and being revoked.

use crewline_protocol::Who;

use crate::fixture::*;

#[test]
fn offline_device_seats_are_gone_until_it_reconnects() {
    let crew = crew();
    let (laptop, lead) = (crew.paired_device(), crew.seat("lead"));
    let ann = laptop.open_window(Some("ann"));
    ann.report([SeatEvent::State(Presence::Busy)]);
    let id = lead.ask("room/ann", "Well?");
    let state =
        || crew.owner().call("list_agents", json!({ "team": "room" }))["agents"][0]["state"].take();

    // A device gets a minute to respond, however long the hub itself was down.
    crew.advance(DAY);
    assert_eq!(state(), "busy");
    ann.name();
    crew.advance(MINUTE);
    assert_eq!(state(), "busy");

    (0..2).for_each(|_| crew.advance(MINUTE));
    assert_eq!((state(), &lead.outcome(&id)["status"]), (json!("gone"), &json!("gone")));
    assert_eq!(crew.owner().call("list_devices", json!({}))["devices"][0]["is_online"], false);
    assert_eq!((ann.bodies(), state()), (vec!["Well?".into()], json!("busy")));
}

#[test]
fn revoking_device_ends_seats_runs_and_waits() {
    let crew = crew();
    let laptop = crew.paired_device();
    let (ann, _bob) = (laptop.open_window(Some("ann")), laptop.open_runner("bob", false));
    let waiting =
        ann.begin("await_wake", json!({ "seat": ann.key(), "talking": false, "wait_s": 3600 }));
    assert_eq!(laptop.error_code("add_owner", json!({ "name": "mallory" })), Code::Forbidden);

    crew.owner().call("revoke_device", json!({ "device": "LAPTOP" }));
    assert_eq!(ann.finish(waiting).unwrap_err().code, Code::DeviceRevoked);
    let listed = crew.owner().call("list_agents", json!({ "team": "room" }));
    assert_eq!(each(&items(&listed["agents"]), "state"), ["gone", "gone"]);
}

#[test]
fn revoking_device_ends_run_it_opened_for_another_machine() {
    let crew = crew();
    let laptop = crew.paired_device();
    let mut opening = json!({ "name": "bob", "team": "room", "holder": "h", "device": crew.owner().acting.device, "client": "codex", "mode": "write", "cwd": "/src" });
    opening["agent_id"] = crew.owner().call("open_run", opening.clone())["agent_id"].take();
    let run = crew.actor(Who::Token(text(&laptop.call("open_run", opening)["token"])));
    crew.owner().call("revoke_device", json!({ "device": "laptop" }));
    assert_eq!(run.error_code("take_turn", json!({ "wait_s": 0 })), Code::Unauthorized);
}

#[test]
fn revoking_device_revokes_derived_tokens_transitively() {
    let crew = crew();
    let (laptop, alice, other) = (crew.paired_device(), crew.person("alice"), crew.script("other"));
    let (ci, watcher) = (laptop.issue_agent("ci", false), laptop.issue_agent("watcher", false));
    let opening = json!({ "holder": "h", "device": crew.owner().acting.device, "client": "codex", "mode": "write", "cwd": "/src" });
    let run = crew.actor(Who::Token(text(&ci.call("open_run", opening)["token"])));
    let invite = laptop.call("invite", json!({ "team": "room" }));
    laptop.call("make_sign_in_link", json!({}));
    // This link's parent is the owner's own token, which is not revoked.
    laptop.at_same_station(Who::Token(OWNER_TOKEN.into())).call("make_sign_in_link", json!({}));
    let waiting = watcher.begin("get_inbox", json!({ "wait_s": 3600 }));

    let revoked = crew.owner().call("revoke_device", json!({ "device": "laptop" }));

    assert_eq!(items(&revoked["devices"][0]["tokens"]).len(), 5);
    assert_eq!(ci.error_code("list_agents", json!({})), Code::Unauthorized);
    assert_eq!(watcher.finish(waiting).unwrap_err().code, Code::Unauthorized);
    assert_eq!(run.error_code("take_turn", json!({ "wait_s": 0 })), Code::Unauthorized);
    assert_eq!(
        alice.error_code("join_team", json!({ "invite": invite["invite"] })),
        Code::UnknownCode
    );
    let mut left = each(&items(&crew.owner().call("list_tokens", json!({}))["tokens"]), "scope");
    left.sort();
    assert_eq!((left, other.name()), (vec!["agent".into(), "owner".into()], "other".into()));
}

#[test]
fn only_owner_in_person_can_keep_device_token() {
    let crew = crew();
    let (laptop, owner) = (crew.paired_device(), crew.owner());
    let (ci, stray) = (laptop.issue_agent("ci", false), laptop.issue_agent("stray", false));
    let tokens = items(&owner.call("list_tokens", json!({}))["tokens"]);
    let id_of =
        |field: &str, value: &str| &tokens.iter().find(|it| it[field] == value).unwrap()["id"];
    let keeping = |id: &Value| json!({ "device": "laptop", "keep": [id] });

    assert_eq!(
        laptop.error_code("revoke_device", keeping(id_of("agent", "stray"))),
        Code::Forbidden
    );
    for wrong in [&json!("0123456789ab"), id_of("scope", "device")] {
        assert_eq!(owner.error_code("revoke_device", keeping(wrong)), Code::UnknownToken);
    }
    assert_eq!(stray.name(), "stray");

    let revoked = &owner.call("revoke_device", keeping(id_of("agent", "ci")))["devices"][0];
    assert_eq!(revoked["kept"], json!([id_of("agent", "ci")]));
    assert_eq!(revoked["tokens"], json!([id_of("agent", "stray")]));
    assert_eq!(
        (ci.name(), stray.error_code("list_agents", json!({}))),
        ("ci".into(), Code::Unauthorized)
    );
}

#[test]
fn revoking_device_credential_revokes_derived_tokens() {
    let crew = crew();
    let laptop = crew.paired_device();
    let ci = laptop.issue_agent("ci", false);
    crew.owner().call("revoke_token", json!({ "id": laptop.station }));
    assert_eq!(ci.error_code("list_agents", json!({})), Code::Unauthorized);
}

#[test]
fn revoking_device_lists_invited_owners() {
    let crew = crew();
    let (laptop, alice) = (crew.paired_device(), crew.person("alice"));
    alice.call(
        "join_team",
        json!({ "invite": laptop.call("invite", json!({ "team": "room" }))["invite"] }),
    );
    let revoked = crew.owner().call("revoke_device", json!({ "device": "laptop" }));
    assert_eq!(revoked["devices"][0]["invited"], json!([{ "owner": "alice", "team": "room" }]));
}
