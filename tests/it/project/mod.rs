//! The project file, and the worktrees that it makes ready.

mod fixtures;
mod sandbox;
mod starting_points;

use std::fs;
use std::path::PathBuf;

use crewline_rig::{World, alive};
use serde_json::{Value, json};

pub use self::fixtures::{Registry, Targets, link_rust, write_project};
use crate::headless::{answer, fake_codex, pid_in, prompts};
use crate::support::*;

const SPAWN: [&str; 6] = ["spawn", "codex", "--name", "ann", "--write", "--worktree"];

/// Makes a repository with this project file, and with ignored files to copy.
fn project(file: &str) -> World {
    let world = world();
    fake_codex(&world, "begin; finish Done");
    fs::write(world.repo().join(".crewline.toml"), file).unwrap();
    sh(&world, world.repo(), "printf '.env\nlocal/\nnode_modules/\n' > .gitignore; git add -A; git commit -qm project
        echo A=1 > .env; mkdir local; echo a > local/a.txt; echo b > local/b.txt; echo draft > notes.txt");
    world
}

fn trusted(file: &str) -> World {
    let world = project(file);
    world.json(["project", "trust"]);
    world
}

fn spawn_error(world: &World) -> Value {
    world.crewline(SPAWN).arg("--json").run().error()
}

fn cwd(spawned: &Value) -> PathBuf {
    text(&spawned["cwd"]).into()
}

#[track_caller]
fn assert_nothing_was_spawned(world: &World) {
    assert_eq!(world.names(), [""; 0]);
    assert_eq!(sh(world, world.repo(), "git branch --list 'crewline/*'"), "");
    assert!(!world.crewline_home().join("worktrees/api/ann").exists());
    assert_eq!(prompts(world), [""; 0]);
}

#[test]
fn file_has_no_effect_until_trusted_and_after_a_change() {
    let world = project("setup = 'touch ~/ran'");
    let ran = world.home().join("ran");
    assert_error(&spawn_error(&world), "project_untrusted");
    world.json(["project", "trust"]);
    sh(&world, world.repo(), "printf '\n# A comment\n' >> .crewline.toml");
    assert_eq!(world.json(["project"])["trusted"], true);

    sh(&world, world.repo(), "echo \"copy = ['.env']\" >> .crewline.toml");
    assert_error(&spawn_error(&world), "project_untrusted");
    let by_agent =
        world.crewline(["project", "trust", "--json"]).env("CREWLINE_TOKEN", world.token("bob"));
    assert_error(&by_agent.run().error(), "forbidden");
    assert_error(&spawn_error(&world), "project_untrusted");
    assert!(!ran.exists());
}

#[test]
fn terminal_shows_the_file_and_asks_for_trust() {
    let world = project("setup = \"touch ~/ran\\n# \\u001b[2K\"");
    let window = world.terminal(&format!("crewline {}; sleep 600", SPAWN.join(" ")));
    window.wait_for(r#"  "touch ~/ran\n# \u{1b}[2K""#);
    window.wait_for("Trust it?");
    world.tmux(["send-keys", "-t", &window.pane(), "y", "Enter"]);
    window.wait_for("Spawned ann");
    assert!(world.home().join("ran").exists());
}

#[test]
fn failed_setup_is_reported_and_leaves_nothing() {
    let setup = "echo junk > junk; setsid sleep 600 & echo $! > ~/pid; seq 100000; echo no such package >&2; exit 7";
    let world = trusted(&format!("setup = '{setup}'\ncopy = ['.env']"));
    let error = world.crewline(SPAWN).args(["Start now", "--json"]).run().error();
    assert_error(&error, "setup_failed");
    assert_has(&error["message"], "exit status: 7");
    let message = text(&error["message"]);
    assert!(message.ends_with("no such package") && message.len() < 5000, "{message}");
    assert!(!alive(pid_in(&world, "pid")));
    assert_nothing_was_spawned(&world);
}

#[test]
fn only_ignored_files_are_copied_and_none_is_committed() {
    let world = trusted("copy = ['local/a.txt', 'notes.txt', 'missing']");
    fake_codex(&world, "begin; : > .gitignore; git add -f local; finish Done");
    let worktree = cwd(&world.json(SPAWN));
    assert_eq!(
        sh(&world, &worktree, "ls local; ls notes.txt .env 2>/dev/null || true").trim(),
        "a.txt"
    );
    assert_eq!(answer(&world, "ann", "Go"), "Done");
    assert_eq!(
        sh(&world, world.repo(), "git diff --name-only HEAD crewline/ann").trim(),
        ".gitignore"
    );
}

#[test]
fn changed_copy_is_unsaved_work() {
    let world = trusted("copy = ['local', '.env']");
    let worktree = cwd(&world.json(SPAWN));
    fs::write(worktree.join("local/b.txt"), "edited").unwrap();
    let error = world.crewline(["rm", "ann", "--worktree", "--json"]).run().error();
    assert_error(&error, "unsaved_work");
    fs::write(worktree.join("local/b.txt"), "b\n").unwrap();
    world.json(["rm", "ann", "--worktree"]);
}

#[test]
fn copy_is_not_written_through_a_committed_symlink() {
    let world = trusted("copy = ['local/a.txt']");
    sh(&world, world.repo(), "mkdir ~/outside; mv local kept; ln -s ~/outside local; git add -f local; git commit -qm link
        git rm -q --cached local; rm local; mv kept local");
    let spawned = world.json(SPAWN);
    assert!(cwd(&spawned).join("local").is_symlink());
    assert!(!world.home().join("outside/a.txt").exists());
    assert_eq!(spawned["lacks"], json!(["Your uncommitted edits are not in its worktree."]));
}

#[test]
fn untrusted_worktreeinclude_is_reported_and_not_copied() {
    let world = project("");
    fs::write(world.repo().join(".worktreeinclude"), ".env\n").unwrap();
    let spawned = world.json(SPAWN);
    assert_has(&spawned["lacks"], "crewline project trust");
    assert!(!cwd(&spawned).join(".env").exists());
}
