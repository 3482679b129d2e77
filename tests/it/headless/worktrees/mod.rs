//! Worktrees, with the real Claude Code: what is committed, what is reported, and what is kept.

mod commits;
mod interruptions;
mod removal;
mod slow;

use std::path::PathBuf;

use crewline_rig::{Step, World, native, say};
use serde_json::{Value, json};

use super::answer;
use crate::support::{Crewline, assert_error, assert_has, sh, text};

/// A world in which Claude Code can run headless.
fn world() -> World {
    let world = crate::support::world();
    world.claude_model();
    world
}

/// Spawns an agent with write access in a worktree, and returns its folder. No turn has run yet.
#[track_caller]
fn spawn(world: &World, name: &str) -> PathBuf {
    text(&world.json(["spawn", "claude", "--name", name, "--write", "--worktree"])["cwd"]).into()
}

fn write(path: &str, content: &str) -> Step {
    native("Write", json!({ "file_path": path, "content": content }))
}

/// Runs one turn of `name` with these steps, and returns the notices that the owner received.
#[track_caller]
fn turn(world: &World, name: &str, steps: impl IntoIterator<Item = Step>) -> String {
    let earlier = world.log().len();
    let job = format!("job-{earlier}-of-{name}");
    world.claude_model().when(&job, steps.into_iter().chain([say("over")]));
    assert_eq!(answer(world, name, &job), "over");
    notices(&world.log()[earlier..])
}

fn notices(log: &[Value]) -> String {
    let notices = log.iter().filter(|message| message["from"] == "crewline");
    notices.map(|message| text(&message["body"])).collect::<Vec<_>>().join("\n")
}

/// Runs a script in the user's checkout.
#[track_caller]
fn in_repo(world: &World, script: &str) -> String {
    sh(world, world.repo(), script)
}

#[track_caller]
fn assert_removal_refused(world: &World, name: &str, cause: &str) {
    let refusal = world.crewline(["rm", name, "--worktree", "--json"]).run().error();
    assert_error(&refusal, "unsaved_work");
    assert_has(text(&refusal["message"]), cause);
}

#[track_caller]
fn assert_nothing_is_left(world: &World) {
    let left = in_repo(world, "git branch --list 'crewline/*'; git worktree list");
    assert_eq!(left.lines().count(), 1, "{left}");
    assert!(!world.crewline_home().join("worktrees").exists());
    assert_eq!(world.names(), [""; 0]);
}
