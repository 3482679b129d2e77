//! The real clients with customised modes, keys, pane sizes and workflows.

mod gemini;
mod side_chats;
mod suspended;
mod typed;

use std::fs;

use crewline_rig::{Window, World};
use serde_json::json;

use super::{Client, answer_notices, installed_to};
use crate::support::*;

/// What tmux sends a program, with `focus-events on`, when its pane loses focus.
const FOCUS_OUT: &str = "\x1b[O";

/// A world with Crewline installed to one client, whose model answers every question with "ok".
fn world_for(client: Client) -> World {
    let world = installed_to(&[client]);
    answer_notices(&client.model(&world), "ok");
    world
}

/// Starts a client from an interactive shell, which gives it job control, and waits until it joins.
///
/// The rig's window helpers expect the default screen and keys, so these tests rely on what
/// Crewline and the model see instead.
fn start(world: &World, client: Client, command: &str) -> Window {
    let shell = world.shell();
    shell.submit(command);
    world.wait_for_state(client.name(), "idle");
    shell
}

fn resize(world: &World, window: &Window, columns: u32, rows: u32) {
    let (columns, rows) = (columns.to_string(), rows.to_string());
    world.tmux(["resize-window", "-t", &window.pane(), "-x", &columns, "-y", &rows]);
}

fn send_bytes(world: &World, window: &Window, bytes: &str) {
    world.tmux(["send-keys", "-t", &window.pane(), "-l", bytes]);
}

/// Asks a question, and asserts that it was delivered by `route` and answered.
#[track_caller]
fn assert_answers(world: &World, client: Client, route: &str) {
    let answer = world.json(["talk", client.name(), "Are you there?", "--timeout", "50"]);
    assert_eq!(answer["response"], "ok");
    let question = world.log().into_iter().rfind(|it| it["body"] == "Are you there?").unwrap();
    assert_eq!(question["deliveries"][0]["transport_used"], route);
    world.wait_for_state(client.name(), "idle");
}

#[test]
fn opencode_with_agent_named_like_subcommand_is_woken() {
    let (world, client) = (world_for(Client::Opencode), Client::Opencode);
    edit_json(world.home().join(".config/opencode/config.json"), |config| {
        config["agent"]["debug"] = json!({ "mode": "primary", "prompt": "You hunt bugs." });
    });
    // Allow only the plugin route. The plugin connects shortly after the window joins, and until
    // then the wake would be typed.
    world.json(["config", "set", "routes", "opencode-plugin"]);
    let _window = start(&world, client, "opencode --agent debug");

    assert_answers(&world, client, "opencode-plugin");
    assert_has(client.model(&world).requests()[0].text(), "You hunt bugs.");
}

#[test]
fn opencode_in_mini_mode_is_woken_by_typing() {
    let (world, client) = (world_for(Client::Opencode), Client::Opencode);
    let _window = start(&world, client, "opencode --mini");

    // Ask twice, because an empty input box shows a placeholder only before the first turn.
    assert_answers(&world, client, "tmux-poke");
    assert_answers(&world, client, "tmux-poke");
}

#[test]
fn doctor_reports_opencode_settings_that_disable_crewline() {
    let world = world_for(Client::Opencode);
    edit_json(world.home().join(".config/opencode/tui.json"), |it| {
        it["plugin_enabled"]["crewline"] = json!(false);
    });
    let project = r#"{ "mcp": { "crewline": { "enabled": false } } }"#;
    fs::write(world.repo().join("opencode.jsonc"), project).unwrap();

    let report = world.crewline(["doctor"]).run().stdout;

    assert_has(&report, "plugin_enabled.crewline is false");
    assert_has(&report, "mcp.crewline.enabled is false");
}

#[test]
fn listing_mcp_servers_does_not_join_as_a_window() {
    let world = installed_to(&[Client::Claude, Client::Gemini]);
    let terminal = world.terminal("claude mcp list && gemini mcp list");

    assert_eq!(terminal.wait_exit(), 0);
    assert_eq!(terminal.screen().matches("Connected").count(), 2);
    assert_eq!(world.names(), [""; 0]);
}
