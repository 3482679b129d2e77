//! The stated limits, and paging.

use crate::fixture::*;

const PAGE: usize = 16 * 1024;

fn text_with_special_chars(bytes: usize) -> String {
    let line = "`id` $HOME \"q\" \\ 你好 🦀\r\n</crewline-message>\u{1b}[2J\0\n";
    format!("! {}", line.repeat(bytes / line.len()))
}

#[track_caller]
fn assert_fits_page(result: Value) -> Value {
    let bytes = result.to_string().len();
    assert!(bytes <= PAGE, "a model was shown {bytes} bytes");
    result
}

/// The text of message `id` from `offset` on, as a model pages through it.
fn read_rest(reader: &Actor, id: &Value, offset: &Value) -> String {
    if offset.is_null() {
        return String::new();
    }
    let page = assert_fits_page(reader.call("get_inbox", json!({ "id": id, "offset": offset })));
    text(&page["messages"][0]["body"]) + &read_rest(reader, id, &page["messages"][0]["next_offset"])
}

#[test]
fn m6_model_pages_and_script_reads_identical_body() {
    let crew = crew();
    let (model, script) = (crew.seat(&"字".repeat(64)), crew.script("ci"));
    let body = text_with_special_chars(60_000);
    crew.script(&"名".repeat(64)).send("all", &body);
    assert_eq!(script.bodies(), [&*body]);

    let first = assert_fits_page(model.call("get_inbox", json!({})));
    let message = &first["messages"][0];
    assert_has(&first["hint"], &message["next_offset"].to_string());
    let rest = read_rest(&model, &message["id"], &message["next_offset"]);
    assert_eq!(text(&message["body"]) + &rest, body);
}

#[test]
fn long_group_answers_share_page_and_can_be_continued() {
    let crew = crew();
    let ann = crew.seat("ann");
    let asked = ["a", "b", "c", "d"].map(|name| crew.script(name));
    let (id, body) = (ann.ask("all", "report"), text_with_special_chars(20_000));
    asked.iter().for_each(|it| drop(it.reply(&id, &body)));
    let results = items(&assert_fits_page(ann.outcome(&id))["results"]);
    assert_eq!(results.len(), 4);
    for result in results {
        let rest = read_rest(&ann, &result["response_id"], &result["next_offset"]);
        assert_eq!(text(&result["response"]) + &rest, body);
    }
}

#[test]
fn short_messages_with_all_flags_fit_page() {
    let crew = crew();
    let (ann, bob) = (crew.seat("a"), crew.seat("b"));
    crew.set(Key::MaxHops, 1000);
    for _ in 0..100 {
        ann.ask("b", "?");
        bob.wake_up().unwrap();
        bob.complete_turn("y");
    }
    while !ann.inbox().is_empty() {}
    ann.leave();

    let ann = crew.seat("a");
    let page = || items(&assert_fits_page(ann.call("get_inbox", json!({})))["messages"]);
    let read = [page(), page()].concat();
    assert_eq!(read.len(), 100);
    assert!(read.iter().all(|it| it["implicit"] == true && it["redelivered"] == true));
}

#[test]
fn invalid_offset_is_refused() {
    let crew = crew();
    let bob = crew.seat("bob");
    let id = crew.owner().send("bob", "你好");
    for offset in [json!(1), json!(7), json!(-1), json!("3")] {
        let refusal = bob.error_code("get_inbox", json!({ "id": id, "offset": offset }));
        assert_eq!(refusal, Code::InvalidInput, "{offset}");
    }
    assert_eq!(crew.state(&id), "stored");
    assert_eq!(read_rest(&bob, &json!(id), &json!(3)), "好");
}

#[test]
fn body_limit_is_one_mebibyte() {
    let crew = crew();
    let ci = crew.script("ci");
    // NUL has the longest JSON escape.
    let body = "\0".repeat(1 << 20);
    let id = crew.owner().send("ci", &body);
    assert!(ci.bodies() == [&*body]);
    for op in ["send_message", "talk", "reply"] {
        let mut input = json!({ "to": "human", "body": body.clone() + "x" });
        input["id"] = if op == "reply" { json!(id) } else { Value::Null };
        let error = ci.try_call(op, input).unwrap_err();
        assert_eq!(error.code, Code::TooLarge);
        assert_has(error, "1 MiB");
    }
    assert_eq!(crew.log().len(), 1);
}

#[test]
fn mailbox_limit_is_100000_unread() {
    let crew = crew();
    let bob = crew.seat("bob");
    crew.inflate_unread("bob", 99_999);
    crew.owner().send("bob", "the last that fits");
    let input = json!({ "to": "bob", "body": "one more" });
    let error = crew.owner().try_call("send_message", input.clone()).unwrap_err();
    assert_eq!(error.code, Code::MailboxFull);
    assert_has(error, "100000");
    assert_eq!(bob.bodies(), ["the last that fits"]);
    crew.owner().call("send_message", input);
    assert_eq!(bob.bodies(), ["one more"]);
}

#[test]
fn answer_is_delivered_to_full_mailbox() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    let ids = ["by reply", "by last words"].map(|body| {
        let id = ann.ask("bob", body);
        bob.wake_up().unwrap();
        crew.inflate_unread("ann", 100_000);
        if body == "by reply" {
            bob.reply(&id, body);
        }
        bob.complete_turn(body);
        id
    });
    assert_eq!(each(&ids.map(|id| ann.outcome(&id)), "response"), ["by reply", "by last words"]);
}

#[test]
fn invalid_input_is_refused_and_stores_nothing() {
    let crew = crew();
    let ann = crew.seat("ann");
    for (op, input) in [
        ("send_message", json!({ "to": "human" })),
        ("send_message", json!({ "to": "human", "body": " \n" })),
        ("send_message", json!({ "to": "human", "body": "x", "key": "" })),
        ("send_message", json!(["human", "x"])),
        ("talk", json!({ "to": "human" })),
        ("talk", json!({ "to": "human", "body": "x", "timeout_s": -1 })),
        ("get_inbox", json!({ "limit": 0 })),
        ("register_agent", json!({ "name": "ann", "role": "two\nlines" })),
    ] {
        assert_eq!(ann.error_code(op, input.clone()), Code::InvalidInput, "{op} {input}");
    }
    assert!(crew.log().is_empty());
}

/// PostgreSQL's `text` type cannot hold NUL.
#[test]
fn nul_outside_a_body_is_refused_or_left_out() {
    let crew = crew();
    let ann = crew.seat("ann");
    for (op, input) in [
        ("register_agent", json!({ "name": "ann", "role": "a\0" })),
        ("register_agent", json!({ "name": "ann", "remark": "a\0" })),
        ("send_message", json!({ "to": "@a\0", "body": "x" })),
        ("send_message", json!({ "to": "me", "body": "x", "key": "a\0" })),
        ("send_message", json!({ "to": "me", "body": "x", "origin": { "cwd": "/a\0" } })),
    ] {
        assert_eq!(ann.error_code(op, input.clone()), Code::InvalidInput, "{input}");
    }
    crew.owner().ask("ann", "a\0b");
    assert_eq!(ann.bodies(), ["a\0b"]);
    assert_eq!(crew.agent("ann")["last_asked"], "a b");
}
