//! `doctor` distinguishes parts that are only installed from parts that it has seen working.

use std::fs;

use crewline_rig::{eventually, say, tool};
use serde_json::json;

use super::{Client, for_each_client, install, installed, padded_prompt};
use crate::support::{Crewline, assert_has, world};

for_each_client!(s6_part_shows_as_working_only_after_use);

fn s6_part_shows_as_working_only_after_use(client: Client) {
    let world = installed();
    let subject = if client == Client::Claude { "claude-code" } else { "codex" };
    let statuses =
        || ["joining", "wakes", "tools"].map(|name| world.check(subject, name)["status"].clone());
    assert_eq!(statuses(), ["installed"; 3]);

    let window = client.open(&world);
    assert_eq!(statuses(), ["working", "installed", "installed"]);
    assert_eq!(client.model(&world).count(), 0);
    world.json(["talk", client.name(), "hello"]);
    client.model(&world).when("who is here", [tool("list_agents", json!({})), say("just me")]);
    window.submit(&padded_prompt("who is here"));
    window.wait_for("just me");
    assert_eq!(statuses(), ["working"; 3]);
    if client == Client::Claude {
        assert_eq!(world.check(subject, "hooks")["status"], "working");
    }
}

#[test]
fn s6_hook_that_never_runs_is_a_failure() {
    let world = installed();
    assert_eq!(world.check("claude-code", "hooks")["status"], "installed");
    let _window = world.claude().args(["--settings", r#"{"disableAllHooks":true}"#]).open();
    world.wait_for_state("claude", "idle");
    world.send("claude", "anyone there?");
    world.claude_model().wait_for("anyone there?");

    let hooks = world.check("claude-code", "hooks");
    assert_eq!(
        (&hooks["status"], &world.check("claude-code", "entries")["status"]),
        (&json!("failed"), &json!("ok"))
    );
    assert_has(&hooks["detail"], "ran none");

    fs::create_dir(world.repo().join(".claude")).unwrap();
    fs::write(world.repo().join(".claude/settings.json"), r#"{"disableAllHooks":true}"#).unwrap();
    assert_has(&world.check("claude-code", "hooks")["detail"], "api/.claude/settings.json");
}

#[test]
fn disabled_plugin_is_a_failure() {
    let world = installed();
    assert!(world.check("claude-code", "plugin").is_null());
    world.command("claude").args(["plugin", "disable", "crewline@skills-dir"]).run().ok();
    assert_eq!(world.check("claude-code", "plugin")["status"], "failed");
}

#[test]
fn window_older_than_install_needs_restart() {
    let world = world();
    let window = world.claude().open();
    let opened = std::time::Instant::now();
    eventually("the window to be clearly older", || opened.elapsed().as_secs() >= 2);
    let world = install(world);
    assert_has(&world.check("claude-code", "window")["detail"], &format!("pid {}", window.pid()));
}
