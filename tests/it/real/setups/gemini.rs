//! Gemini CLI, whose idle window can be woken only by typing into it.

use std::fs;

use crewline_rig::{Gate, World, eventually, needs_approval, say};
use serde_json::{Value, json};

use super::{FOCUS_OUT, assert_answers, resize, send_bytes, start, world_for};
use crate::panes::{assert_stays_stored, wait_for_hold};
use crate::real::Client::Gemini;
use crate::real::answer_notices;
use crate::support::*;

const SETTINGS: &str = ".gemini/settings.json";

fn bind_keys(world: &World, bindings: Value) {
    edit_json(world.home().join(".gemini/keybindings.json"), |it| *it = bindings);
}

#[test]
fn wakes_unfocused_in_vim_mode_at_any_size() {
    let world = world_for(Gemini);
    edit_json(world.home().join(SETTINGS), |it| it["general"]["vimMode"] = json!(true));
    let window = start(&world, Gemini, "gemini");
    window.wait_for("for NORMAL mode");
    window.press("Escape");
    window.wait_for("for INSERT mode");

    for (columns, rows) in [(120, 40), (40, 12), (20, 6)] {
        resize(&world, &window, columns, rows);
        // A resize at the end of a turn sometimes leaves this stale title behind.
        world.tmux(["select-pane", "-t", &window.pane(), "-T", "✦  Working… (api)"]);
        send_bytes(&world, &window, FOCUS_OUT);
        assert_answers(&world, Gemini, "tmux-poke");
    }
}

#[test]
fn draft_and_dialog_hold_wake_with_minimal_ui() {
    let world = world_for(Gemini);
    edit_json(world.home().join(SETTINGS), |it| {
        for setting in ["hideFooter", "hideWindowTitle", "hideBanner", "useAlternateBuffer"] {
            it["ui"][setting] = json!(true);
        }
        it["ui"]["useBackgroundColor"] = json!(false);
    });
    bind_keys(
        &world,
        json!([
            { "command": "input.newline", "key": "enter" },
            { "command": "-input.newline", "key": "ctrl+enter" },
            { "command": "input.submit", "key": "ctrl+enter" },
        ]),
    );
    let (window, model) = (start(&world, Gemini, "gemini"), world.gemini_model());
    resize(&world, &window, 40, 24);
    let (marker, thinking) = (world.repo().join("approved"), Gate::new());
    let asks = needs_approval(format!("touch {}", marker.display())).after(&thinking);
    model.when("a thought", [asks, say("approved")]);
    window.wait_for("Type your message");

    send_bytes(&world, &window, "a thought");
    window.wait_for("> a thought");
    send_bytes(&world, &window, FOCUS_OUT);
    let id = world.send("gemini", "news for you");
    wait_for_hold(&world, &id, "draft");

    world.json(["mute", "gemini"]);
    send_bytes(&world, &window, "\x1b[13;5u");
    thinking.wait_reached();
    send_bytes(&world, &window, FOCUS_OUT);
    // Wait long enough that the turn would count as interrupted if its screen were misread as idle.
    assert_stays_stored(&world, &id);
    assert_eq!(world.agent("gemini")["state"], "busy");
    thinking.open();
    window.wait_for("Allow once");
    world.json(["resume", "gemini"]);
    assert_stays_stored(&world, &id);
    assert!(world.agent("gemini")["state"] == "waiting" && !marker.exists());

    // The cancelled prompt is still new to the model, and would trigger its script again. Add the
    // rule for notices after that script's rule.
    answer_notices(&model, "ok");
    window.press("Escape");
    assert_eq!(world.wait_for_receipt(&id, "done")["transport_used"], "tmux-poke");
    assert!(!marker.exists());
}

#[test]
fn wakes_in_screen_reader_mode() {
    let world = world_for(Gemini);
    let _window = start(&world, Gemini, "gemini --screen-reader");

    assert_answers(&world, Gemini, "tmux-poke");
}

#[test]
fn enter_bound_to_newline_is_reported_and_not_a_wake() {
    let world = world_for(Gemini);
    bind_keys(
        &world,
        json!([
            { "command": "input.newline", "key": "enter" },
            { "command": "input.submit", "key": "ctrl+t" },
        ]),
    );
    let window = start(&world, Gemini, "gemini");

    let id = world.send("gemini", "news for you");
    wait_for_hold(&world, &id, "keybindings.json leaves no form of Enter for input.submit");
    assert!(!window.screen().contains("unread message"));
    assert_eq!(world.check("gemini", "keys")["status"], "failed");

    // The window keeps the key bindings that it started with, which Crewline cannot see once the
    // file is deleted.
    fs::remove_file(world.home().join(".gemini/keybindings.json")).unwrap();
    eventually("the Enter to be given up on", || {
        let receipt = world.receipt(&id);
        assert_eq!(receipt["state"], "stored");
        receipt["reason"].as_str().is_some_and(|it| it.contains("did not take Enter"))
    });
    assert_eq!(world.gemini_model().count(), 0);
}

#[test]
fn doctor_reports_settings_that_disable_crewline() {
    let world = world_for(Gemini);
    world
        .command("gemini")
        .args(["extensions", "disable", "crewline", "--scope=workspace"])
        .run()
        .ok();
    fs::create_dir(world.repo().join(".gemini")).unwrap();
    let settings = r#"// For this project
        { "hooksConfig": { "disabled": ["crewline"] }, "mcp": { "allowed": ["github"] } }"#;
    fs::write(world.repo().join(SETTINGS), settings).unwrap();

    let report = world.crewline(["doctor"]).run();

    assert_eq!(report.code, 1);
    for named in ["hooksConfig.disabled", "mcp.allowed", "extension-enablement.json"] {
        assert_has(&report.stdout, named);
    }
}
