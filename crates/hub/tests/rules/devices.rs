//! Paired devices that go quiet, and are revoked.

use crewline_protocol::Who;

use crate::fixture::*;

#[test]
fn the_seats_of_a_device_that_stays_away_are_gone_until_it_calls_again() {
    let crew = crew();
    let (laptop, lead) = (crew.paired_device(), crew.seat("lead"));
    let ann = laptop.window_of_theirs(Some("ann"));
    ann.report([SeatEvent::State(Presence::Busy)]);
    let id = lead.ask("room/ann", "Well?");
    let state =
        || crew.owner().call("list_agents", json!({ "team": "room" }))["agents"][0]["state"].take();

    // However long the hub itself was away, a device has a minute to answer.
    crew.pass(DAY);
    assert_eq!(state(), "busy");
    ann.name();
    crew.pass(MINUTE);
    assert_eq!(state(), "busy");

    (0..2).for_each(|_| crew.pass(MINUTE));
    assert_eq!((state(), &lead.outcome(&id)["status"]), (json!("gone"), &json!("gone")));
    assert_eq!(crew.owner().call("list_devices", json!({}))["devices"][0]["is_online"], false);
    assert_eq!((ann.bodies(), state()), (vec!["Well?".into()], json!("busy")));
}

#[test]
fn revoking_a_device_ends_its_seats_runs_and_waits_and_names_the_tokens_that_it_made() {
    let crew = crew();
    let laptop = crew.paired_device();
    let (ann, _bob) = (laptop.window_of_theirs(Some("ann")), laptop.runner_of_theirs("bob", false));
    let ci = laptop.agent_of_theirs("ci", false);
    let waiting =
        ann.begin("await_wake", json!({ "seat": ann.key(), "talking": false, "wait_s": 3600 }));
    assert_eq!(laptop.refusal("add_owner", json!({ "name": "mallory" })), Code::Forbidden);

    let revoked = crew.owner().call("revoke_device", json!({ "device": "LAPTOP" }));
    assert_eq!(items(&revoked["devices"][0]["tokens"]).len(), 1);
    assert_eq!(ann.finish(waiting).unwrap_err().code, Code::DeviceRevoked);
    assert_eq!(
        each(&items(&ci.call("list_agents", json!({}))["agents"]), "state"),
        ["gone", "gone", "unknown"]
    );
}

#[test]
fn revoking_a_device_ends_a_run_that_it_took_up_for_another_machine() {
    let crew = crew();
    let laptop = crew.paired_device();
    let mut opening = json!({ "name": "bob", "team": "room", "holder": "h", "device": crew.owner().acting.device, "client": "codex", "mode": "write", "cwd": "/src" });
    opening["agent_id"] = crew.owner().call("open_run", opening.clone())["agent_id"].take();
    let run = crew.actor(Who::Token(text(&laptop.call("open_run", opening)["token"])));
    crew.owner().call("revoke_device", json!({ "device": "laptop" }));
    assert_eq!(run.refusal("take_turn", json!({ "wait_s": 0 })), Code::Unauthorized);
}
