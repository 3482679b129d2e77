//! Requests for a permission, with the test acting as the runner.

use crewline_protocol::Who;

use super::runs::Runner;
use crate::fixture::*;

fn writer<'a>(crew: &'a Crew, cwd: &str) -> Runner<'a> {
    let opening = json!({ "name": "ann", "holder": "h", "device": "d1", "client": "codex", "mode": "write", "cwd": cwd });
    Runner(crew.actor(Who::Token(text(&crew.owner().call("open_run", opening)["token"]))))
}

/// Starts a writer's turn on a question from the owner. Returns the turn and the question's id.
fn in_turn(crew: &Crew) -> (Runner<'_>, Value, String) {
    let ann = writer(crew, "/src/api");
    let question = crew.owner().ask("ann", "Deploy");
    let turn = ann.take();
    (ann, turn, question)
}

fn request(turn: &Value, id: &str, command: &str) -> Value {
    json!({ "turn": turn["id"], "request_id": id, "tool": "shell", "command": command, "reason": id })
}

fn ask(runner: &Runner, turn: &Value, id: &str, command: &str) -> String {
    text(&runner.0.call("await_approval", request(turn, id, command))["status"])
}

fn listed(crew: &Crew) -> Vec<Value> {
    items(&crew.owner().call("list_approvals", json!({}))["approvals"])
}

fn decide(crew: &Crew, id: &str, approve: bool, reason: &str) -> Value {
    crew.owner().call("decide_approval", json!({ "id": id, "approve": approve, "reason": reason }))
}

fn audit(crew: &Crew) -> String {
    crew.owner().call("read_audit", json!({})).to_string()
}

#[test]
fn approval_ends_the_wait_and_allows_one_call() {
    let crew = crew();
    let (ann, turn, _) = in_turn(&crew);
    let mut input = request(&turn, "first", "make deploy\0");
    input["wait_s"] = 60.into();
    let waiting = ann.0.begin("await_approval", input);
    ann.0.run_until("the request", || listed(&crew).len() == 1);
    assert_eq!(listed(&crew)[0]["command"], "make deploy\0");
    assert_eq!(crew.agent("ann")["state"], "waiting");
    assert_eq!(each(&crew.alerts(), "kind"), ["approval"]);

    assert_eq!(decide(&crew, "ann", true, "")["is_late"], false);
    assert_eq!(ann.0.finish(waiting).unwrap()["status"], "approved");
    assert_eq!(ask(&ann, &turn, "first", "make deploy\0"), "approved", "a lost answer is repeated");
    assert_eq!(crew.agent("ann")["state"], "busy");
    assert_eq!(ask(&ann, &turn, "second", "make deploy\0"), "waiting");
    assert_has(audit(&crew), "of ann in api: shell make deploy");
}

#[test]
fn only_the_agents_owner_decides_and_only_once() {
    let crew = crew();
    let (ann, turn, _) = in_turn(&crew);
    ask(&ann, &turn, "first", "make deploy");
    let approving = json!({ "id": listed(&crew)[0]["id"], "approve": true });
    let own_turn = crew.actor(Who::Token(text(&turn["token"])));
    for agent in [&own_turn, &ann.0, &crew.seat("lead"), &crew.script("ci")] {
        assert_eq!(agent.error_code("decide_approval", approving.clone()), Code::Forbidden);
        assert_eq!(agent.error_code("list_approvals", json!({})), Code::Forbidden);
    }
    let other = crew.person("bob");
    assert_eq!(other.error_code("decide_approval", approving.clone()), Code::UnknownApproval);
    assert_eq!(other.call("list_approvals", json!({}))["approvals"], json!([]));

    decide(&crew, "ann", false, "Not on Friday");
    assert_eq!(crew.owner().error_code("decide_approval", approving), Code::UnknownApproval);
    let decision = ann.0.call("await_approval", request(&turn, "first", "make deploy"));
    assert_eq!(decision, json!({ "status": "denied", "reason": "Not on Friday" }));
    ann.end(&turn, "completed");
    assert!(ann.take().is_null() && listed(&crew).is_empty());
}

#[test]
fn late_approval_replays_the_question_and_allows_only_the_same_call() {
    let crew = crew();
    crew.set(Key::ApprovalTimeout, 20);
    let (ann, turn, question) = in_turn(&crew);
    ask(&ann, &turn, "first", "make deploy");
    crew.skip(20 * SECOND);
    assert_eq!(ask(&ann, &turn, "first", "make deploy"), "expired");
    ann.end(&turn, "denied");
    let overview = crew.owner().call("get_overview", json!({}));
    assert_eq!(each(&items(&overview["approvals"]), "status"), ["expired"]);
    assert!(!each(&items(&overview["needs"]), "kind").contains(&"waiting".into()));
    assert_has(audit(&crew), "expire_approval");

    assert_eq!(decide(&crew, "ann", true, "")["is_late"], true);
    let turn = ann.take();
    assert_eq!(turn["question"], question);
    assert_has(&turn["messages"][1]["body"], "I have now approved it");
    assert_eq!(ask(&ann, &turn, "second", "make deploy; rm -rf ~"), "waiting");
    assert_eq!(ask(&ann, &turn, "third", "make deploy"), "approved");
    assert_eq!(ask(&ann, &turn, "fourth", "make deploy"), "waiting");
    assert_eq!(
        crew.owner().error_code("decide_approval", json!({ "id": "ann", "approve": true })),
        Code::Usage
    );
}

#[test]
fn unused_late_approval_lapses() {
    let crew = crew();
    let (ann, turn, _) = in_turn(&crew);
    ask(&ann, &turn, "first", "make deploy");
    ann.end(&turn, "completed");
    decide(&crew, "ann", true, "");
    ann.end(&ann.take(), "completed");
    crew.owner().send("ann", "Something else");
    assert_eq!(ask(&ann, &ann.take(), "second", "make deploy"), "waiting");
}

#[test]
fn request_survives_its_runner_under_the_same_id() {
    let crew = crew();
    let (ann, turn, _) = in_turn(&crew);
    ask(&ann, &turn, "first", "make deploy");
    let id = text(&listed(&crew)[0]["id"]);

    let ann = writer(&crew, "/src/api");
    let replay = ann.take();
    decide(&crew, &id, true, "");
    assert_eq!(ask(&ann, &turn, "first", "make deploy"), "expired", "the old turn gets nothing");
    assert_eq!(ask(&ann, &replay, "second", "make deploy"), "approved");
    ann.end(&replay, "completed");
    assert!(ann.take().is_null(), "the approval was used, so no turn is told of it");
}

#[test]
fn requests_end_with_their_folder_and_their_agent() {
    let crew = crew();
    let (ann, turn, _) = in_turn(&crew);
    ask(&ann, &turn, "first", "rm -r build");
    let ann = writer(&crew, "/src/web");
    assert!(listed(&crew).is_empty());
    ask(&ann, &ann.take(), "second", "rm -r build");
    crew.owner().call("remove_agent", json!({ "name": "ann" }));
    assert!(listed(&crew).is_empty());
}

#[test]
fn requests_are_bounded_and_readers_cannot_ask() {
    let crew = crew();
    crew.set(Key::ApprovalTimeout, 0);
    let (ann, turn, _) = in_turn(&crew);
    for number in 0..30 {
        assert_eq!(ask(&ann, &turn, &number.to_string(), &format!("echo {number}")), "expired");
    }
    assert_eq!((listed(&crew).len(), crew.alerts().len()), (20, 1));
    let huge = request(&turn, "huge", &"x".repeat(64 << 10));
    assert_eq!(ann.0.error_code("await_approval", huge), Code::TooLarge);

    let reader = Runner::open(&crew, "bob");
    crew.owner().send("bob", "Look");
    let asking = request(&reader.take(), "first", "make");
    assert_eq!(reader.0.error_code("await_approval", asking), Code::Forbidden);
}

#[test]
fn held_wake_is_released_or_refused_like_a_request() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    bob.report([SeatEvent::Unrestricted(true)]);
    let questions = ["Delete everything", "Which port?"].map(|body| ann.ask("bob", body));
    let held = listed(&crew);
    assert_eq!(each(&held, "details"), ["Delete everything", "Which port?"]);
    assert!(bob.claim().is_none());

    decide(&crew, &text(&held[0]["id"]), false, "No");
    decide(&crew, "bob", true, "");
    assert_eq!(carried(&bob.wake_up().unwrap()), ["Which port?"]);
    assert_eq!(ann.outcome(&questions[0])["status"], "unanswered");
    let log = crew.owner().call("read_log", json!({}));
    assert_has(log.to_string(), "did not let your question");
    assert!(listed(&crew).is_empty() && !audit(&crew).contains("Which port?"));
}
