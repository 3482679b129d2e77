//! Headless workers and their tasks: when a task is done, what is reported, and stops.

use crewline_protocol::{DeviceId, Who};

use super::runs::Runner;
use super::tasks::{add, claim, set, shown};
use crate::fixture::*;

/// Spawns `ann` in a worktree, with a runner that commits, as a station would.
fn spawn<'a>(crew: &'a Crew, spawner: &Actor, task: &str) -> Runner<'a> {
    crew.set(Key::SpawnWrite, true);
    let asked = json!({
        "client": "codex", "name": "ann", "write": true, "worktree": true, "task": task,
    });
    let input = json!({ "asked": asked, "is_stand_in": false, "cwd": "/trees", "taken": [] });
    open(crew, &spawner.call("enlist", input)["agent_id"])
}

fn open<'a>(crew: &'a Crew, agent_id: &Value) -> Runner<'a> {
    let input = json!({
        "agent_id": agent_id, "holder": "holder", "device": DeviceId(1), "client": "codex",
        "mode": "write", "cwd": "/trees/ann", "commits": true,
    });
    Runner(crew.actor(Who::Token(text(&crew.owner().call("open_run", input)["token"]))))
}

fn model<'a>(crew: &'a Crew, turn: &Value) -> Actor<'a> {
    crew.actor(Who::Token(text(&turn["token"])))
}

/// Ends a turn as completed and committed. `changes` overrides fields of the `end_turn` input.
fn end(runner: &Runner, turn: &Value, changes: Value) {
    let mut input = json!({
        "turn": turn["id"], "ending": "completed", "conversation": "c1", "output": "",
        "messages": each(&items(&turn["messages"]), "id"), "last_message": "Last words",
        "committed": true, "diffstat": "1 file changed",
    });
    input.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    assert_eq!(runner.0.call("end_turn", input)["ok"], true);
}

fn mail(agent: &Actor) -> String {
    agent.bodies().join("\n")
}

fn first_lease(id: &str) -> Value {
    json!({ "id": id, "lease": 1 })
}

#[test]
fn task_is_done_only_after_commit() {
    let crew = crew();
    let (lead, bob) = (crew.seat("lead"), crew.seat("bob"));
    let first = add(&lead, json!({}));
    let second = add(&lead, json!({ "depends_on": [first], "assignee": "bob" }));
    let ann = spawn(&crew, &lead, &first);
    let turn = ann.take();
    let updated = set(&model(&crew, &turn), &first_lease(&first), "done").unwrap();
    crew.advance(8 * SECOND);

    assert_eq!(claim(&bob, &second).unwrap_err().code, Code::DependenciesPending);
    assert_has(&updated["hint"], "committed");
    assert_eq!(mail(&lead), "");
    end(&ann, &turn, json!({}));
    assert_eq!(shown(&crew, &first)["status"], "done");
    assert_has(mail(&bob), &format!("Your task {second} is ready"));
    assert_has(mail(&lead), "ann has finished");
}

#[test]
fn worker_can_claim_task_that_awaits_its_own_commit() {
    let crew = crew();
    let lead = crew.seat("lead");
    let first = add(&lead, json!({}));
    let second = add(&lead, json!({ "depends_on": [first] }));
    let ann = spawn(&crew, &lead, &first);
    let turn = ann.take();
    let worker = model(&crew, &turn);
    set(&worker, &first_lease(&first), "done").unwrap();
    let next = worker.call("task_claim", json!({}));
    assert_eq!(next["id"], second);
    set(&worker, &next, "done").unwrap();
    end(&ann, &turn, json!({}));
    assert_eq!([&first, &second].map(|id| text(&shown(&crew, id)["status"])), ["done"; 2]);
}

#[test]
fn failed_commit_blocks_task_until_commit_succeeds() {
    let crew = crew();
    let (lead, bob) = (crew.seat("lead"), crew.seat("bob"));
    let id = add(&lead, json!({}));
    let ann = spawn(&crew, &lead, &id);
    let turn = ann.take();
    set(&model(&crew, &turn), &first_lease(&id), "done").unwrap();
    let failed = json!({ "committed": null, "diffstat": null, "commit_problem": "index.lock" });
    end(&ann, &turn, failed.clone());
    let told = mail(&lead);
    assert_has(&told, "not committed, since index.lock");
    assert!(!told.contains("has finished"), "{told}");
    assert_eq!(shown(&crew, &id)["status"], "blocked");
    assert_has(&crew.agent("ann")["problem"], "index.lock");

    bob.ask("ann", "Change it once more");
    end(&ann, &ann.take(), failed);
    assert_has(mail(&bob), "index.lock");

    lead.send("ann", "The lock is gone");
    end(&ann, &ann.take(), json!({}));
    assert_eq!(shown(&crew, &id)["status"], "done");
    assert_has(mail(&lead), "ann has finished");
    assert!(crew.agent("ann")["problem"].is_null());
}

#[test]
fn unfinished_task_is_not_reported_as_finished() {
    for (status, report) in [
        ("blocked", "is blocked"),
        ("failed", "has failed"),
        ("open", "it no longer holds"),
        ("claimed", "it still holds"),
    ] {
        let crew = crew();
        let lead = crew.seat("lead");
        let id = add(&lead, json!({}));
        let ann = spawn(&crew, &lead, &id);
        let turn = ann.take();
        set(&model(&crew, &turn), &first_lease(&id), status).unwrap();
        end(&ann, &turn, json!({}));
        let told = mail(&lead);
        assert_has(&told, &format!("ann has not finished the task {id}, which {report}"));
        assert!(!told.contains("has finished"), "{told}");
        assert_has(&shown(&crew, &id)["notes"], "Last words");
    }
}

#[test]
fn unclaimed_task_is_not_reported_as_finished() {
    let crew = crew();
    let lead = crew.seat("lead");
    let first = add(&lead, json!({}));
    let second = add(&lead, json!({ "depends_on": [first] }));
    let ann = spawn(&crew, &lead, &second);
    set(&lead, &claim(&lead, &first).unwrap(), "done").unwrap();
    end(&ann, &ann.take(), json!({ "committed": false }));
    assert_has(
        mail(&lead),
        &format!("ann has not finished the task {second}, which it has not claimed"),
    );
}

#[test]
fn final_message_is_quoted_in_notice_and_saved_as_note() {
    let crew = crew();
    let lead = crew.seat("lead");
    let id = add(&lead, json!({}));
    let ann = spawn(&crew, &lead, &id);
    let turn = ann.take();
    set(&model(&crew, &turn), &first_lease(&id), "done").unwrap();
    let message = format!("Done.\"\n{} Warning: no test ran.", "字".repeat(3000));
    end(&ann, &turn, json!({ "last_message": message }));

    let told = lead.bodies().pop().unwrap();
    assert_has(&told, r#""Done.\" 字"#);
    assert!(told.ends_with("Warning: no test ran.\"") && !told.contains('\n'), "{told}");
    assert_has(each(&items(&shown(&crew, &id)["notes"]), "text").concat(), &message);

    crew.advance(SECOND);
    lead.ask("ann", "Something else");
    end(&ann, &ann.take(), json!({ "last_message": "Unrelated", "committed": false }));
    assert!(!shown(&crew, &id)["notes"].to_string().contains("Unrelated"));
}

#[test]
fn task_returns_with_same_lease_after_interruption() {
    for interruption in ["stop", "pause", "lost runner"] {
        let crew = crew();
        let lead = crew.seat("lead");
        let id = add(&lead, json!({}));
        let mut ann = spawn(&crew, &lead, &id);
        let name = json!({ "name": "ann" });
        match interruption {
            "stop" => drop(crew.owner().call("stop_agent", name.clone())),
            "pause" => (0..3).for_each(|_| {
                ann.end(&ann.take(), "failed");
                crew.advance(10 * SECOND);
            }),
            _ => [MINUTE + SECOND, 20 * SECOND].into_iter().for_each(|time| crew.advance(time)),
        }
        let task = shown(&crew, &id);
        assert_eq!((&task["status"], &task["holder"]), (&json!("open"), &Value::Null));

        if interruption == "lost runner" {
            ann = open(&crew, &crew.owner().call("get_runner", name)["agent_id"]);
        } else {
            crew.owner().call("resume", name);
        }
        let turn = ann.take();
        assert_eq!(turn["task"], id, "{interruption}");
        set(&model(&crew, &turn), &first_lease(&id), "blocked").unwrap();
    }
}

#[test]
fn resumed_worker_is_told_task_was_reassigned() {
    let crew = crew();
    let (lead, bob) = (crew.seat("lead"), crew.seat("bob"));
    let id = add(&lead, json!({}));
    let ann = spawn(&crew, &lead, &id);
    crew.owner().call("stop_agent", json!({ "name": "ann" }));
    claim(&bob, &id).unwrap();
    crew.owner().call("resume", json!({ "name": "ann" }));
    let turn = ann.take();
    assert_has(&turn["messages"], &format!("You no longer hold the task {id}"));
    assert_eq!(shown(&crew, &id)["holder"], "bob");
    end(&ann, &turn, json!({ "committed": false }));
    assert!(!mail(&lead).contains("has finished"));
}

#[test]
fn task_stays_held_while_conversation_is_lent() {
    let crew = crew();
    let lead = crew.seat("lead");
    let id = add(&lead, json!({}));
    let ann = spawn(&crew, &lead, &id);
    end(&ann, &ann.take(), json!({}));
    let lend = |is_over| {
        crew.owner().call("lend_conversation", json!({ "name": "ann", "is_over": is_over }))
    };
    lend(false);
    let window = crew.seat("ann");
    for _ in 0..20 {
        crew.advance(40 * SECOND);
        assert!(ann.take().is_null());
    }
    window.leave();
    lend(true);
    let task = shown(&crew, &id);
    assert_eq!((&task["holder"], &task["lease"]), (&json!("ann"), &json!(1)));
}
