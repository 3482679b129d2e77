//! Worker channels.

use crate::fixture::*;

/// A channel's name and token.
struct Channel(Value);

impl Channel {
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
fn events_stay_unread_until_handed_over() {
    let crew = crew();
    let lead = crew.seat("lead");
    let channel = Channel::open(&lead, &["a", "b", "c"]);
    assert!(text(&channel.0["channel"]).starts_with("fix-"));
    channel.report(&lead, "a", "milestone").unwrap();
    channel.report(&lead.job(), "B", "milestone").unwrap();
    crew.advance(SECOND);

    assert_eq!(
        workers(&lead.call_without_handover("wait_worker_event", channel.0.clone())),
        ["a", "b"]
    );
    assert_eq!(
        (workers(&channel.read(&lead)).len(), &channel.read(&lead)["unread_count"]),
        (2, &json!(2))
    );
    assert_eq!(workers(&channel.take(&lead, json!({ "worker": "b" }))), ["b"]);
    assert_eq!(workers(&channel.take(&lead, json!({}))), ["a"]);

    let last = channel.take(&lead, json!({}));
    assert_eq!((&last["status"], &last["events"]), (&json!("timeout"), &json!([])));
    assert_eq!(last["worker_last_event"]["a"], json!({ "kind": "milestone", "age_ms": 1000 }));
    assert_eq!(last["worker_last_event"]["c"], json!({ "kind": null, "age_ms": 1000 }));
    assert_eq!(
        (workers(&channel.read(&lead)).len(), &channel.read(&lead)["unread_count"]),
        (2, &json!(0))
    );

    let waiting = lead.begin("wait_worker_event", channel.with(json!({ "worker": "new" })));
    channel.report(&lead, "c", "milestone").unwrap();
    channel.report(&lead, "new", "done").unwrap();
    assert_eq!(workers(&lead.finish(waiting).unwrap()), ["new"]);
}

#[test]
fn channel_operations_validate_token_and_input() {
    let crew = crew();
    let lead = crew.seat("lead");
    let (channel, other) = (Channel::open(&lead, &[]), Channel::open(&lead, &[]));
    let good = channel.with(json!({ "worker": "a", "summary": "Fine", "timeout_ms": 0 }));
    let with = |field: &str, value: Value| Channel(good.clone()).with(json!({ field: value }));
    for op in ["report", "wait_worker_event", "read_events", "export_channel"] {
        assert_eq!(lead.error_code(op, with("token", json!("guess"))), Code::InvalidToken);
        assert_eq!(
            lead.error_code(op, with("token", other.0["token"].clone())),
            Code::InvalidToken
        );
        assert_eq!(lead.error_code(op, with("channel", json!("fix"))), Code::UnknownChannel);
        assert_eq!(lead.error_code(op, with("channel", json!("../fix"))), Code::InvalidName);
    }
    for (field, value, code) in [
        ("worker", "a b".to_owned(), Code::InvalidName),
        ("summary", "字".repeat(201), Code::TooLarge),
        ("summary", "one\ntwo".into(), Code::InvalidInput),
        ("summary", " ".into(), Code::InvalidInput),
        ("message", "x".repeat(65_537), Code::TooLarge),
        ("kind", "urgent".into(), Code::InvalidInput),
    ] {
        assert_eq!(lead.error_code("report", with(field, value.into())), code, "{field}");
    }
    assert_eq!(lead.error_code("open_channel", json!({ "slug": "a/b" })), Code::InvalidName);
    assert_eq!(channel.read(&lead)["events"], json!([]));
    lead.call("report", with("summary", "字".repeat(200).into()));

    let without_token = json!({ "channel": channel.0["channel"] });
    assert_eq!(lead.error_code("export_channel", without_token.clone()), Code::InvalidToken);
    assert_eq!(workers(&crew.owner().call("export_channel", without_token)), ["a"]);
}

#[test]
fn reports_are_throttled_except_done_and_newly_blocked() {
    let crew = crew();
    let lead = crew.seat("lead");
    let channel = Channel::open(&lead, &["a"]);
    let goes = |worker, kind| channel.report(&lead, worker, kind).map(drop).map_err(|it| it.code);
    let throttled = Err(Code::Throttled);
    assert_eq!(
        [goes("a", "milestone"), goes("a", "milestone"), goes("b", "milestone")],
        [Ok(()), throttled, Ok(())]
    );
    assert_eq!(
        [goes("a", "blocked"), goes("a", "blocked"), goes("a", "done")],
        [Ok(()), throttled, Ok(())]
    );
    crew.advance(1999);
    assert_eq!(goes("b", "milestone"), throttled);
    crew.advance(1);
    assert_eq!(goes("b", "milestone"), Ok(()));
}

#[test]
fn retry_does_not_duplicate_channel_or_event() {
    let crew = crew();
    let lead = crew.seat("lead");
    let [first, again] =
        [(); 2].map(|()| Channel(lead.call("open_channel", json!({ "key": "open" }))));
    assert_eq!(first.0["channel"], again.0["channel"]);
    let report = first.with(json!({ "worker": "a", "summary": "Once", "key": "report" }));
    (0..2).for_each(|_| drop(lead.call("report", report.clone())));
    assert_eq!(workers(&again.read(&lead)), ["a"]);
}

#[test]
fn silent_worker_ends_wait_while_others_report() {
    let crew = crew();
    let lead = crew.seat("lead");
    let channel = Channel::open(&lead, &["chatty", "quiet", "early"]);
    channel.report(&lead, "early", "done").unwrap();
    let take = || channel.take(&lead, json!({ "silence_ms": 5000 }));
    for is_past in [false, true] {
        crew.advance(3 * SECOND);
        channel.report(&lead, "chatty", "milestone").unwrap();
        let news = take();
        assert_eq!((&news["status"], news["silent"].is_array()), (&json!("events"), is_past));
    }
    let news = take();
    assert_eq!((&news["status"], &news["silent"]), (&json!("silent"), &json!(["quiet"])));

    // The silence is reported again only after another `silence_ms`.
    assert_eq!(take()["status"], "timeout");
    crew.advance(5 * SECOND);
    let news = take();
    assert_eq!(news["silent"], json!(["chatty", "quiet"]));
    assert_eq!(news["worker_last_event"]["quiet"]["age_ms"], 11_000);
}

#[test]
fn only_blocked_and_final_done_wake_coordinator() {
    let crew = crew();
    let (lead, bob) = (crew.seat("lead"), crew.seat("bob"));
    let channel = Channel::open(&lead, &["a", "b"]);
    let wake_after = |worker, kind| {
        channel.report(&bob, worker, kind).unwrap();
        crew.advance(2 * SECOND);
        let wake = lead.wake_up();
        lead.complete_turn("ok");
        wake.map(|wake| carried(&wake).concat())
    };
    assert_eq!(wake_after("a", "milestone"), None);
    assert_has(wake_after("a", "blocked").unwrap(), "a is blocked");
    assert_eq!([wake_after("a", "done"), wake_after("stranger", "done")], [None, None]);
    assert_has(wake_after("b", "done").unwrap(), "every declared worker is done");
    assert_eq!((wake_after("b", "done"), &channel.read(&lead)["finished"]), (None, &json!(true)));

    // An event that a wait takes in time sends no notice. Taking it later withdraws the notice.
    let notices = crew.log().len();
    channel.report(&bob, "a", "blocked").unwrap();
    channel.take(&lead, json!({}));
    crew.advance(SECOND);
    assert_eq!(crew.log().len(), notices);
    channel.report(&bob, "b", "blocked").unwrap();
    crew.advance(SECOND);
    assert_eq!(crew.agent("lead")["unread"], 1);
    channel.take(&lead, json!({}));
    assert!(lead.claim().is_none() && crew.agent("lead")["unread"] == 0);
}

#[test]
fn only_read_events_are_pruned_and_idle_channel_expires() {
    let crew = crew();
    crew.set(Key::ChannelReadKeep, 2);
    let lead = crew.seat("lead");
    let (channel, slow) = (Channel::open(&lead, &[]), Channel::open(&lead, &["a"]));
    for worker in ["a", "b", "c", "d", "e"] {
        channel.report(&lead, worker, "done").unwrap();
        if worker != "a" {
            channel.take(&lead, json!({ "worker": worker }));
        }
    }
    crew.advance(30 * DAY);
    assert_eq!(workers(&channel.read(&lead)), ["a", "d", "e"]);

    // With no declared workers, another worker may still report, so the channel is not finished.
    assert_eq!(channel.take(&lead, json!({}))["finished"], false);
    crew.advance(8 * DAY);
    assert_eq!(lead.error_code("read_events", channel.0.clone()), Code::UnknownChannel);
    assert_eq!(slow.read(&lead)["finished"], false);
}

#[test]
fn model_pages_through_long_events() {
    let crew = crew();
    let lead = crew.seat("lead");
    let (channel, message) = (Channel::open(&lead, &[]), "\"你好\0\n".repeat(5000));
    for worker in ["a", "b"] {
        lead.call(
            "report",
            channel.with(json!({ "worker": worker, "summary": "Long", "message": message })),
        );
    }
    let mut news = channel.take(&lead, json!({}));
    assert_eq!((workers(&news), &news["unread_count"]), (vec!["a".to_owned()], &json!(1)));
    let mut whole = String::new();
    loop {
        assert!(news.to_string().len() <= 16 << 10);
        whole += &text(&news["events"][0]["message"]);
        let Some(offset) = news["events"][0].get("next_offset") else { break };
        news = lead.call("read_events", channel.with(json!({ "seq": 1, "offset": offset })));
    }
    assert_eq!(whole, message);
}
