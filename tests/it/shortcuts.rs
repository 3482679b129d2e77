//! The short forms that people reach for: `ask`, `task done`, `stop all`, short ids and `--since`.

use crewline_rig::eventually;
use serde_json::json;

use crate::headless::{fake_codex, post_question, prompts, runner, wait_until_held};
use crate::support::*;

#[test]
fn task_done_ends_an_open_or_own_task_but_not_anothers() {
    let world = world();
    let add = |title| text(&world.json(["task", "add", title])["id"]);
    let (open, own, anns) = (add("Open"), add("Own"), add("Ann's"));
    let ann = world.token("ann");
    world.json(["task", "claim", &own]);
    world.with_token(&ann, ["task", "claim", &anns]).run().ok();
    for id in [&open, &own] {
        assert_eq!(world.json(["task", "done", id, "--note", "Merged"])["status"], "done");
        assert_eq!(world.json(["task", "show", id])["notes"][0]["text"], "Merged");
    }
    let refused = world.crewline(["task", "done", &anns]).run();
    assert_has(&refused.stderr, "is held by ann");
    assert_has(&refused.stderr, &format!("crewline task edit {anns} --status open"));
    assert_eq!(world.crewline(["task", "done", " "]).run().code, 2);

    world.json(["task", "edit", &anns, "--status", "open"]);
    assert_has(world.with_token(&ann, ["task", "done", &anns]).run().stderr, "[stale_lease]");
    world.with_token(&ann, ["task", "claim", &anns]).run().ok();
    world.with_token(&ann, ["task", "done", &anns, "--note", "Hers"]).run().ok();
    let notice = text(&world.json(["inbox"])["messages"][0]["body"]);
    assert_has(notice, &format!("`crewline task show {anns}` shows its notes"));
}

#[test]
fn only_the_owner_can_shorten_an_id_and_only_while_it_is_unique() {
    let world = world();
    let ann = world.token("ann");
    let task = text(&world.json(["task", "add", "First"])["id"]);
    let message = world.send("ann", "Hello");
    assert_eq!(world.json(["task", "show", &task[..5]])["id"], task);
    assert_eq!(world.json(["log", "--thread", &message[..5]])["messages"][0]["id"], message);
    assert_eq!(world.with_token(&ann, ["task", "show", &task[..5]]).run().code, 3);
    assert_eq!(world.with_token(&ann, ["reply", &message[..5], "Hi"]).run().code, 3);
    assert_eq!(world.crewline(["task", "show", &task[..4]]).run().code, 3);

    // Ids start with the time, so two that are made in a row nearly always start alike.
    let mut last = task;
    let shared = eventually("two ids that start alike", || {
        let next = text(&world.json(["task", "add", "Next"])["id"]);
        Some(std::mem::replace(&mut last, next)).filter(|it| it[..5] == last[..5])
    });
    let refused = world.crewline(["task", "done", &shared[..5]]).run();
    assert_has(&refused.stderr, "more than one task");
    assert_eq!(world.json(["task", "list", "--status", "done"])["tasks"], json!([]));
}

#[test]
fn stop_all_ends_work_and_every_headless_agent() {
    let world = world();
    fake_codex(&world, "begin; hold; finish Done");
    let _window = world.bridge("window");
    world.json(["spawn", "codex", "--name", "ann"]);
    post_question(&world, "ann", "Go");
    wait_until_held(&world);
    world.json([
        "work",
        "One",
        "Two",
        "--with",
        "codex",
        "--jobs",
        "1",
        "--no-check",
        "--no-review",
        "--detach",
    ]);
    eventually("the worker's turn", || prompts(&world).len() == 2);

    let stopped = world.json(["stop", "all"]);
    assert_eq!((items(&stopped["results"]).len(), &stopped["failed"]), (2, &json!([])));
    for name in each(&stopped["results"], "name") {
        assert_eq!(runner(&world, &name)["halt"], "stopped");
    }
    assert_eq!(each(&world.json(["top"])["landings"], "status"), ["blocked"]);
}

#[test]
fn rm_goes_on_past_a_name_that_fails() {
    let world = world();
    let _tokens = ["ann", "bob", "eve"].map(|name| world.token(name));
    let removed = world.crewline(["rm", "ann", "nobody", "bob", "--json"]).run();
    let report: serde_json::Value = removed.stdout.parse().unwrap();
    assert_eq!((removed.code, items(&report["results"]).len()), (3, 2));
    assert_eq!(each(&report["failed"], "name"), ["nobody"]);
    assert_eq!(world.names(), ["eve"]);
}

#[test]
fn settings_take_durations_in_any_unit_that_divides_evenly() {
    let world = world();
    for (key, given, value) in [
        ("turnTimeout", "1.5h", 5400),
        ("retentionDays", "48H", 2),
        ("pasteEnterDelayMs", "0.3s", 300),
    ] {
        let view = world.json(["config", "set", key, given]);
        assert_eq!(
            items(&view["settings"]).iter().find(|it| it["key"] == key).unwrap()["value"],
            value
        );
    }
    // A rounded `retentionDays` of 0 would mean forever.
    for (key, given) in [("retentionDays", "12h"), ("turnTimeout", "2d"), ("maxHops", "5m")] {
        assert_has(world.crewline(["config", "set", key, given]).run().stderr, "[invalid_config]");
    }
}

#[test]
fn log_since_has_no_limit_and_leaves_out_older_mail() {
    let world = world();
    let (_ann, owner) = (world.token("ann"), world.owner_token());
    for number in 0..210 {
        world.post(
            &owner,
            "send_message",
            json!({ "team": "api", "to": "ann", "body": number.to_string() }),
        );
    }
    let log = world.json(["log", "--since", "1h"]);
    assert_eq!(each(&log["messages"], "body"), Vec::from_iter((0..210).map(|it| it.to_string())));
    let log = world.json(["log", "--since", "1ms"]);
    assert_eq!((&log["messages"], &log["more"]), (&json!([]), &json!(false)));
    assert_eq!(each(&world.json(["log", "--since", "1h", "-n", "1"])["messages"], "body"), ["209"]);
}

#[test]
fn diff_since_a_branch_says_whose_it_is_and_is_folded_on_a_terminal() {
    let world = world();
    let _ann = world.token("ann");
    sh(&world, world.repo(), "git branch other");
    let ask =
        || world.crewline(["ask", "ann", "Look", "--attach", "diff:other", "--timeout", "0"]).run();
    assert_has(ask().stderr, "For the changes that other has made, attach `diff:HEAD...other`");
    sh(&world, world.repo(), "echo new-line > file");
    assert_has(ask().stderr, "your own checkout's changes, on main, since it left other");

    let folded =
        world.terminal("crewline log").wait_for("[Attached diff (all work since other): 7 lines");
    assert!(!folded.contains("new-line"), "{folded}");
    world.terminal("crewline log --full").wait_for("+new-line");
    assert_has(world.crewline(["log"]).run().stdout, "+new-line");
}
