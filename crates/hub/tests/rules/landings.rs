//! Landings, with the test acting as their station.

use std::cell::RefCell;

use crewline_protocol::Key;

use crate::fixture::*;

const HOUR_MS: i64 = 60 * 60 * 1000;

struct Landing<'a> {
    station: Actor<'a>,
    state: RefCell<Value>,
}

impl<'a> Landing<'a> {
    fn open(crew: &'a Crew, order: &str, author: &str) -> Self {
        let (station, authors) = (crew.owner(), [[author, "main"]]);
        let open = json!({ "order": order, "kind": "land", "authors": authors, "tasks": [], "into": "", "flags": "", "keeps_verdict": true });
        let id = station.call("open_order", open)["results"][0]["id"].take();
        let landing = Self { station, state: json!({ "id": id }).into() };
        landing.party("author");
        landing
    }

    fn party(&self, party: &str) -> Value {
        let input = json!({ "id": self.state.borrow()["id"], "party": party, "wait_s": 0 });
        let mut awaited = self.station.call("await_landing", input);
        self.state.replace(awaited["state"].take());
        awaited["party"].take()
    }

    fn input(&self, progress: Value, request: Value) -> Value {
        let state = self.state.borrow();
        json!({ "id": state["id"], "revision": state["revision"], "progress": progress, "evidence": [], "request": request })
    }

    fn save(&self, progress: Value, request: Value) -> Value {
        self.state.replace(self.station.call("save_landing", self.input(progress, request)));
        self.state.borrow().clone()
    }

    fn ask_for_review(&self, name: &str) {
        let change = json!({ "commit": "c", "base": "b", "tree": "t" });
        let request = json!({ "review": { "text": "Review it", "name": name, "change": change, "counts": true } });
        self.save(json!({ "stage": "reviewing" }), request);
    }
}

#[test]
fn repeated_save_asks_once_and_the_answer_ends_the_wait() {
    let crew = crew();
    let ann = crew.seat("ann");
    let landing = Landing::open(&crew, "first", "ann");
    let input = landing.input(json!({ "stage": "fixing" }), json!({ "fix": { "text": "Fix it" } }));
    for _ in 0..2 {
        landing.station.call("save_landing", input.clone());
    }
    assert_eq!(landing.party("author")["is_busy"], true);
    assert_eq!(carried(&ann.wake_up().unwrap()), ["Fix it"]);
    ann.complete_turn("Fixed");
    let author = landing.party("author");
    assert_eq!((&author["is_busy"], &author["answer"]), (&json!(false), &json!("Fixed")));
    assert_eq!((crew.owner().bodies(), crew.alerts()), (vec![], vec![]));
}

#[test]
fn verdict_is_kept_with_the_task_and_carried_to_the_next_landing() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    let task = crew.owner().call("task_add", json!({ "title": "Add it" }))["id"].take();
    ann.call("task_claim", json!({}));
    let (first, verdict) =
        (Landing::open(&crew, "first", "ann"), json!({ "verdict": "approve", "summary": "a\0b" }));
    first.ask_for_review("bob");
    assert_eq!(
        bob.error_code("submit_review", verdict.clone()),
        Code::Forbidden,
        "it has not read it"
    );
    bob.inbox();
    assert_eq!(ann.error_code("submit_review", verdict.clone()), Code::Forbidden);
    bob.call("submit_review", verdict);
    first.save(json!({ "stage": "done", "status": "blocked" }), Value::Null);

    let second = Landing::open(&crew, "second", "ann");
    assert_eq!(second.state.borrow()["review"]["verdict"], "approve");
    second.save(json!({ "stage": "done", "status": "landed", "commit": "abc" }), Value::Null);
    let shown = || crew.owner().try_call("task_list", json!({ "id": task }));
    let task = shown().unwrap()["tasks"][0].take();
    assert_eq!((&task["status"], &task["evidence"][0]["output"]), (&json!("done"), &json!("a\0b")));

    crew.set(Key::RetentionDays, 1);
    crew.advance(49 * HOUR_MS);
    assert_eq!(
        crew.owner().call("list_landings", json!({ "orders": ["first", "second"] }))["results"],
        json!([])
    );
}

#[test]
fn stopped_landing_takes_no_verdict_and_cannot_move_its_branch() {
    let crew = crew();
    let (_ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    let landing = Landing::open(&crew, "first", "ann");
    landing.ask_for_review("bob");
    assert_eq!(bob.error_code("stop_landings", json!({})), Code::Forbidden);
    assert_eq!(crew.owner().call("stop_landings", json!({}))["results"][0]["status"], "blocked");
    assert!(bob.claim().is_none());
    assert_eq!(
        bob.error_code("submit_review", json!({ "verdict": "approve", "summary": "" })),
        Code::Forbidden
    );
    assert_eq!(
        landing.save(json!({ "stage": "landing" }), Value::Null)["progress"]["stage"],
        "done"
    );

    Landing::open(&crew, "second", "ann").save(json!({ "stage": "landing" }), Value::Null);
    assert_eq!(crew.owner().call("stop_landings", json!({}))["is_over"], false);
}

#[test]
fn approval_expires_outlives_its_landing_and_holds_for_the_next() {
    let crew = crew();
    let _ann = crew.seat("ann");
    let ask = |landing: &Landing, details: &str| {
        let request = json!({ "tool": "land", "details": details });
        let input = json!({ "id": landing.state.borrow()["id"], "request_id": "r", "request": request, "wait_s": 0 });
        text(&landing.station.call("await_landing_approval", input)["status"])
    };
    let first = Landing::open(&crew, "first", "ann");
    assert_eq!(ask(&first, "one"), "waiting");
    crew.skip(HOUR_MS);
    assert_eq!(ask(&first, "one"), "expired");
    first.save(json!({ "stage": "done", "status": "blocked" }), Value::Null);
    let listed = crew.owner().call("list_approvals", json!({}))["approvals"].take();
    crew.owner().call("decide_approval", json!({ "id": listed[0]["id"], "approve": true }));

    let second = Landing::open(&crew, "second", "ann");
    assert_eq!([ask(&second, "one"), ask(&second, "two")], ["approved", "waiting"]);
    crew.owner().call("remove_agent", json!({ "name": "ann" }));
    assert_eq!(crew.owner().call("list_approvals", json!({}))["approvals"], json!([]));
}
