//! `tmux-poke` against each real interface.

use std::fs;

use crewline_rig::{Window, World, computed, needs_approval, say, shell};
use serde_json::json;

use super::{Client, answer_notices, for_each_client, installed_to};
use crate::panes::{assert_stays_stored, option, wait_for_hold};
use crate::support::*;

for_each_client!(
    [claude: Claude, codex: Codex, gemini: Gemini, opencode: Opencode]:
    t1_t2_with_its_own_route_off_a_draft_and_a_dialog_hold_the_wake,
    without_crewline_it_is_typed_the_message_and_answers_on_its_screen,
);

fn open_typed_at(client: Client, world: &World) -> Window {
    world.json(["config", "set", "routes", "tmux-poke"]);
    answer_notices(&client.model(world), "Yes.");
    client.open(world)
}

fn t1_t2_with_its_own_route_off_a_draft_and_a_dialog_hold_the_wake(client: Client) {
    let world = installed_to(&[client]);
    let (window, model, name) =
        (open_typed_at(client, &world), client.model(&world), client.name());
    if client == Client::Codex {
        // Its pane is only inferred, until someone says that it is its.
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

    // The turn that the draft starts opens a dialog. Until then nothing may be typed either.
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

fn without_crewline_it_is_typed_the_message_and_answers_on_its_screen(client: Client) {
    assert_answers_on_its_screen(client, "110");
}

#[test]
fn opencodes_side_bar_is_no_part_of_an_answer_on_its_screen() {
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

    for question in [
        "!touch harmed @secret.txt \\".to_owned(),
        "/clear\n".to_owned() + &"你好 `x` $HOME\n".repeat(1200),
    ] {
        assert_eq!(
            world.json(["talk", "ann", &question, "--timeout", "40"])["response"],
            [ANSWER; 3].join(" ")
        );
    }
    assert_eq!(model.wait_for("/clear").fresh.matches("你好 `x` $HOME").count(), 1200);
    assert!(!model.wait_for("touch harmed").text().contains("the secret itself"));
    assert!(!world.repo().join("harmed").exists());
    assert_eq!(model.count(), 2);
}

#[test]
fn a_client_that_is_started_in_a_registered_pane_is_that_agent() {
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
fn m1_a_channel_that_claude_code_drops_in_silence_gives_way_to_the_next_route() {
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
    // The channel is not tried first again.
    let next = world.send("claude", "more news");
    assert!(!model.wait_for("more news").fresh.contains("unread message"));
    assert_eq!(world.wait_for_receipt(&next, "done")["transport_used"], "claude-inbox");
}
