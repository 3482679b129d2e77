//! Retry keys.

use crate::fixture::*;

#[test]
fn m5_retry_with_same_key_stores_nothing() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    let twice = |caller: &Actor, op, input: Value| {
        let ids = [(); 2].map(|()| text(&caller.call(op, input.clone())["id"]));
        assert_eq!(ids[0], ids[1], "{op}");
        ids[0].clone()
    };
    twice(&ann, "send_message", json!({ "to": "bob", "body": "tell", "key": "1" }));
    let id = twice(&ann, "talk", json!({ "to": "bob", "body": "ask", "key": "2", "timeout_s": 0 }));
    twice(&bob, "reply", json!({ "id": id, "body": "answer", "key": "3" }));

    let longer = json!({ "to": "bob", "body": "ask", "key": "2", "timeout_s": 60 });
    assert_eq!(ann.call("talk", longer)["response"], "answer");
    assert_eq!(each(&crew.log(), "body"), ["tell", "ask", "answer"]);
}

#[test]
fn m5_concurrent_retries_store_one_message() {
    let crew = crew();
    let ci = crew.script("ci");
    let input = json!({ "to": "human", "body": "once", "key": "k" });
    let calls = [(); 8].map(|()| ci.begin("send_message", input.clone()));
    let ids = calls.map(|call| text(&ci.finish(call).unwrap()["id"]));
    assert_eq!(each(&crew.log(), "id"), ids[..1]);
    assert!(ids.iter().all(|id| *id == ids[0]));
}

#[test]
fn m5_retry_key_survives_rename() {
    let crew = crew();
    crew.seat("reviewer").leave();
    let window = crew.window("a");
    let input = json!({ "to": "human", "body": "once", "key": "k" });
    window.call("send_message", input.clone());
    window.call("register_agent", json!({ "name": "reviewer" }));
    window.call("send_message", input);
    assert_eq!(crew.log().len(), 1);
}

#[test]
fn key_reuse_is_refused_per_caller() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    let input = |to, body| json!({ "to": to, "body": body, "key": "k", "timeout_s": 0 });
    ann.call("send_message", input("human", "one"));
    assert_eq!(ann.error_code("send_message", input("human", "two")), Code::KeyReused);
    assert_eq!(ann.error_code("send_message", input("bob", "one")), Code::KeyReused);
    assert_eq!(ann.error_code("talk", input("human", "one")), Code::KeyReused);
    bob.call("send_message", input("human", "two"));
    assert_eq!(each(&crew.log(), "body"), ["one", "two"]);
}

#[test]
fn refused_call_does_not_consume_key() {
    let crew = crew();
    let input = json!({ "to": "bob", "body": "hello", "key": "k" });
    assert_eq!(crew.owner().error_code("send_message", input.clone()), Code::UnknownRecipient);
    let bob = crew.seat("bob");
    crew.owner().call("send_message", input);
    assert_eq!(bob.bodies(), ["hello"]);
}
