//! Side chats, which share a window with its main conversation.

use crewline_rig::{Window, World, say, tool};
use serde_json::json;

use super::{assert_answers, resize, world_for};
use crate::panes::wait_for_hold;
use crate::real::Client;
use crate::support::*;

/// Runs a turn in a Codex window and then opens a side chat. Returns the main thread's id.
fn open_side_chat(world: &World, window: &Window) -> String {
    world.wait_for_state("codex", "idle");
    window.submit("the main task");
    window.wait_idle();
    // In a pane this narrow the side chat covers the main thread.
    resize(world, window, 70, 40);
    window.submit("/side");
    window.wait_for("Side from main thread");
    world.codex_model().wait_for("the main task").conversation
}

fn assert_woken_in(world: &World, thread: &str, route: &str) {
    assert_answers(world, Client::Codex, route);
    assert_eq!(world.codex_model().requests().pop().unwrap().conversation, thread);
    assert_eq!(world.names(), ["codex"]);
}

#[test]
fn codex_is_woken_in_main_thread_during_and_after_side_chat() {
    let world = world_for(Client::Codex);
    let (window, model) = (world.codex().open(), world.codex_model());
    let main = open_side_chat(&world, &window);

    let note = tool("send_message", json!({ "to": "human", "body": "from the side" }));
    model.when("an aside", [note, say("noted")]);
    window.submit("an aside");
    window.wait_for("noted");
    assert_ne!(model.wait_for("an aside").conversation, main);
    assert_eq!(world.log()[0]["from"], "codex");
    assert_woken_in(&world, &main, "codex-appserver");

    // A typed wake must be held, because the text would go into the side chat.
    world.json(["add", "codex", &window.pane()]);
    world.json(["config", "set", "routes", "tmux-poke"]);
    let id = world.send("codex", "news for you");
    wait_for_hold(&world, &id, "no prompt");
    window.press("C-c");
    window.wait_for("Archive");
    window.press("Right");
    window.press("Enter");
    world.wait_for_receipt(&id, "done");
    assert_eq!(model.wait_for("news for you").conversation, main);

    world.json(["config", "set", "routes", "codex-appserver"]);
    assert_woken_in(&world, &main, "codex-appserver");
}

#[test]
fn codex_without_daemon_is_woken_in_main_thread() {
    let world = world_for(Client::Codex);
    let window = world.codex().arg("--no-daemon").open();
    let main = open_side_chat(&world, &window);
    window.submit("an aside");
    assert_ne!(world.codex_model().wait_for("an aside").conversation, main);

    assert_woken_in(&world, &main, "codex-queue");
}

#[test]
fn claude_gets_mail_after_side_question_closes() {
    let world = world_for(Client::Claude);
    let (window, model) = (Client::Claude.open(&world), world.claude_model());
    window.submit("the main task");
    window.wait_idle();
    window.submit("/btw an aside");
    window.wait_for("to close");
    world.wait_for_state("claude", "waiting");

    let id = world.send("claude", "news for you");
    world.wait_for_receipt(&id, "woken");
    window.press("Escape");
    world.wait_for_receipt(&id, "done");
    let conversation = model.wait_for("news for you").text();
    assert!(conversation.contains("the main task") && !conversation.contains("an aside"));
}
