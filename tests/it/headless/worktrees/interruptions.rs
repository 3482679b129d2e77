//! Spawns and turns that fail or are interrupted.

use std::fs;

use crewline_rig::{Gate, Signal, alive, eventually, signal, tool};

use super::*;
use crate::headless::{
    later_answer, post_question, release, runner, turn_processes, wait_until_held,
};
use crate::real::{Client, installed_to};

pub const SPAWN: [&str; 6] = ["spawn", "claude", "--name", "ann", "--write", "--worktree"];

fn kill_daemon(world: &World) {
    let daemon = world.daemon_pid();
    signal(daemon, Signal::KILL);
    eventually("the daemon to die", || !alive(daemon));
}

/// Makes Git run `script` whenever it checks out a file.
pub fn filter_checkouts(world: &World, script: &str) {
    let setup = format!(
        "mkdir -p .git/info; echo '* filter=own' > .git/info/attributes
        git config filter.own.smudge '{script}'; git config filter.own.clean cat
        git config filter.own.required true"
    );
    in_repo(world, &setup);
}

pub const HOLD: &str = "touch ~/held; while [ ! -e ~/go ]; do sleep 0.02; done; cat";

#[test]
fn spawn_killed_with_daemon_leaves_nothing() {
    let world = world();
    filter_checkouts(&world, HOLD);
    let spawning = world.crewline(SPAWN).spawn();
    wait_until_held(&world);
    spawning.kill();
    kill_daemon(&world);
    eventually("the spawn to be undone", || world.names().is_empty());
    assert_nothing_is_left(&world);
    release(&world);
    world.json(SPAWN);
}

#[test]
fn interrupted_spawn_is_finished_by_next_daemon() {
    let world = world();
    filter_checkouts(&world, HOLD);
    let spawning = world.crewline(SPAWN).spawn();
    wait_until_held(&world);
    kill_daemon(&world);
    release(&world);
    spawning.wait().ok();
    assert_has(turn(&world, "ann", [write("made", "1\n")]), "Changes: 1 file changed");
    world.json(["rm", "ann", "--worktree", "--force"]);
    assert_nothing_is_left(&world);
}

#[test]
fn failed_spawn_cleans_up_and_keeps_existing_files() {
    let world = world();
    filter_checkouts(&world, "false");
    assert_error(&world.crewline(SPAWN).arg("--json").run().error(), "git_failed");
    assert_nothing_is_left(&world);

    filter_checkouts(&world, "cat");
    sh(
        &world,
        world.crewline_home(),
        "mkdir -p worktrees/api/ann; echo 1 > worktrees/api/ann/notes",
    );
    assert_error(&world.crewline(SPAWN).arg("--json").run().error(), "branch_exists");
    assert_eq!(in_repo(&world, "git branch --list 'crewline/*'"), "");
    fs::remove_file(world.crewline_home().join("worktrees/api/ann/notes")).unwrap();
    fs::remove_dir(world.crewline_home().join("worktrees/api/ann")).unwrap();
    world.json(SPAWN);
}

#[test]
fn resumed_worker_keeps_task() {
    let world = world();
    let (model, gate) = (world.claude_model(), Gate::new());
    let task = text(&world.json(["task", "add", "Write it"])["id"]);
    model.when("has given you the task", [say("too late").after(&gate)]);
    world.crewline(SPAWN).args(["--task", &task]).run().ok();
    gate.wait_reached();
    world.json(["stop", "ann"]);

    let done = tool("task_update", json!({ "id": task, "lease": 1, "status": "done" }));
    model.when("is a replay", [done, say("over")]);
    world.json(["resume", "ann"]);
    eventually("the report", || notices(&world.log()).contains("Its last message"));
    assert_eq!(world.json(["task", "list"])["tasks"][0]["status"], "done");
}

#[test]
fn worker_opened_in_window_keeps_worktree_and_task() {
    let world = installed_to(&[Client::Claude]);
    let task = text(&world.json(["task", "add", "Write it"])["id"]);
    world.claude_model().when("has given you the task", [say("half-way")]);
    world.crewline(SPAWN).args(["--task", &task]).run().ok();
    eventually("its turn", || notices(&world.log()).contains("which it still holds"));

    let shell = world.shell();
    shell.submit("crewline open ann");
    shell.wait_for("half-way");
    eventually("the window to join", || world.agent("ann")["state"] == "idle");
    assert_removal_refused(&world, "ann", "open in a window");
    sh(&world, world.crewline_home(), "echo 1 > worktrees/api/ann/draft");
    // Call the tool by its full name, because the conversation also mentions the headless turn's
    // tool.
    let input = json!({ "id": task, "lease": 1, "status": "done" });
    let done = native("mcp__plugin_crewline_crewline__task_update", input);
    world.claude_model().when("finish-it", [done, say("was-refused")]);
    shell.submit("finish-it");
    world.claude_model().wait_for("Commit them, and then set the task to done");
    shell.wait_for("was-refused");
    shell.submit("/exit");
    eventually("the window to close", || runner(&world, "ann")["is_lent"] == false);
    assert_has(turn(&world, "ann", []), "which it still holds");
    assert_eq!(world.json(["task", "list"])["tasks"][0]["lease"], 1);
}

#[test]
fn turn_ending_on_full_disk_is_not_rerun() {
    for daemon_survives in [true, false] {
        let world = world();
        let (model, gate) = (world.claude_model(), Gate::new());
        model.when("paid-for-once", [say("the-answer").after(&gate)]);
        world.json(["spawn", "claude", "--name", "ann"]);
        let id = post_question(&world, "ann", "paid-for-once");
        gate.wait_reached();
        let pid = world.daemon_pid().to_string();
        let limit = |bytes: &str| {
            world.command("prlimit").args(["--pid", &pid, &format!("--fsize={bytes}:")]).run().ok();
        };
        limit("0");
        gate.open();
        eventually("the turn to end", || {
            turn_processes(&world).is_empty() && world.json(["status"])["in_turn"] != true
        });

        if daemon_survives {
            limit("unlimited");
            assert_eq!(later_answer(&world, &id), "the-answer");
        } else {
            kill_daemon(&world);
        }
        world.wait_for_receipt(&id, "done");
        assert_eq!(model.count(), 1);
    }
}

#[test]
fn damaged_spawn_record_is_reported_and_agent_removable() {
    for file in ["spawn.json", "state/state.json"] {
        let world = world();
        let agent = text(&world.json(SPAWN)["agent_id"]);
        world.json(["daemon", "stop"]);
        sh(&world, world.crewline_home(), &format!("truncate -s 20 runs/spawned/{agent}/{file}"));
        let check = world.check("crewline", "spawned");
        assert_eq!(check["status"], "failed");
        assert_has(&check["detail"], file);

        world.json(["rm", "ann", "--worktree", "--force"]);
        assert_nothing_is_left(&world);
        assert!(world.check("crewline", "spawned").is_null());
    }
}
