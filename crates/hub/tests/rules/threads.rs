//! The dashboard's operations for paging, counting and answering.

use crate::fixture::*;

#[test]
fn paging_lists_each_thread_once_with_exact_counts() {
    let crew = crew();
    let (ann, owner) = (crew.script("ann"), crew.owner());
    let long = ann.send("human", "first");
    let asked = ann.ask("human", "well?");
    let add = |body: String| {
        ann.call("send_message", json!({ "to": "human", "body": body, "reply_to": long }))
    };
    for number in 0..40 {
        add(number.to_string());
        owner.send("ann", "another thread");
    }
    let (mut threads, mut before) = (Vec::new(), Value::Null);
    while threads.is_empty() || !before.is_null() {
        let mut page = owner.call("list_threads", json!({ "limit": 7, "before": before }));
        threads.extend(items(&page["threads"]));
        before = page["next"].take();
    }
    assert_eq!(threads.len(), 42);
    assert_eq!((&threads[1]["count"], &threads[1]["unread"]), (&json!(41), &json!(41)));
    assert_eq!(
        (&threads[41]["last"]["id"], &threads[41]["is_open"]),
        (&json!(asked), &json!(true))
    );

    let read = |input| owner.call("read_thread", input);
    let (last, first) =
        (read(json!({ "thread": long })), read(json!({ "thread": long, "at": long })));
    assert_eq!(
        (&last["total"], &last["offset"], &first["offset"]),
        (&json!(41), &json!(11), &json!(0))
    );
    let overview = owner.call("get_overview", json!({}));
    assert_eq!((&overview["count"], items(&overview["needs"]).len()), (&json!(42), 11));
}

#[test]
fn question_accepts_one_answer_and_its_retry() {
    let crew = crew();
    let (ann, owner) = (crew.script("ann"), crew.owner());
    let id = ann.ask("human", "well?");
    let answer =
        |key| owner.try_call("answer_question", json!({ "id": id, "body": "yes", "key": key }));
    assert_eq!(answer("a").unwrap()["id"], answer("a").unwrap()["id"]);
    assert_eq!(answer("b").unwrap_err().code, Code::Changed);
    assert_eq!(ann.bodies(), ["yes"]);
}

#[test]
fn reopened_task_returns_to_holder_unless_gone() {
    let crew = crew();
    let (ann, owner) = (crew.seat("ann"), crew.owner());
    let id = owner.call("task_add", json!({ "title": "Fix it" }))["id"].take();
    for (lease, assignee) in [(1, json!("ann")), (2, Value::Null)] {
        ann.call("task_claim", json!({}));
        ann.call("task_update", json!({ "id": id, "lease": lease, "status": "failed" }));
        let board = owner.call("get_task_board", json!({}));
        let totals = items(&board["columns"]).into_iter().filter(|it| it["total"] == 1);
        assert_eq!(each(&Vec::from_iter(totals), "status"), ["failed"]);
        if assignee.is_null() {
            ann.leave();
        }
        assert_eq!(
            owner.call("task_edit", json!({ "id": id, "status": "open" }))["assignee"],
            assignee
        );
    }
}
