//! Tasks: dependencies, assignment, editing and notifications.

use crate::fixture::*;

pub fn add(by: &Actor, mut input: Value) -> String {
    input["title"] = "Fix it".into();
    text(&by.call("task_add", input)["id"])
}

pub fn claim(by: &Actor, id: &str) -> Result<Value> {
    by.try_call("task_claim", json!({ "id": id, "lease_s": 60 }))
}

pub fn set(by: &Actor, task: &Value, status: &str) -> Result<Value> {
    by.try_call(
        "task_update",
        json!({ "id": task["id"], "lease": task["lease"], "status": status }),
    )
}

pub fn shown(crew: &Crew, id: &str) -> Value {
    crew.owner().call("task_list", json!({ "id": id }))["tasks"][0].take()
}

/// The notices that wake `agent` now.
pub fn woken_by(agent: &Actor) -> String {
    let wake = agent.wake_up();
    wake.iter().for_each(|_| agent.complete_turn("ok"));
    wake.map(|wake| carried(&wake).join("\n")).unwrap_or_default()
}

#[test]
fn finished_dependencies_make_task_ready_and_wake_assignee() {
    let crew = crew();
    let (lead, ann, bob) = (crew.seat("lead"), crew.seat("ann"), crew.seat("bob"));
    let (first, second) = (add(&lead, json!({ "assignee": "ann" })), add(&lead, json!({})));
    let last = add(&lead, json!({ "depends_on": [first, second, first], "assignee": "bob" }));
    assert_has(woken_by(&ann), &format!("lead has assigned you the task {first}"));
    assert_eq!(woken_by(&bob), "");
    assert_has(bob.bodies().concat(), "waits on other tasks");
    assert_eq!(claim(&bob, &last).unwrap_err().code, Code::DependenciesPending);
    assert_eq!(claim(&bob, &first).unwrap_err().code, Code::AlreadyClaimed);

    for (id, is_last) in [(&first, false), (&second, true)] {
        let task = ann.call("task_claim", json!({}));
        assert_eq!(&text(&task["id"]), id);
        set(&ann, &task, "done").unwrap();
        assert_has(woken_by(&lead), &format!("The task {id} (Fix it) is done, says ann"));
        assert_eq!(woken_by(&bob).contains(&format!("Your task {last} is ready")), is_last);
    }
    assert_eq!(ann.error_code("task_claim", json!({})), Code::NoReadyTask);
    assert_eq!(bob.call("task_claim", json!({}))["id"], last);
    assert_eq!(claim(&ann, &first).unwrap_err().code, Code::AlreadyClaimed);
    let listed = items(&lead.call("task_list", json!({}))["tasks"]);
    assert_eq!(each(&listed, "status"), ["claimed", "done", "done"]);
}

#[test]
fn author_is_notified_of_blocked_released_and_failed() {
    let crew = crew();
    let (lead, ann) = (crew.seat("lead"), crew.seat("ann"));
    let id = add(&lead, json!({}));
    let task = claim(&ann, &id).unwrap();
    for (status, told) in
        [("blocked", "is blocked"), ("blocked", ""), ("claimed", ""), ("open", "gave it up")]
    {
        set(&ann, &task, status).unwrap();
        let notice = woken_by(&lead);
        assert!(
            notice.contains(told) && notice.is_empty() == told.is_empty(),
            "{status}: {notice}"
        );
    }
    set(&ann, &claim(&ann, &id).unwrap(), "failed").unwrap();
    assert_has(woken_by(&lead), "has failed");
}

#[test]
fn invalid_tasks_and_dependencies_are_refused() {
    let crew = crew();
    let (lead, outsider) = (crew.seat("lead"), crew.seat_in("web", "zoe"));
    let first = add(&lead, json!({}));
    let second = add(&lead, json!({ "depends_on": [first] }));
    let third = add(&lead, json!({ "depends_on": [second] }));
    for needs in [&third, &first] {
        let edit = json!({ "id": first, "depends_on": [needs] });
        assert_eq!(lead.error_code("task_edit", edit), Code::DependencyCycle);
    }
    for (input, code) in [
        (json!({ "title": "x", "depends_on": ["k1"] }), Code::UnknownTask),
        (json!({ "title": "x", "depends_on": [add(&outsider, json!({}))] }), Code::UnknownTask),
        (json!({ "title": "x", "assignee": "nobody" }), Code::UnknownRecipient),
        (json!({ "title": "x", "assignee": "all" }), Code::InvalidInput),
        (json!({ "title": "x".repeat(201) }), Code::TooLarge),
    ] {
        assert_eq!(lead.error_code("task_add", input), code);
    }
    assert_eq!(claim(&outsider, &first).unwrap_err().code, Code::UnknownTask);
    assert_eq!(items(&lead.call("task_list", json!({}))["tasks"]).len(), 3);
    assert!(claim(&lead, &first).is_ok());
}

#[test]
fn only_author_or_owner_reassigns_task() {
    let crew = crew();
    let (lead, ann, bob) = (crew.seat("lead"), crew.seat("ann"), crew.seat("bob"));
    let id = add(&lead, json!({}));
    let task = claim(&ann, &id).unwrap();
    let edit = json!({ "id": id, "status": "open", "assignee": "bob", "note": "Bob knows it" });
    assert_eq!(bob.error_code("task_edit", edit.clone()), Code::Forbidden);
    assert_eq!(
        lead.error_code("task_edit", json!({ "id": id, "assignee": "bob" })),
        Code::AlreadyClaimed
    );

    lead.call("task_edit", edit);

    assert_has(woken_by(&ann), "Stop work on it");
    assert_has(woken_by(&bob), "assigned you");
    assert_eq!(set(&ann, &task, "done").unwrap_err().code, Code::StaleLease);
    set(&bob, &claim(&bob, &id).unwrap(), "done").unwrap();
    let reopen = json!({ "id": id, "status": "open" });
    assert_eq!(crew.owner().error_code("task_edit", reopen), Code::AlreadyClaimed);
}

#[test]
fn task_follows_rename_and_label_transfer() {
    let crew = crew();
    let (lead, window) = (crew.seat("lead"), crew.window("one"));
    crew.seat("reviewer").leave();
    let task = claim(&window, &add(&lead, json!({}))).unwrap();
    window.call("register_agent", json!({ "name": "reviewer" }));
    assert_eq!(set(&window, &task, "done").unwrap()["holder"], "reviewer");

    crew.window("two").leave();
    let id = add(&lead, json!({ "assignee": "claude" }));
    assert!(claim(&crew.window("three"), &id).is_ok());
    crew.owner().call("remove_agent", json!({ "name": "claude" }));
    assert!(claim(&lead, &id).is_ok());
}

#[test]
fn model_gets_paged_detail_and_brief_list() {
    let crew = crew();
    let (lead, detail) = (crew.seat("lead"), "重试\0\n".repeat(8000));
    let id = add(&lead, json!({ "detail": detail }));
    let task = claim(&lead, &id).unwrap();
    for number in 0..6 {
        let note = number.to_string().repeat(4000);
        lead.call("task_update", json!({ "id": id, "lease": task["lease"], "note": note }));
    }
    let page = |offset: &Value| lead.call("task_list", json!({ "id": id, "offset": offset }));
    let (mut found, mut whole) = (page(&json!(0)), String::new());
    assert!(text(&items(&found["tasks"][0]["notes"]).pop().unwrap()["text"]).starts_with('5'));
    loop {
        assert!(found.to_string().len() <= 16 << 10);
        whole += &text(&found["tasks"][0]["detail"]);
        let Some(offset) = found["tasks"][0].get("next_offset") else { break };
        found = page(offset);
    }
    assert_eq!(whole, detail);
    assert!(lead.call("task_list", json!({})).to_string().len() < 700);
    assert_eq!(items(&shown(&crew, &id)["notes"]).len(), 6);
}

#[test]
fn only_finished_unneeded_tasks_are_pruned() {
    let crew = crew();
    let lead = crew.seat("lead");
    let [done, failed, needed] = [(); 3].map(|()| add(&lead, json!({ "detail": "x" })));
    let waiting = add(&lead, json!({ "depends_on": [done, needed] }));
    for (id, status) in [(&done, "done"), (&failed, "failed"), (&needed, "failed")] {
        set(&lead, &claim(&lead, id).unwrap(), status).unwrap();
    }
    crew.advance(91 * DAY);
    assert_eq!(each(&items(&lead.call("task_list", json!({}))["tasks"]), "id"), [waiting, needed]);
}

#[test]
fn departed_assignee_is_reported_and_task_becomes_claimable() {
    let crew = crew();
    let (lead, ann, script) = (crew.seat("lead"), crew.seat("ann"), crew.script("ci"));
    let id = add(&lead, json!({ "assignee": "ann", "depends_on": [""], "detail": "" }));
    ann.leave();
    assert_has(woken_by(&lead), "ann has gone");
    let task = script.call("task_claim", json!({ "id": id, "lease_s": 0 }));
    assert_has(&task["hint"], "call task_update before");

    crew.owner().call("task_edit", json!({ "id": id, "status": "failed" }));
    assert_has(woken_by(&lead), "has failed, says human");
}

#[test]
fn dependency_is_on_the_branch_that_it_was_finished_on() {
    let crew = crew();
    let (ann, _bob) = (crew.seat("ann"), super::runs::Runner::open(&crew, "bob"));
    let on = |branch: &str| {
        let (cwd, branch) = ("/src/api".into(), Some(branch.into()));
        ann.report([SeatEvent::Place(crewline_protocol::Origin { cwd, branch, commit: None })]);
    };
    let first = add(&ann, json!({}));
    add(&ann, json!({ "depends_on": [first], "assignee": "bob" }));
    on("feature");
    set(&ann, &claim(&ann, &first).unwrap(), "done").unwrap();
    on("experiment");
    let runner = crew.owner().call("get_runner", json!({ "name": "bob" }));
    assert_eq!(runner["dependencies"], json!([{ "task": first, "branch": "feature" }]));
}
