//! The notices that a bridge with a token fetches for its channel.

use crate::fixture::*;

fn take(bridge: &Actor, mut input: Value) -> Value {
    input["channel_session_id"] = json!("one");
    bridge.call("take_notice", input)["notice"].take()
}

#[test]
fn notice_repeats_only_for_bridge_that_missed_it() {
    let crew = crew();
    let (ann, owner) = (crew.script("ann"), crew.owner());
    owner.call("send_message", json!({ "to": "ann", "body": "Later", "wake": false }));
    assert_eq!(take(&ann, json!({})), Value::Null);

    let waiting = ann.begin("take_notice", json!({ "channel_session_id": "one", "wait_s": 30 }));
    let id = owner.send("ann", "Now");
    let notice = ann.finish(waiting).unwrap()["notice"].take();
    assert_eq!((&notice["to"], &notice["unread"]), (&json!("ann"), &json!(2)));
    assert_eq!(crew.state(&id), "woken");
    assert_eq!(take(&ann, json!({ "after": notice["id"] })), Value::Null);
    assert_eq!(take(&ann, json!({})), notice);

    ann.inbox();
    assert_eq!(take(&ann, json!({})), Value::Null);
}

#[test]
fn mute_guard_and_unrestricted_hold_notices() {
    let crew = crew();
    let (ann, bob, owner) = (crew.script("ann"), crew.seat("bob"), crew.owner());
    crew.set(Key::MaxWakesPerHour, 1);
    owner.call("mute", json!({ "name": "ann" }));
    bob.send("ann", "One");
    assert_eq!(take(&ann, json!({})), Value::Null);
    owner.call("resume", json!({ "name": "ann" }));
    assert_eq!(take(&ann, json!({ "unrestricted": true })), Value::Null);
    let first = take(&ann, json!({}));
    assert_eq!(first["unread"], 1);

    let id = bob.send("ann", "Two");
    assert_eq!(take(&ann, json!({ "after": first["id"] })), Value::Null);
    assert_has(crew.reason(&id), "loop guard");
}

#[test]
fn take_notice_requires_token() {
    let crew = crew();
    let input = json!({ "channel_session_id": "one" });
    assert_eq!(crew.seat("ann").error_code("take_notice", input), Code::InvalidInput);
}
