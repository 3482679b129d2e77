//! Worker channels.

use crate::fixture::*;

/// A channel's name and token.
struct On(Value);

impl On {
    fn open(lead: &Actor, workers: &[&str]) -> Self {
        let opened = lead.call("open_channel", json!({ "slug": "Fix", "workers": workers }));
        Self(json!({ "channel": opened["channel"], "token": opened["token"] }))
    }

    fn with(&self, more: Value) -> Value {
        let mut input = self.0.clone();
        input.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        input
    }

    fn report(&self, by: &Actor, worker: &str, kind: &str) -> Result<Value> {
        by.try_call("report", self.with(json!({ "worker": worker, "kind": kind, "summary": kind })))
    }

    fn take(&self, by: &Actor, mut more: Value) -> Value {
        more["timeout_ms"] = 0.into();
        by.call("wait_worker_event", self.with(more))
    }

    fn read(&self, by: &Actor) -> Value {
        by.call("read_events", self.with(json!({ "limit": 1000 })))
    }
}

fn workers(news: &Value) -> Vec<String> {
    each(&items(&news["events"]), "worker")
}

#[test]
fn events_are_kept_until_a_wait_has_handed_them_over() {
    let crew = crew();
    let lead = crew.seat("lead");
    let on = On::open(&lead, &["a", "b", "c"]);
    assert!(text(&on.0["channel"]).starts_with("fix-"));
    on.report(&lead, "a", "milestone").unwrap();
    on.report(&lead.job(), "B", "milestone").unwrap();
    crew.pass(SECOND);

    assert_eq!(workers(&lead.call_in_vain("wait_worker_event", on.0.clone())), ["a", "b"]);
    assert_eq!((workers(&on.read(&lead)).len(), &on.read(&lead)["unread_count"]), (2, &json!(2)));
    assert_eq!(workers(&on.take(&lead, json!({ "worker": "b" }))), ["b"]);
    assert_eq!(workers(&on.take(&lead, json!({}))), ["a"]);

    let last = on.take(&lead, json!({}));
    assert_eq!((&last["status"], &last["events"]), (&json!("timeout"), &json!([])));
    assert_eq!(last["worker_last_event"]["a"], json!({ "kind": "milestone", "age_ms": 1000 }));
    assert_eq!(last["worker_last_event"]["c"], json!({ "kind": null, "age_ms": 1000 }));
    assert_eq!((workers(&on.read(&lead)).len(), &on.read(&lead)["unread_count"]), (2, &json!(0)));

    let waiting = lead.begin("wait_worker_event", on.with(json!({ "worker": "new" })));
    on.report(&lead, "c", "milestone").unwrap();
    on.report(&lead, "new", "done").unwrap();
    assert_eq!(workers(&lead.finish(waiting).unwrap()), ["new"]);
}

#[test]
fn every_operation_checks_the_token_and_bad_input_is_named() {
    let crew = crew();
    let lead = crew.seat("lead");
    let (on, other) = (On::open(&lead, &[]), On::open(&lead, &[]));
    let good = on.with(json!({ "worker": "a", "summary": "Fine", "timeout_ms": 0 }));
    let with = |field: &str, value: Value| On(good.clone()).with(json!({ field: value }));
    for op in ["report", "wait_worker_event", "read_events", "export_channel"] {
        assert_eq!(lead.refusal(op, with("token", json!("guess"))), Code::InvalidToken);
        assert_eq!(lead.refusal(op, with("token", other.0["token"].clone())), Code::InvalidToken);
        assert_eq!(lead.refusal(op, with("channel", json!("fix"))), Code::UnknownChannel);
        assert_eq!(lead.refusal(op, with("channel", json!("../fix"))), Code::InvalidName);
    }
    for (field, value, code) in [
        ("worker", "a b".to_owned(), Code::InvalidName),
        ("summary", "字".repeat(201), Code::TooLarge),
        ("summary", "one\ntwo".into(), Code::InvalidInput),
        ("summary", " ".into(), Code::InvalidInput),
        ("message", "x".repeat(65_537), Code::TooLarge),
        ("kind", "urgent".into(), Code::InvalidInput),
    ] {
        assert_eq!(lead.refusal("report", with(field, value.into())), code, "{field}");
    }
    assert_eq!(lead.refusal("open_channel", json!({ "slug": "a/b" })), Code::InvalidName);
    assert_eq!(on.read(&lead)["events"], json!([]));
    lead.call("report", with("summary", "字".repeat(200).into()));

    let without_token = json!({ "channel": on.0["channel"] });
    assert_eq!(lead.refusal("export_channel", without_token.clone()), Code::InvalidToken);
    assert_eq!(workers(&crew.owner().call("export_channel", without_token)), ["a"]);
}

#[test]
fn reports_are_two_seconds_apart_except_done_and_a_change_to_blocked() {
    let crew = crew();
    let lead = crew.seat("lead");
    let on = On::open(&lead, &["a"]);
    let goes = |worker, kind| on.report(&lead, worker, kind).map(drop).map_err(|it| it.code);
    let throttled = Err(Code::Throttled);
    assert_eq!(
        [goes("a", "milestone"), goes("a", "milestone"), goes("b", "milestone")],
        [Ok(()), throttled, Ok(())]
    );
    assert_eq!(
        [goes("a", "blocked"), goes("a", "blocked"), goes("a", "done")],
        [Ok(()), throttled, Ok(())]
    );
    crew.pass(1999);
    assert_eq!(goes("b", "milestone"), throttled);
    crew.pass(1);
    assert_eq!(goes("b", "milestone"), Ok(()));
}

#[test]
fn a_retry_makes_no_second_channel_or_event() {
    let crew = crew();
    let lead = crew.seat("lead");
    let [first, again] = [(); 2].map(|()| On(lead.call("open_channel", json!({ "key": "open" }))));
    assert_eq!(first.0["channel"], again.0["channel"]);
    let report = first.with(json!({ "worker": "a", "summary": "Once", "key": "report" }));
    (0..2).for_each(|_| drop(lead.call("report", report.clone())));
    assert_eq!(workers(&again.read(&lead)), ["a"]);
}

#[test]
fn a_quiet_unfinished_worker_ends_a_wait_while_another_is_chatty() {
    let crew = crew();
    let lead = crew.seat("lead");
    let on = On::open(&lead, &["chatty", "quiet", "early"]);
    on.report(&lead, "early", "done").unwrap();
    let take = || on.take(&lead, json!({ "silence_ms": 5000 }));
    for is_past in [false, true] {
        crew.pass(3 * SECOND);
        on.report(&lead, "chatty", "milestone").unwrap();
        let news = take();
        assert_eq!((&news["status"], news["silent"].is_array()), (&json!("events"), is_past));
    }
    let news = take();
    assert_eq!((&news["status"], &news["silent"]), (&json!("silent"), &json!(["quiet"])));

    // It is told again only after as long again.
    assert_eq!(take()["status"], "timeout");
    crew.pass(5 * SECOND);
    let news = take();
    assert_eq!(news["silent"], json!(["chatty", "quiet"]));
    assert_eq!(news["worker_last_event"]["quiet"]["age_ms"], 11_000);
}

#[test]
fn only_blocked_and_the_last_done_wake_a_coordinator_that_is_not_waiting() {
    let crew = crew();
    let (lead, bob) = (crew.seat("lead"), crew.seat("bob"));
    let on = On::open(&lead, &["a", "b"]);
    let wake_after = |worker, kind| {
        on.report(&bob, worker, kind).unwrap();
        crew.pass(2 * SECOND);
        let wake = lead.wake_up();
        lead.conclude("ok");
        wake.map(|wake| carried(&wake).concat())
    };
    assert_eq!(wake_after("a", "milestone"), None);
    assert_has(wake_after("a", "blocked").unwrap(), "a is blocked");
    assert_eq!([wake_after("a", "done"), wake_after("stranger", "done")], [None, None]);
    assert_has(wake_after("b", "done").unwrap(), "every declared worker is done");
    assert_eq!((wake_after("b", "done"), &on.read(&lead)["finished"]), (None, &json!(true)));

    // One that a wait takes in time sends no notice, and one that it takes later has that withdrawn.
    let notices = crew.log().len();
    on.report(&bob, "a", "blocked").unwrap();
    on.take(&lead, json!({}));
    crew.pass(SECOND);
    assert_eq!(crew.log().len(), notices);
    on.report(&bob, "b", "blocked").unwrap();
    crew.pass(SECOND);
    assert_eq!(crew.agent("lead")["unread"], 1);
    on.take(&lead, json!({}));
    assert!(lead.claim().is_none() && crew.agent("lead")["unread"] == 0);
}

#[test]
fn only_read_events_are_dropped_and_a_finished_channel_expires() {
    let crew = crew();
    crew.set(Key::ChannelReadKeep, 2);
    let lead = crew.seat("lead");
    let (on, slow) = (On::open(&lead, &[]), On::open(&lead, &["a"]));
    for worker in ["a", "b", "c", "d", "e"] {
        on.report(&lead, worker, "done").unwrap();
        if worker != "a" {
            on.take(&lead, json!({ "worker": worker }));
        }
    }
    crew.pass(30 * DAY);
    assert_eq!(workers(&on.read(&lead)), ["a", "d", "e"]);

    // With none declared, it cannot be known that no other worker will report.
    assert_eq!(on.take(&lead, json!({}))["finished"], false);
    crew.pass(8 * DAY);
    assert_eq!(lead.refusal("read_events", on.0.clone()), Code::UnknownChannel);
    assert_eq!(slow.read(&lead)["finished"], false);
}

#[test]
fn a_model_gets_a_page_at_a_time_and_loses_nothing() {
    let crew = crew();
    let lead = crew.seat("lead");
    let (on, message) = (On::open(&lead, &[]), "\"你好\0\n".repeat(5000));
    for worker in ["a", "b"] {
        lead.call(
            "report",
            on.with(json!({ "worker": worker, "summary": "Long", "message": message })),
        );
    }
    let mut news = on.take(&lead, json!({}));
    assert_eq!((workers(&news), &news["unread_count"]), (vec!["a".to_owned()], &json!(1)));
    let mut whole = String::new();
    loop {
        assert!(news.to_string().len() <= 16 << 10);
        whole += &text(&news["events"][0]["message"]);
        let Some(offset) = news["events"][0].get("next_offset") else { break };
        news = lead.call("read_events", on.with(json!({ "seq": 1, "offset": offset })));
    }
    assert_eq!(whole, message);
}
