//! The manual's recipes, run as they are written, with the real clients.

use std::fs;

use crewline_rig::{World, eventually, native, say};
use serde_json::json;

use super::Supervisor;
use crate::real::installed;
use crate::support::*;
use crate::tidy::read;

/// Runs the code block in docs/recipes.md that contains `part`, and returns its output.
#[track_caller]
fn run_recipe(world: &World, part: &str) -> String {
    let page = read("docs/recipes.md");
    let mut blocks = page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    sh(world, world.repo(), blocks.find(|block| block.contains(part)).unwrap())
}

#[test]
#[ignore = "run by scripts/test --all-clients"]
fn review_loop_repeats_until_approved() {
    let world = installed();
    let file = world.repo().join("sum.txt");
    fs::write(&file, "2 + 2 = 5\n").unwrap();
    world.codex_model().when("2 + 2 = 5", [say("The sum is wrong.")]);
    world.codex_model().when("2 + 2 = 4", [say("LGTM")]);
    let steps = [
        native("Read", json!({ "file_path": file })),
        native("Write", json!({ "file_path": file, "content": "2 + 2 = 4\n" })),
        say("Mended."),
    ];
    world.claude_model().when("The sum is wrong.", steps);

    assert_eq!(run_recipe(&world, "LGTM").matches("Mended.").count(), 1);
    assert_eq!(world.log().last().unwrap()["body"], "LGTM");
    assert_eq!(world.names(), [""; 0]);
}

#[test]
#[ignore = "run by scripts/test --all-clients"]
fn fan_out_collects_answers_and_gives_each_task_a_branch() {
    let world = installed();
    world.claude_model().when("riskiest", [say("The parser.")]);
    world.codex_model().when("riskiest", [say("The cache.")]);
    let answers = run_recipe(&world, "riskiest");
    ["The parser.", "The cache."].iter().for_each(|answer| assert_has(&answers, answer));

    run_recipe(&world, "--worktree");
    for part in ["parser", "cache"] {
        let mentions_branch =
            |it: &serde_json::Value| text(&it["body"]).contains(&format!("crewline/{part}"));
        eventually("its spawner to be told", || {
            items(&world.json(["inbox", "--peek"])["messages"]).iter().any(mentions_branch)
        });
        world.json(["rm", part, "--worktree"]);
    }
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
