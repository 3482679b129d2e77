//! The real clients, with the settings and habits that people bring from before Crewline.

use std::fs;

use crewline_rig::{eventually, native, say, tool};
use serde_json::{Value, json};

use super::{Client, installed_to};
use crate::install::write;
use crate::panes::{Agent, world_without_paste_delay};
use crate::support::*;

const KEYBINDS: &str = "{\n  // Mine\n  \"keybinds\": { \"command_list\": \"ctrl+o\" }\n}\n";

#[test]
fn opencode_keeps_keybinds_from_main_settings() {
    for was_installed_by_an_earlier_release in [false, true] {
        let world = world();
        world.prepare_opencode();
        let dir = world.home().join(".config/opencode");
        if was_installed_by_an_earlier_release {
            world.json(["install", "opencode"]);
            fs::rename(dir.join("tui.jsonc"), dir.join("tui.json")).unwrap();
            sh(&world, world.crewline_home(), "sed -i s/tui.jsonc/tui.json/ installed.json");
        }
        write(&dir.join("opencode.jsonc"), KEYBINDS);
        world.json(["install", "opencode"]);

        let window = Client::Opencode.open(&world);
        window.wait_for("ctrl+o commands");
        let id = world.send("opencode", "News");
        eventually("a wake", || world.receipt(&id)["transport_used"] == "opencode-plugin");
        world.json(["uninstall", "opencode"]);
        assert_has(fs::read_to_string(dir.join("tui.json")).unwrap(), "ctrl+o");
        assert!(!dir.join("tui.jsonc").exists());
    }
}

#[test]
fn name_found_only_in_named_teams_needs_team_flag() {
    let world = world_without_paste_delay();
    let (model, agent) = (world.claude_model(), Agent::start(&world, "claude", ""));
    for team in ["acme", "beta"] {
        world.json(["team", "add", team, "claude", &agent.window.pane()]);
    }
    let error = world.crewline(["talk", "claude", "Hi?", "--json"]).run().error();
    assert_error(&error, "unknown_recipient");
    assert_has(&error["hint"], "--team acme");
    assert_eq!(error["candidates"], json!(["acme/claude", "beta/claude"]));
    assert_eq!((world.names().len(), model.count()), (0, 0));
    assert_eq!(world.json(["talk", "claude", "Hi?", "--team", "acme"])["response"], "heard: Hi?");
}

#[test]
fn stand_in_in_another_team_points_to_open_window() {
    let world = installed_to(&[Client::Codex]);
    let window = Client::Codex.open(&world);
    world.json(["token", "zoe", "--team", "acme"]);
    let told = text(&world.json(["talk", "codex", "Hi?", "--team", "acme"])["spawned"]);
    assert_has(&told, "No Codex window in the team acme is called codex");
    assert_has(&told, "The window here is api/codex");

    // A stand-in in another team does not make the command ask for `--team`.
    let elsewhere = world.crewline(["talk", "codex", "Hi?", "--json"]).cwd(world.new_repo("web"));
    assert_has(&elsewhere.run().json()["spawned"], "No Codex window is open here");
    drop(window);
}

#[test]
fn claude_is_told_of_wait_cap_and_agent_type() {
    let world = installed_to(&[Client::Claude]);
    let (window, model) =
        (world.claude().env("MCP_TOOL_TIMEOUT", "3750").open(), world.claude_model());
    world.wait_for_state("claude", "idle");
    let old = json!({ "subagent_type": "agent-comms:worker", "description": "a", "prompt": "b" });
    model.when(
        "as-before",
        [tool("get_inbox", json!({ "wait_s": 240 })), native("Agent", old), say("Over.")],
    );
    window.submit("as-before");
    let waited: Value = model.wait_for("This wait was cut").last_tool_json();
    assert_has(&waited["hint"], "cut to 3 s");
    assert_has(model.wait_for("'agent-comms:worker' not found").fresh, "crewline:worker");
}
