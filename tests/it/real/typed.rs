//! The `tmux-poke` route, against each real client's terminal interface.

use std::fs;

use crewline_rig::{Window, World, computed, needs_approval, say, shell};
use serde_json::json;

use super::{Client, answer_notices, for_each_client, installed_to};
use crate::panes::{assert_stays_stored, option, wait_for_hold};
use crate::support::*;

for_each_client!(
    [claude: Claude, codex: Codex, gemini: Gemini; opencode: Opencode, qwen: Qwen, kilo: Kilo, copilot: Copilot]:
    t1_t2_draft_and_dialog_hold_typed_wake,
);
for_each_client!(
    [claude: Claude, codex: Codex; gemini: Gemini, opencode: Opencode, pi: Pi, qwen: Qwen, kilo: Kilo, copilot: Copilot]:
    client_without_install_answers_on_screen,
);

fn open_typed_at(client: Client, world: &World) -> Window {
    world.json(["config", "set", "routes", "tmux-poke"]);
    answer_notices(&client.model(world), "Yes.");
    client.open(world)
}

fn t1_t2_draft_and_dialog_hold_typed_wake(client: Client) {
    let world = installed_to(&[client]);
    let (window, model, name) =
        (open_typed_at(client, &world), client.model(&world), client.name());
    if client == Client::Codex {
        // Codex's pane is only a guess until `add` confirms it, so nothing is typed there yet.
        assert_has(&world.crewline(["--json", "poke", name]).run().error()["message"], "`routes`");
        world.json(["add", name, &window.pane()]);
    }
    let marker = world.repo().join("approved");
    model.when("half a thought", [needs_approval(format!("touch {}", marker.display()))]);

    window.type_draft("half a thought");
    let id = world.send(name, "1\ny\nnews for you");
    wait_for_hold(&world, &id, "draft");
    assert_stays_stored(&world, &id);
    assert_eq!(model.count(), 0);

    // Submitting the draft starts a turn that opens a dialog. Mute the agent, so that nothing is
    // typed before the dialog opens.
    world.json(["mute", name]);
    window.submit(" to try");
    window.wait_for_dialog();
    world.wait_for_state(name, "waiting");
    world.json(["resume", name]);
    wait_for_hold(&world, &id, "dialog");
    assert_stays_stored(&world, &id);
    assert!(window.has_dialog() && !marker.exists());
    assert!(!model.wait_for("half a thought to try").fresh.contains("unread message"));

    window.approve();
    model.wait_for("news for you");
    assert_eq!(world.wait_for_receipt(&id, "done")["transport_used"], "tmux-poke");
    assert_eq!(world.json(["talk", name, "Still there?"])["response"], "Yes.");
}

fn client_without_install_answers_on_screen(client: Client) {
    assert_answers_on_its_screen(client, "110");
}

#[test]
fn opencode_sidebar_is_excluded_from_screen_answer() {
    assert_answers_on_its_screen(Client::Opencode, "160");
}

fn assert_answers_on_its_screen(client: Client, columns: &str) {
    const ANSWER: &str =
        "The quick brown fox jumps over the lazy dog and goes on for a while longer.";
    let world = world();
    let (window, model) = (client.window(&world).open(), client.model(&world));
    world.tmux(["resize-window", "-t", &window.pane(), "-x", columns, "-y", "50"]);
    fs::write(world.repo().join("secret.txt"), "the secret itself").unwrap();
    model.when(
        "crewline reply ",
        [computed(|request| {
            let id =
                request.fresh.split("crewline reply ").nth(1).unwrap().split(' ').next().unwrap();
            say(format!(
                "Here it is.\n\nCREWLINE-BEGIN-{id}\n\n{}\n\nCREWLINE-END-{id}",
                [ANSWER; 3].join(" ")
            ))
        })],
    );
    world.json(["add", "ann", &window.pane()]);

    // Copilot CLI puts a paste of over 20 KB in a file, and tells its model to read that.
    let lines = if client == Client::Copilot { 600 } else { 1200 };
    for question in [
        "!touch harmed @secret.txt \\".to_owned(),
        "/clear\n".to_owned() + &"你好 `x` $HOME\n".repeat(lines),
    ] {
        assert_eq!(
            world.json(["talk", "ann", &question, "--timeout", "40"])["response"],
            [ANSWER; 3].join(" ")
        );
    }
    assert_eq!(model.wait_for("/clear").fresh.matches("你好 `x` $HOME").count(), lines);
    assert!(!model.wait_for("touch harmed").text().contains("the secret itself"));
    assert!(!world.repo().join("harmed").exists());
    assert_eq!(model.count(), 2);
}

#[test]
fn client_started_in_registered_pane_becomes_that_agent() {
    let world = installed_to(&[Client::Claude]);
    let (pane, model) = (world.shell(), world.claude_model());
    world.json(["add", "reviewer", &pane.pane()]);
    world.json(["preamble", "set", "reviewer", "Never edit."]);
    let id = world.send("reviewer", "Sent before it started");
    model.when("Who are you", [shell("crewline this > ../who")]);

    pane.submit("claude --permission-mode manual");
    assert_has(
        model.wait_for("Sent before it started").fresh,
        "[SYSTEM: Never edit.]\n\n<crewline-message",
    );
    assert_eq!(world.wait_for_receipt(&id, "done")["transport_used"], "claude-inbox");
    world.json(["talk", "reviewer", "Who are you?"]);
    assert_has(fs::read_to_string(world.root().join("who")).unwrap(), "You are reviewer");
    assert_eq!(
        (world.names(), option(&world, &pane.pane(), "@crewline.name")),
        (vec!["reviewer".into()], "reviewer".into())
    );
}

#[test]
fn m1_silently_dropped_channel_falls_back_to_next_route() {
    let world = installed_to(&[Client::Claude]);
    let servers = world.home().join(".claude/skills/crewline/.mcp.json");
    let with_channel =
        fs::read_to_string(&servers).unwrap().replace(r#""mcp""#, r#""mcp", "--channel""#);
    fs::write(&servers, with_channel).unwrap();
    world.json(["config", "set", "routes", "claude-channel, claude-inbox"]);
    let model = world.claude_model();
    answer_notices(&model, "Yes.");
    let _window =
        world.claude().args(["--dangerously-load-development-channels", "server:crewline"]).open();
    world.wait_for_state("claude", "idle");

    let id = world.send("claude", "news for you");
    assert_eq!(
        (&world.wait_for_receipt(&id, "woken")["transport_used"], model.count()),
        (&json!("claude-channel"), 0)
    );
    assert_eq!(world.wait_for_receipt(&id, "done")["transport_used"], "claude-inbox");
    // The failed channel is not tried first for the next message.
    let next = world.send("claude", "more news");
    assert!(!model.wait_for("more news").fresh.contains("unread message"));
    assert_eq!(world.wait_for_receipt(&next, "done")["transport_used"], "claude-inbox");
}
