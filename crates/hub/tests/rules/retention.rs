//! Mail that has long been done is deleted, and no other.

use crate::fixture::*;

fn kept(crew: &Crew) -> Vec<String> {
    let from_agents: Vec<_> =
        crew.log().into_iter().filter(|it| it["from"] != "crewline").collect();
    each(&from_agents, "body")
}

#[test]
fn only_what_every_recipient_finished_ninety_days_ago_goes() {
    let crew = crew();
    let (ann, bob, _cat) = (crew.script("ann"), crew.script("bob"), crew.script("cat"));
    let ids = ["done", "read", "unread", "done late"].map(|body| ann.send("bob", body));
    let half_done = ann.send("all", "done by one of two");
    bob.call("get_inbox", json!({ "id": ids[1] }));
    bob.call("get_inbox", json!({ "ack": [ids[0], half_done], "peek": true }));
    crew.pass(89 * DAY);
    bob.call("get_inbox", json!({ "ack": [ids[3]], "peek": true }));
    assert_eq!(kept(&crew).len(), 5);

    crew.pass(2 * DAY);
    assert_eq!(kept(&crew), ["read", "unread", "done late", "done by one of two"]);
    assert_eq!(ann.refusal("get_delivery_status", json!({ "id": ids[0] })), Code::UnknownMessage);
    let found = ann.call("search_log", json!({ "text": "done" }));
    assert_eq!(items(&found["messages"]).len(), 2);
    crew.pass(1000 * DAY);
    assert_eq!(bob.bodies(), ["read", "unread"]);
}

#[test]
fn the_time_can_be_set_and_an_answer_outlives_its_question() {
    let crew = crew();
    crew.set(Key::RetentionDays, 0);
    let (ann, bob) = (crew.script("ann"), crew.script("bob"));
    bob.reply(&ann.ask("bob", "question"), "answer");
    crew.pass(1000 * DAY);
    assert_eq!(kept(&crew), ["question", "answer"]);

    crew.set(Key::RetentionDays, 1);
    crew.pass(DAY);
    assert_eq!(kept(&crew), ["answer"]);
    let answer = text(&ann.inbox()[0]["id"]);
    ann.reply(&answer, "the thread goes on");
    let thread = crew.owner().call("read_log", json!({ "thread": answer }));
    assert_eq!(each(&items(&thread["messages"]), "body"), ["answer", "the thread goes on"]);
}
