//! Sending, reading, receipts and the message history.

use crate::fixture::*;

#[test]
fn message_has_sender_and_send_result_omits_body() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    let sent = ann.call("send_message", json!({ "to": "BOB", "body": "hello" }));
    assert_eq!(
        sent,
        json!({ "id": sent["id"], "deliveries": [{ "to": "bob", "state": "stored" }] })
    );

    let inbox = bob.call("get_inbox", json!({}));
    let sent_at = &inbox["messages"][0]["sent_at"];
    text(sent_at).parse::<jiff::Timestamp>().unwrap();
    let message = json!({
        "id": sent["id"], "from": "ann", "team": "api", "body": "hello",
        "sent_at": sent_at, "needs_reply": false,
    });
    assert_eq!(inbox, json!({ "messages": [message], "more": false }));
    assert!(bob.inbox().is_empty());
}

#[test]
fn receipt_advances_only_on_evidence() {
    let crew = crew();
    let bob = crew.seat("bob");
    let id = crew.owner().send("bob", "hello");
    let wake = bob.claim().unwrap().id;
    assert_eq!(crew.receipt(&id), json!({ "to": "bob", "state": "stored" }));
    bob.report([SeatEvent::WakeSent { wake, route: Route::new("claude-inbox") }]);
    assert_eq!(crew.state(&id), "woken");
    assert_eq!(crew.receipt(&id)["transport_used"], "claude-inbox");
    bob.start_turn(InputSource::Wake(wake));
    assert_eq!(crew.state(&id), "read");
    bob.complete_turn("noted");
    assert_eq!(crew.state(&id), "done");
}

#[test]
fn m3_mail_stays_unread_until_handover() {
    let crew = crew();
    let bob = crew.seat("bob");
    let id = crew.owner().send("bob", "hello");
    assert_eq!(bob.call_without_handover("get_inbox", json!({}))["messages"][0]["id"], id);
    assert_eq!(bob.call("get_inbox", json!({ "peek": true }))["messages"][0]["id"], id);
    bob.call("read_log", json!({}));
    assert_eq!(crew.state(&id), "stored");
    assert_eq!(bob.inbox()[0].get("redelivered"), None);
    assert_eq!(crew.state(&id), "read");
}

#[test]
fn m2_mail_fetched_by_dead_seat_is_redelivered() {
    let crew = crew();
    let bob = crew.seat("bob");
    let first = crew.owner().send("bob", "first");
    bob.inbox();
    crew.owner().send("bob", "second");
    bob.leave();
    assert_eq!(crew.state(&first), "stored");

    let again = crew.seat("bob").inbox();
    assert_eq!(each(&again, "body"), ["first", "second"]);
    assert_eq!((&again[0]["redelivered"], again[1].get("redelivered")), (&json!(true), None));
}

#[test]
fn wait_ends_when_mail_arrives() {
    let crew = crew();
    let bob = crew.script("bob");
    let earlier = crew.owner().send("bob", "earlier");
    let wait = bob.begin("get_inbox", json!({ "ack": [earlier], "wait_s": 60 }));
    while crew.state(&earlier) != "done" {}
    crew.owner().send("bob", "awaited");
    assert_eq!(each(&items(&bob.finish(wait).unwrap()["messages"]), "body"), ["awaited"]);
}

#[test]
fn seatless_reader_sees_mail_until_acknowledged() {
    let crew = crew();
    let (ci, other) = (crew.script("ci"), crew.script("other"));
    let id = crew.owner().send("ci", "build");
    assert_eq!(ci.bodies(), ["build"]);
    crew.advance(60 * MINUTE);
    assert_eq!(ci.inbox()[0]["redelivered"], true);
    assert_eq!(other.error_code("get_inbox", json!({ "ack": [id] })), Code::UnknownMessage);
    assert_eq!(ci.error_code("get_inbox", json!({ "ack": [id, "m0"] })), Code::UnknownMessage);
    assert_eq!(crew.state(&id), "read");

    for _ in 0..2 {
        assert_eq!(ci.call("get_inbox", json!({ "ack": [id] }))["messages"], json!([]));
    }
    assert_eq!(crew.state(&id), "done");
}

#[test]
fn mail_keeps_sender_order_across_pages() {
    let crew = crew();
    let (senders, bob) = ([crew.script("a"), crew.script("b")], crew.seat("bob"));
    for number in 0..30 {
        let message = json!({ "to": "bob", "body": number.to_string(), "wake": number % 3 > 0 });
        senders[number % 2].call("send_message", message);
    }
    bob.post_wake().unwrap();
    let mut read = Vec::new();
    for more in [true, true, false] {
        let page = bob.call("get_inbox", json!({ "limit": 10 }));
        assert_eq!(page["more"], more);
        read.extend(items(&page["messages"]));
    }
    for (first, name) in ["a", "b"].into_iter().enumerate() {
        let own: Vec<_> = read.iter().filter(|message| message["from"] == name).cloned().collect();
        assert_eq!(
            each(&own, "body"),
            Vec::from_iter((first..30).step_by(2).map(|n| n.to_string()))
        );
    }
}

#[test]
fn group_addresses_exclude_sender() {
    let crew = crew();
    let [ann, bob, _cat] = ["ann", "bob", "cat"].map(|name| crew.seat(name));
    ann.call("register_agent", json!({ "name": "ann", "role": "Reviewer" }));
    let to = |address: &str| json!({ "to": address, "body": "hello" });
    assert_eq!(ann.error_code("send_message", to("@reviewer")), Code::UnknownRecipient);
    bob.call("register_agent", json!({ "name": "bob", "role": "reviewer" }));

    let reached = |from: &Actor, address| {
        each(&items(&from.call("send_message", to(address))["deliveries"]), "to")
    };
    assert_eq!(reached(&ann, "all"), ["bob", "cat"]);
    assert_eq!(reached(&ann, "@reviewer"), ["bob"]);
    assert_eq!(reached(&crew.owner(), "@REVIEWER"), ["ann", "bob"]);
    assert_eq!(reached(&ann, "human"), ["human"]);
    assert_eq!(ann.error_code("send_message", to("@")), Code::UnknownRecipient);
}

#[test]
fn log_filters_and_pages_backwards() {
    let crew = crew();
    let (ann, bob, _cat) = (crew.seat("ann"), crew.seat("bob"), crew.seat("cat"));
    let root = ann.send("bob", "root");
    let aside = ann.send("cat", "aside");
    let answer = bob.reply(&root, "answer");
    ann.call("send_message", json!({ "to": "cat", "body": "onward", "reply_to": answer }));

    let log = |query| each(&items(&crew.owner().call("read_log", query)["messages"]), "body");
    assert_eq!(log(json!({})), ["root", "aside", "answer", "onward"]);
    assert_eq!(log(json!({ "thread": answer })), ["root", "answer", "onward"]);
    assert_eq!(log(json!({ "agent": "bob" })), ["root", "answer"]);
    assert_eq!(log(json!({ "limit": 2 })), ["answer", "onward"]);
    assert_eq!(log(json!({ "before": aside })), ["root"]);
    assert_eq!(ann.inbox()[0]["reply_to"], root);
}

#[test]
fn model_results_include_unread_count() {
    let crew = crew();
    let bob = crew.seat("bob");
    for body in ["one", "two", "three"] {
        crew.owner().send("bob", body);
    }
    assert_eq!(bob.call("list_agents", json!({}))["unread"], 3);
    assert_eq!(bob.call("get_inbox", json!({ "limit": 1 }))["unread"], 2);
    assert_eq!(crew.agent("bob")["unread"], 2);
    assert_eq!(bob.call("get_inbox", json!({})).get("unread"), None);
}

#[test]
fn read_mail_is_done_after_ten_minutes_without_turn_reports() {
    let crew = crew();
    let puller = crew.join(|join| join.reports_turns = false).unwrap();
    let id = crew.owner().send(&puller.name(), "hello");
    puller.inbox();
    crew.advance(10 * MINUTE - 1);
    assert_eq!(crew.state(&id), "read");
    crew.advance(1);
    assert_eq!(crew.state(&id), "done");
}
