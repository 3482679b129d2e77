//! A window that its user has suspended with Ctrl-Z.

use serde_json::json;

use super::{start, world_for};
use crate::panes::{Agent, assert_stays_stored, wait_for_hold, world_without_paste_delay};
use crate::real::{Client, for_each_client};
use crate::support::*;

for_each_client!(
    [claude: Claude, codex: Codex; gemini: Gemini, opencode: Opencode]:
    mail_is_held_until_fg_and_arrives_once,
);

fn mail_is_held_until_fg_and_arrives_once(client: Client) {
    let (world, name) = (world_for(client), client.name());
    if client == Client::Gemini {
        // Unbind Ctrl-Z, which Gemini CLI's input box treats as undo.
        let unbound = json!([{ "command": "-edit.undo", "key": "ctrl+z" }]);
        edit_json(world.home().join(".gemini/keybindings.json"), |it| *it = unbound);
    }
    let (window, model) = (start(&world, client, name), client.model(&world));
    window.wait_for(match client {
        Client::Claude => "this window is claude",
        Client::Codex => "for shortcuts",
        Client::Gemini => "Type your message",
        _ => "Ask anything",
    });

    window.press("C-z");
    if client == Client::Gemini {
        window.wait_for("again to suspend");
        window.press("C-z");
    }
    window.wait_for("Stopped");
    assert_eq!(world.agent(name)["state"], "waiting");
    let id = world.send(name, "news for you");
    wait_for_hold(&world, &id, "suspended; run `fg`");
    world.json(["daemon", "stop"]);
    assert_stays_stored(&world, &id);
    assert_eq!((&world.agent(name)["state"], model.count()), (&"waiting".into(), 0));

    window.submit("fg");
    world.wait_for_receipt(&id, "done");
    world.wait_for_state(name, "idle");
    let conversation = model.requests().pop().unwrap().text();
    assert_eq!(conversation.matches("news for you").count(), 1);
}

#[test]
fn unknown_program_is_waiting_until_fg() {
    let world = world_without_paste_delay();
    let agent = Agent::around(world.shell(), &world, "ann");
    agent.window.submit(&Agent::command(&world, "ann", ""));
    agent.window.wait_for("\n>");
    world.json(["add", "ann", &agent.window.pane()]);
    world.wait_for_state("ann", "idle");

    // The program reads Ctrl-Z as a key, so its job is signalled from outside.
    let job = format!("$(cut -d ' ' -f 8 /proc/{}/stat)", agent.window.pid());
    world.command("bash").args(["-c", &format!("kill -TSTP -- -{job}")]).run().ok();
    world.wait_for_state("ann", "waiting");
    wait_for_hold(&world, &world.send("ann", "news for you"), "suspended");

    agent.window.submit("fg");
    world.wait_for_state("ann", "idle");
}
