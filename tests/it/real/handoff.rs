//! Real Claude Code hits a usage limit in the middle of a task, and real Codex finishes it.

use std::fs;

use crewline_rig::{Gate, Model, Outage, Step, World, computed, eventually, say, shell, tool};
use serde_json::{Value, json};

use super::blockers::subscribe_claude;
use super::{Client, installed_to};
use crate::headless::{ask, later_answer, post_question};
use crate::support::*;

fn prepare() -> (World, Model, Model) {
    let world = installed_to(&[Client::Claude, Client::Codex]);
    subscribe_claude(&world);
    let (claude, codex) = (world.claude_model(), world.codex_model());
    (world, claude, codex)
}

/// Runs a command, after which the model is at its limit for `seconds`.
fn then_limit(model: &Model, command: &'static str, seconds: u64) -> Step {
    let model = model.clone();
    computed(move |_| {
        model.set_outage(Some(Outage::usage_limit_for(seconds)));
        shell(command)
    })
}

/// Ends the task that a handoff has given to the model.
fn finish_task(id: String) -> Step {
    computed(move |request| {
        let lease = request
            .text()
            .rsplit_once("under lease ")
            .unwrap()
            .1
            .split('.')
            .next()
            .unwrap()
            .parse::<i64>()
            .unwrap();
        tool("task_update", json!({ "id": id, "lease": lease, "status": "done" }))
    })
}

fn answers_to(world: &World, question: &str) -> Vec<String> {
    let is_answer = |it: &Value| it["reply_to"] == question && it["from"] != "crewline";
    world.log().into_iter().filter(is_answer).map(|it| text(&it["from"])).collect()
}

#[test]
fn limited_window_is_handed_off_and_told_when_it_resumes() {
    let (world, claude, codex) = prepare();
    let window = Client::Claude.unrestricted_window(&world).open();
    world.wait_for_state("claude", "idle");
    let task = text(&world.json(["task", "add", "Add coupons"])["id"]);
    claude.when("typed-rule", [tool("task_claim", json!({ "id": task })), say("noted-the-rule")]);
    window.submit(&super::padded_prompt("typed-rule: never use floats"));
    window.wait_for("noted-the-rule");
    world.wait_for_state("claude", "idle");
    claude.when("asked-job", [then_limit(&claude, "echo half > coupons", 20)]);
    let outcome = ask(&world, "claude", "asked-job");
    assert_eq!(outcome["cause"], "usage_limit", "{outcome}");
    let question = text(&outcome["id"]);

    let read = tool("read_transcript", json!({ "name": "claude" }));
    codex.when(
        "You take over",
        [read, shell("echo rest >> coupons"), finish_task(task.clone()), say("coupons-done")],
    );
    let handed = world.json(["handoff", "claude", "codex", "the-note"]);
    assert_eq!(
        (&handed["tasks"], &handed["questions"]),
        (&json!([task]), &json!([question])),
        "{handed}"
    );
    assert_eq!(later_answer(&world, &question), "coupons-done");
    let briefing = codex.wait_for("You take over").fresh;
    for part in [
        "never use floats",
        "Said: noted-the-rule",
        "Called Bash echo half",
        "- \"coupons\"",
        "the-note",
        "asked-job",
    ] {
        assert_has(&briefing, part);
    }
    assert_has(&codex.requests()[1].fresh, "noted-the-rule");
    assert_eq!(fs::read_to_string(world.repo().join("coupons")).unwrap(), "half\nrest\n");

    let tries = [
        tool("task_update", json!({ "id": task, "lease": 1, "status": "failed" })),
        tool("reply", json!({ "id": question, "body": "late" })),
        say("has-stopped"),
    ];
    claude.when("Your work has moved to codex-worker", tries);
    claude.set_outage(None);
    window.wait_for("has-stopped");
    let last = claude.requests().pop().unwrap().text();
    assert_has(&last, "stale_lease");
    assert_eq!(answers_to(&world, &question), ["codex-worker"]);
    assert_eq!(world.json(["task", "list", &task])["tasks"][0]["status"], "done");
    assert_eq!(
        sh(
            &world,
            world.crewline_home(),
            "cat data.db* | grep -ac -e floats -e noted-the-rule || true"
        )
        .trim(),
        "0"
    );
}

#[test]
fn fallback_takes_the_worktree_the_task_and_the_question() {
    let (world, claude, codex) = prepare();
    let task = text(&world.json(["task", "add", "Add coupons"])["id"]);
    claude.when("asked-job", [then_limit(&claude, "echo half > coupons", 7200)]);
    codex.when(
        "You take over",
        [shell("echo rest >> coupons"), finish_task(task.clone()), say("coupons-done")],
    );
    let ann = world.json([
        "spawn",
        "claude",
        "asked-job",
        "--name",
        "ann",
        "--write",
        "--worktree",
        "--task",
        &task,
        "--fallback",
        "codex",
    ]);
    let question = text(&ann["id"]);

    assert_eq!(later_answer(&world, &question), "coupons-done");
    assert_has(codex.wait_for("You take over").fresh, "- \"coupons\"");
    assert_eq!(
        (world.names(), answers_to(&world, &question)),
        (vec!["codex-worker".into()], vec!["codex-worker".into()])
    );
    assert_eq!(sh(&world, world.repo(), "git show crewline/ann:coupons"), "half\nrest\n");
    assert_eq!(world.json(["task", "list", &task])["tasks"][0]["status"], "done");
    assert_eq!(
        each(&world.json(["transcript", "ann"])["entries"], "kind").last().unwrap(),
        "error"
    );
    world.json(["land", "codex-worker", "--no-check", "--no-review"]);
    assert_eq!(
        (world.names().len(), sh(&world, world.repo(), "git branch --list 'crewline/*'")),
        (0, String::new())
    );
}

#[test]
fn busy_agent_is_handed_to_a_window_which_pages_through_its_briefing() {
    let (world, claude, codex) = prepare();
    let (_window, gate) = (Client::Codex.unrestricted_window(&world).open(), Gate::new());
    world.wait_for_state("codex", "idle");
    claude.when("long-job", [say("never").after(&gate)]);
    world.json(["spawn", "claude", "--name", "ann", "--write"]);
    let question =
        post_question(&world, "ann", &format!("long-job {} the-last-words", "word ".repeat(3000)));
    gate.wait_reached();
    assert_error(
        &world.crewline(["handoff", "ann", "ann", "--json"]).run().error(),
        "cannot_hand_off",
    );

    let first_page = computed(|request| {
        let before = request.fresh.split("You take over").next().unwrap();
        let id = before.rsplit_once("id=\"").unwrap().1.split('"').next().unwrap();
        tool("get_inbox", json!({ "id": id }))
    });
    codex.when("call get_inbox with this message's id", [first_page]);
    let next_page = computed(|request| {
        let message = &request.last_tool_json()["messages"][0];
        tool("get_inbox", json!({ "id": message["id"], "offset": message["next_offset"] }))
    });
    codex.when("Read on with get_inbox", [next_page]);
    codex.when(
        "For the rest, call read_transcript",
        [tool("reply", json!({ "id": question, "body": "taken-over" }))],
    );
    assert_eq!(world.json(["handoff", "ann", "codex"])["to"], "codex");

    assert_eq!(later_answer(&world, &question), "taken-over");
    assert_has(codex.wait_for("For the rest, call read_transcript").fresh, "the-last-words");
    // The asker has heard of no trouble, and the old holder takes no more turns.
    assert_eq!(world.log().into_iter().filter(|it| it["reply_to"] == question.as_str()).count(), 1);
    world.wait_for_state("ann", "gone");
}

#[test]
fn settings_that_the_old_holder_wrote_for_the_new_client_stop_the_handoff() {
    let (world, claude, _codex) = prepare();
    world.record_alerts();
    claude.when("asked-job", [then_limit(&claude, "true", 7200)]);
    let ann = world.json([
        "spawn",
        "claude",
        "--name",
        "ann",
        "--write",
        "--worktree",
        "--fallback",
        "codex",
    ]);
    sh(&world, text(&ann["cwd"]), "mkdir .codex; echo '[mcp_servers.mine]' > .codex/config.toml");
    post_question(&world, "ann", "asked-job");
    let alert = eventually("the alert", || {
        world.alerts().into_iter().find(|it| text(&it["body"]).contains("not handed off"))
    });
    assert_has(&alert["body"], ".codex/config.toml");
    assert_eq!(
        (world.names(), &world.agent("ann")["cause"]),
        (vec!["ann".into()], &json!("usage_limit"))
    );
}
