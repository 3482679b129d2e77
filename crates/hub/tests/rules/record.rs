//! Following and searching a team's message history.

use crate::fixture::*;

fn search(actor: &Actor, input: Value) -> Vec<String> {
    each(&items(&actor.call("search_log", input)["messages"]), "excerpt")
}

#[test]
fn follower_gets_each_message_once_in_order() {
    let crew = crew();
    let (ann, owner) = (crew.script("ann"), crew.owner());
    ann.send("me", "before");
    let mut cursor = owner.call("read_log", json!({ "limit": 0 }))["cursor"].clone();
    let waiting = owner.begin("read_log", json!({ "after": cursor, "wait_s": 60, "limit": 1 }));
    let sent: Vec<_> = (0..7).map(|number| ann.send("me", &number.to_string())).collect();
    assert_eq!(owner.finish(waiting).unwrap()["messages"][0]["body"], "0");

    let mut seen = Vec::new();
    for more in [true, true, false, false] {
        let mut log = owner.call("read_log", json!({ "after": cursor, "limit": 3 }));
        assert_eq!(log["more"], more);
        seen.extend(each(&items(&log["messages"]), "id"));
        cursor = log["cursor"].take();
    }
    assert_eq!(seen, sent);
}

#[test]
fn search_results_match_before_and_after_indexing() {
    let crew = crew();
    let (ann, web) = (crew.script("ann"), crew.seat_in("web", "eve"));
    let bodies = [
        "请检查重试逻辑",
        "call a.b(\"x\") OR NOT *",
        "Retry, then RETRY",
        "100% a_b",
        "ПРИВЕТ, мир",
    ];
    bodies.iter().for_each(|body| drop(ann.send("me", body)));
    web.send("me", "retry in another team");
    for _ in 0..2 {
        for (text, found) in [
            ("重试", &[0][..]),
            ("逻", &[0]),
            ("a.b(\"x", &[1]),
            ("OR NOT *", &[1]),
            ("\"", &[1]),
            ("then retry", &[2]),
            ("%", &[3]),
            ("a_b", &[3]),
            ("привет", &[4]),
            (",", &[4, 2]),
            ("重逻", &[]),
            ("retry*", &[]),
            ("another", &[]),
        ] {
            let expected: Vec<_> = found.iter().map(|&at| bodies[at]).collect();
            assert_eq!(search(&ann, json!({ "text": text })), expected, "{text}");
        }
        crew.advance(SECOND);
    }
    assert_eq!(ann.error_code("search_log", json!({ "text": " " })), Code::InvalidInput);
    assert_eq!(
        ann.error_code("search_log", json!({ "text": "x".repeat(501) })),
        Code::InvalidInput
    );
}

#[test]
fn search_pages_across_indexed_and_unindexed_mail() {
    let crew = crew();
    let (ann, bob) = (crew.script("ann"), crew.script("bob"));
    let mut sent = Vec::new();
    for number in 0..10 {
        sent.insert(0, ann.send("me", &format!("needle {number}")));
        bob.send("me", "needle of bob's");
        if number == 5 {
            crew.advance(SECOND);
        }
    }
    let mut seen: Vec<String> = Vec::new();
    for more in [true, true, true, false] {
        let input = json!({ "text": "NEEDLE", "agent": "ann", "limit": 3, "before": seen.last() });
        let found = crew.owner().call("search_log", input);
        assert_eq!(
            (&found["more"], &found["messages"][0]["highlights"]),
            (&json!(more), &json!([[0, 6]]))
        );
        seen.extend(each(&items(&found["messages"]), "id"));
    }
    assert_eq!(seen, sent);
}

#[test]
fn search_pages_through_long_history() {
    let crew = crew();
    let (ann, _bob) = (crew.script("ann"), crew.seat_in("web", "bob"));
    let mut sent = Vec::new();
    for to in ["human", "web/bob", "human", "human", "web/bob"] {
        sent.insert(0, ann.send(to, "a needle"));
        ann.send(to, "only hay");
        crew.backing.execute("UPDATE teams SET last_seq = last_seq + 6000");
        crew.advance(SECOND);
    }
    let mut found: Vec<String> = Vec::new();
    loop {
        let page =
            ann.call("search_log", json!({ "text": "needle", "limit": 2, "before": found.last() }));
        found.extend(each(&items(&page["messages"]), "id"));
        if page["more"] == false {
            break;
        }
    }
    assert_eq!(found, sent);
}

#[test]
fn search_requires_common_words_in_older_mail() {
    let crew = crew();
    let ann = crew.script("ann");
    ["green needle", "red needle"].iter().for_each(|body| drop(ann.send("me", body)));
    (0..25).for_each(|_| drop(ann.send("me", "green hay")));
    crew.advance(0);
    assert_eq!(search(&ann, json!({ "text": "green needle" })), ["green needle"]);
    assert_eq!(search(&ann, json!({ "text": "green", "limit": 100 })).len(), 26);
}
