//! The guides' examples, run as they are written, with the real clients.

use crewline_rig::{World, say, shell, tool};
use serde_json::json;

use super::Supervisor;
use crate::real::installed;
use crate::support::*;
use crate::tidy::read;

/// Runs the code block of the guides that contains `part`, and returns its output.
#[track_caller]
fn run_recipe(world: &World, part: &str) -> String {
    let page = read("docs/guides/landing.md") + &read("docs/guides/talking.md");
    let mut blocks = page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    sh(world, world.repo(), blocks.find(|block| block.contains(part)).unwrap())
}

#[test]
#[ignore = "run by scripts/test --all-clients"]
fn plan_and_single_worker_land() {
    let world = installed();
    sh(&world, world.repo(), "echo \"check = 'true'\" > .crewline.toml; crewline project trust");
    for model in [world.claude_model(), world.codex_model()] {
        for (cue, file) in
            [("for the parser", "a"), ("for the cache", "b"), ("the flaky test", "c")]
        {
            model.when(cue, [shell(format!("echo new > {file}")), say("Done.")]);
        }
        let verdict = json!({ "verdict": "approve", "summary": "Fine" });
        model.when("Review this change", [tool("submit_review", verdict), say("Done.")]);
    }
    assert_has(run_recipe(&world, "plan.md"), "2 of 2 landed");
    let printed = run_recipe(&world, "land fixer");
    ["Approved by codex", "+new", "1 of 1 landed"].iter().for_each(|it| assert_has(&printed, it));
    assert_eq!(world.names(), [""; 0]);
}

#[test]
#[ignore = "run by scripts/test --all-clients"]
fn several_agents_answer_at_once() {
    let world = installed();
    world.claude_model().when("riskiest", [say("The parser.")]);
    world.codex_model().when("riskiest", [say("The cache.")]);
    let answers = run_recipe(&world, "riskiest");
    ["The parser.", "The cache."].iter().for_each(|answer| assert_has(&answers, answer));
}

#[test]
#[ignore = "run by scripts/test --all-clients"]
fn remote_worker_answers_from_another_machine() {
    let (laptop, other) = (world(), world());
    let token = laptop.token("builder");
    other.codex_model().when("what fails", [say("Nothing.")]);
    let supervise = ["supervise", "--hub", &laptop.url(), "--client", "codex", "--write"];
    let _worker = Supervisor::start(other.with_token(&token, supervise));
    assert_eq!(super::answer(&laptop, "builder", "Run the tests, and say what fails."), "Nothing.");
}
