//! Gemini CLI, whose idle window has no way in but its screen and keys.

use std::fs;

use crewline_rig::{Gate, World, eventually, needs_approval, say};
use serde_json::{Value, json};

use super::{FOCUS_OUT, assert_answers, edit_json, resize, send_bytes, start, world_for};
use crate::panes::{assert_stays_stored, wait_for_hold};
use crate::real::Client::Gemini;
use crate::real::answer_notices;
use crate::support::*;

const SETTINGS: &str = ".gemini/settings.json";

fn bind_keys(world: &World, bindings: Value) {
    edit_json(world, ".gemini/keybindings.json", |it| *it = bindings);
}

#[test]
fn it_is_woken_unfocused_in_vim_mode_at_any_size() {
    let world = world_for(Gemini);
    edit_json(&world, SETTINGS, |it| it["general"]["vimMode"] = json!(true));
    let window = start(&world, Gemini, "gemini");
    window.wait_for("for NORMAL mode");
    window.press("Escape");
    window.wait_for("for INSERT mode");

    for (columns, rows) in [(120, 40), (40, 12), (20, 6)] {
        resize(&world, &window, columns, rows);
        // A resize as a turn ends can leave this title, though not every time.
        world.tmux(["select-pane", "-t", &window.pane(), "-T", "✦  Working… (api)"]);
        send_bytes(&world, &window, FOCUS_OUT);
        assert_answers(&world, Gemini, "tmux-poke");
    }
}

#[test]
fn unfocused_and_with_a_bare_display_a_draft_and_a_dialog_still_hold_the_wake() {
    let world = world_for(Gemini);
    edit_json(&world, SETTINGS, |it| {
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
    // A turn whose screen looked idle for this long would be taken for interrupted.
    assert_stays_stored(&world, &id);
    assert_eq!(world.agent("gemini")["state"], "busy");
    thinking.open();
    window.wait_for("Allow once");
    world.json(["resume", "gemini"]);
    assert_stays_stored(&world, &id);
    assert!(world.agent("gemini")["state"] == "waiting" && !marker.exists());

    // The cancelled prompt is still new to the model, and would play its script again.
    answer_notices(&model, "ok");
    window.press("Escape");
    assert_eq!(world.wait_for_receipt(&id, "done")["transport_used"], "tmux-poke");
    assert!(!marker.exists());
}

#[test]
fn it_is_woken_in_screen_reader_mode() {
    let world = world_for(Gemini);
    let _window = start(&world, Gemini, "gemini --screen-reader");

    assert_answers(&world, Gemini, "tmux-poke");
}

#[test]
fn an_enter_that_only_makes_a_newline_is_named_and_never_counts_as_a_wake() {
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

    // The window keeps the bindings that it started with, and no file now tells of them.
    fs::remove_file(world.home().join(".gemini/keybindings.json")).unwrap();
    eventually("the Enter to be given up on", || {
        let receipt = world.receipt(&id);
        assert_eq!(receipt["state"], "stored");
        receipt["reason"].as_str().is_some_and(|it| it.contains("did not take Enter"))
    });
    assert_eq!(world.gemini_model().count(), 0);
}

#[test]
fn doctor_names_the_settings_that_turn_crewline_off() {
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
