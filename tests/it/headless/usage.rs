//! Usage and budgets, as a person and a script see them.

use crewline_rig::http;
use serde_json::json;

use super::*;
use crate::support::{Crewline, assert_error, assert_has, each, text, world};

#[test]
fn usage_is_grouped_and_unreported_values_are_unknown() {
    let world = world();
    fake_codex(&world, "begin; finish ok");
    let (token, task) = (world.token("ann"), text(&world.json(["task", "add", "Review"])["id"]));
    world.with_token(&token, ["task", "claim", &task]).run().ok();
    let flags = ["--task", &task, "--lease", "1", "--phase", "review", "--model", "small"];
    let _supervisor = Supervisor::start(supervise(&world, "codex").args(flags));
    for question in ["One", "Two"] {
        answer(&world, "ann", question);
    }
    for (by, name) in [("agent", "ann"), ("task", &task), ("phase", "review"), ("model", "small")] {
        let usage = world.json(["usage", "--by", by]);
        assert_eq!(each(&usage["rows"], "name"), [name]);
        assert_eq!(
            (&usage["totals"]["input_tokens"], &usage["totals"]["cost_usd"]),
            (&json!(200), &json!(null))
        );
    }
    assert_eq!(each(&world.json(["usage", "--by", "turn"])["rows"], "name").len(), 2);
    let table = world.crewline(["usage"]).run().ok().stdout;
    let row: Vec<_> = table.lines().last().unwrap().split_whitespace().collect();
    assert_eq!(row, ["ann", "2", "200", "unknown", "20", "unknown"]);
}

#[test]
fn usage_counts_toward_task_without_lease() {
    let world = world();
    fake_codex(&world, "begin; finish ok");
    let task = text(&world.json(["task", "add", "Review"])["id"]);
    let mistyped = supervise(&world, "codex").args(["--task", "t1", "--json"]).run();
    assert_eq!(mistyped.error()["error"], "unknown_task");
    let _supervisor = Supervisor::start(supervise(&world, "codex").args(["--task", &task]));
    answer(&world, "ann", "One");
    assert_eq!(each(&world.json(["usage", "--by", "task"])["rows"], "name"), [task.as_str()]);
    assert_eq!(world.json(["task", "show", &task])["status"], "open");
}

#[test]
fn http_report_counts_once_and_csv_is_escaped() {
    let world = world();
    let bearer = format!("Bearer {}", world.token("ci"));
    let url = format!("{}/api/usage/report", world.url());
    for (event, total) in [("a", 100), ("a", 100), ("b", 250)] {
        let report = json!({
            "event_id": event, "conversation": "c", "model": "=cmd(),\"x\"",
            "input_tokens": total, "output_tokens": 10, "cost_usd": 0.25,
        });
        let sent = http("POST", &url, &[("Authorization", &bearer)], report.to_string().as_bytes());
        assert_eq!(sent.unwrap().0, 200);
    }
    assert_eq!(http("POST", &url, &[], b"{}").unwrap().0, 401);
    let csv = world.crewline(["usage", "--by", "model", "--csv"]).run().ok().stdout;
    assert_has(csv, "cost_usd,last_at\n\"'=cmd(),\"\"x\"\"\",2,250,,10,0.250000,");
}

#[test]
fn spent_budget_holds_mail_and_notifies_owner() {
    let world = world();
    fake_codex(&world, "begin; finish ok");
    let supervisor = Supervisor::start(supervise(&world, "codex"));
    world.json(["budget", "set", "ann", "--tokens", "0.1k"]);
    answer(&world, "ann", "One");
    let id = post_question(&world, "ann", "Two");
    assert_has(&world.receipt(&id)["reason"], "the budget of ann is spent (110 of 100 tokens)");
    assert_has(world.crewline(["inbox"]).run().ok().stdout, "No headless turn starts under it");
    assert_has(world.crewline(["budget"]).run().ok().stdout, "110 of 100");
    assert_eq!(prompts(&world).len(), 1);

    let by_agent = world.with_token(&world.token("bob"), ["budget", "clear", "ann", "--json"]);
    assert_error(&by_agent.run().error(), "forbidden");
    world.json(["budget", "clear", "ann"]);
    assert_eq!(later_answer(&world, &id), "ok");
    supervisor.end();
}
