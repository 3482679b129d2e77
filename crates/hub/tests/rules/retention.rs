//! Retention: old, finished data is deleted, and everything else is kept.

use crate::fixture::*;

fn kept(crew: &Crew) -> Vec<String> {
    let from_agents: Vec<_> =
        crew.log().into_iter().filter(|it| it["from"] != "crewline").collect();
    each(&from_agents, "body")
}

#[test]
fn only_mail_done_for_ninety_days_is_deleted() {
    let crew = crew();
    let (ann, bob, _cat) = (crew.script("ann"), crew.script("bob"), crew.script("cat"));
    let ids = ["done", "read", "unread", "done late"].map(|body| ann.send("bob", body));
    let half_done = ann.send("all", "done by one of two");
    bob.call("get_inbox", json!({ "id": ids[1] }));
    bob.call("get_inbox", json!({ "ack": [ids[0], half_done], "peek": true }));
    crew.advance(89 * DAY);
    bob.call("get_inbox", json!({ "ack": [ids[3]], "peek": true }));
    assert_eq!(kept(&crew).len(), 5);

    crew.advance(2 * DAY);
    assert_eq!(kept(&crew), ["read", "unread", "done late", "done by one of two"]);
    assert_eq!(
        ann.error_code("get_delivery_status", json!({ "id": ids[0] })),
        Code::UnknownMessage
    );
    let found = ann.call("search_log", json!({ "text": "done" }));
    assert_eq!(items(&found["messages"]).len(), 2);
    crew.advance(1000 * DAY);
    assert_eq!(bob.bodies(), ["read", "unread"]);
}

#[test]
fn retention_is_configurable_and_answer_outlives_question() {
    let crew = crew();
    crew.set(Key::RetentionDays, 0);
    let (ann, bob) = (crew.script("ann"), crew.script("bob"));
    bob.reply(&ann.ask("bob", "question"), "answer");
    crew.advance(1000 * DAY);
    assert_eq!(kept(&crew), ["question", "answer"]);

    crew.set(Key::RetentionDays, 1);
    crew.advance(DAY);
    assert_eq!(kept(&crew), ["answer"]);
    let answer = text(&ann.inbox()[0]["id"]);
    ann.reply(&answer, "the thread goes on");
    let thread = crew.owner().call("read_log", json!({ "thread": answer }));
    assert_eq!(each(&items(&thread["messages"]), "body"), ["answer", "the thread goes on"]);
}

fn report_usage(actor: &Actor, event: &str, conversation: &str, tokens: i64) {
    let input = json!({ "event_id": event, "conversation": conversation, "input_tokens": tokens });
    actor.call("report_usage", input);
}

#[test]
fn old_closed_windows_leave_no_rows() {
    let crew = crew();
    let (ann, lasting) = (crew.script("ann"), crew.seat("lasting"));
    let tables = [
        "agents",
        "members",
        "conversations",
        "messages",
        "deliveries",
        "usage_events",
        "usage_marks",
    ];
    let use_for_a_week = |week: u32| {
        for day in 0..7 {
            let conversation = format!("{week}-{day}");
            let window = crew.window(&conversation);
            window.reply(&ann.ask("claude", "well?"), "yes");
            let ids = each(&ann.inbox(), "id");
            ann.call("get_inbox", json!({ "ack": ids }));
            ann.call(
                "send_message",
                json!({ "to": "claude", "body": "never read", "wake": false }),
            );
            report_usage(&window, &conversation, &conversation, 5);
            window.leave();
            lasting.report([SeatEvent::Conversation(format!("lasting-{conversation}"))]);
            report_usage(&lasting, &conversation, &format!("lasting-{conversation}"), 5);
            crew.advance(DAY);
        }
        tables.map(|table| (table, crew.backing.count(table)))
    };
    crew.set(Key::RetentionDays, 2);
    use_for_a_week(0);
    assert_eq!(use_for_a_week(1), use_for_a_week(2));
    // The first window's conversation is no longer known, and joins as a new agent.
    assert_eq!(crew.window("0-0").name(), "claude");
    assert_eq!(lasting.name(), "lasting");
}

#[test]
fn returning_window_and_chosen_name_keep_mail() {
    let crew = crew();
    let ann = crew.script("ann");
    let named = |join: &mut crewline_protocol::ops::Join| {
        (join.name, join.seat.conversation) = (Some("bob".into()), Some("of-bob".into()));
    };
    let (first, bob) = (crew.window("first"), crew.join(named).unwrap());
    ann.send("claude", "for the first");
    ann.send("bob", "for bob");
    [first, bob].iter().for_each(Actor::leave);
    let _second = crew.window("second");
    crew.advance(89 * DAY);
    assert_eq!(crew.window("first").bodies(), ["for the first"]);
    crew.advance(1000 * DAY);
    let bob = crew.window("of-bob");
    assert_eq!((bob.name(), bob.bodies()), ("bob".into(), vec!["for bob".into()]));
}

#[test]
fn pruned_usage_is_not_counted_again() {
    let crew = crew();
    let window = crew.window("long");
    report_usage(&window, "first", "long", 100);
    crew.advance(92 * DAY);
    report_usage(&window, "second", "long", 130);
    assert_eq!(crew.owner().call("get_usage", json!({}))["totals"]["input_tokens"], 30);
}

#[test]
fn retained_mail_is_not_rescanned_until_due() {
    let crew = crew();
    let (ann, bob) = (crew.script("ann"), crew.script("bob"));
    let id = ann.send("bob", "read late");
    crew.advance(91 * DAY);
    // Reading this delivery now fails, and with it the upkeep that `advance` does.
    crew.backing.execute("UPDATE deliveries SET purpose = 'unreadable'");
    crew.advance(DAY);
    crew.backing.execute("UPDATE deliveries SET purpose = 'plain'");
    bob.call("get_inbox", json!({ "ack": [id] }));
    crew.advance(90 * DAY - MINUTE);
    assert_eq!(kept(&crew), ["read late"]);
    crew.advance(61 * MINUTE);
    assert_eq!(kept(&crew), [""; 0]);
}

#[test]
fn retention_continues_after_clock_is_set_back() {
    let crew = crew();
    let (ann, bob) = (crew.script("ann"), crew.script("bob"));
    crew.advance(1000 * DAY);
    ann.send("bob", "from the future");
    crew.advance(-1000 * DAY);
    let id = ann.send("bob", "done");
    bob.call("get_inbox", json!({ "ack": [id], "peek": true }));
    crew.advance(91 * DAY);
    assert_eq!(kept(&crew), ["from the future"]);
}

#[test]
fn failed_upkeep_stage_does_not_block_others() {
    let crew = crew();
    let (ann, bob) = (crew.script("ann"), crew.script("bob"));
    let id = ann.send("bob", "done");
    bob.call("get_inbox", json!({ "ack": [id] }));
    crew.skip(91 * DAY);
    ann.ask("bob", "due in five minutes");
    crew.backing.execute("UPDATE deliveries SET purpose = 'unreadable' WHERE due_at IS NOT NULL");
    crew.skip(6 * MINUTE);
    assert!(crew.runtime.block_on(crew.next_replica().upkeep()).is_err());
    assert_eq!(crew.backing.count("messages"), 1);
}
