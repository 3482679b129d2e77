//! `watch`, and lease renewal by `watch` and `supervise`.

use std::fs;

use crewline_rig::{Running, World, eventually};
use serde_json::{Value, json};

use super::*;
use crate::support::{Crewline, assert_error, assert_has, awkward_text, text, world};

fn watch<'w>(world: &'w World) -> Command<'w> {
    world.crewline(["watch", "--name", "ann"])
}

fn start(world: &World, command: Command<'_>) -> Running {
    let watcher = command.spawn();
    world.wait_for_state("ann", "idle");
    watcher
}

/// Returns the watcher's next line, and the content of the file that the line names.
fn next(watcher: &Running) -> (Value, Value) {
    let line: Value = watcher.read_line().parse().unwrap();
    let filed = fs::read_to_string(text(&line["path"])).unwrap().parse().unwrap();
    (line, filed)
}

#[test]
fn waking_message_is_written_to_file_and_stdout() {
    let world = world();
    let watcher = start(&world, watch(&world));
    let quiet = text(&world.json(["send", "ann", "No hurry", "--no-wake"])["id"]);
    let id = world.send("ann", &awkward_text());
    let (line, filed) = next(&watcher);
    assert_eq!((&line["id"], &line["from"]), (&json!(id), &json!("human")));
    assert_eq!(filed["body"], awkward_text());
    world.wait_for_receipt(&id, "done");
    assert_eq!(world.receipt(&quiet)["state"], "stored");

    // The program that reads the watcher's output replies with the agent's token.
    let (token, asker) = (world.token("ann"), world.crewline(["talk", "ann", "Green?"]).spawn());
    let (line, _) = next(&watcher);
    assert_eq!(line["needs_reply"], true);
    world.with_token(&token, ["reply", &text(&line["id"]), "Yes"]).run().ok();
    assert_eq!(asker.wait().ok().stdout, "Yes\n");
    assert_error(&watch(&world).arg("--json").run().error(), "state_in_use");
}

#[test]
fn unwritable_message_is_not_acknowledged() {
    let (world, inbox) = (world(), "mail/inbox");
    let watcher = start(&world, watch(&world).args(["--state", "mail"]));
    fs::write(world.repo().join(inbox), "in the way").unwrap();
    let id = world.send("ann", "Keep me");
    eventually("a failure", || world.receipt(&id)["reason"].to_string().contains("inbox"));
    assert_eq!(world.receipt(&id)["state"], "stored");
    fs::remove_file(world.repo().join(inbox)).unwrap();
    world.json(["resume", "ann"]);
    assert_eq!(next(&watcher).1["body"], "Keep me");
}

#[test]
fn only_given_lease_is_renewed_until_stale() {
    let world = world();
    fake_codex(&world, "begin; finish ok");
    let token = world.token("ann");
    let claim = |title| {
        let id = text(&world.json(["task", "add", title])["id"]);
        assert_eq!(world.post(&token, "task_claim", json!({ "id": id, "lease_s": 5 })).0, 200);
        id
    };
    let task = |id: &str| {
        let tasks = world.json(["task", "list"])["tasks"].take();
        tasks.as_array().unwrap().iter().find(|it| it["id"] == id).unwrap().clone()
    };
    let given = claim("Given");
    let lease = ["--task", &given, "--lease", "1"];
    let supervisor = Supervisor::start(supervise(&world, "codex").args(lease));
    let other = claim("Other");
    eventually("the other lease to lapse", || task(&other)["status"] == "open");
    assert_eq!(task(&given)["status"], "claimed");

    let update = json!({ "id": given, "lease": 1, "status": "open" });
    assert_eq!(world.post(&token, "task_update", update).0, 200);
    assert_eq!(supervisor.until("lease_stale")["task"], given);
    supervisor.end();

    let watcher = start(&world, watch(&world).args(lease));
    let id = world.send("ann", "Still watching?");
    eventually("the message", || next(&watcher).0["id"] == id);
    watcher.signal(Signal::INT);
    assert_has(watcher.wait().ok().stderr, "is no longer renewed");
    assert_eq!(task(&given)["status"], "open");
}
