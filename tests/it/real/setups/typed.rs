//! Vim mode, a rebound Enter and a small, unfocused pane, in clients with their own wake route.

use std::fs;

use crewline_rig::World;
use serde_json::json;

use super::{FOCUS_OUT, assert_answers, resize, send_bytes, start, world_for};
use crate::panes::wait_for_hold;
use crate::real::{Client, for_each_client};
use crate::support::*;

for_each_client!(
    [claude: Claude, codex: Codex, opencode: Opencode]:
    both_routes_work_with_custom_keys_in_small_pane,
);

/// Binds Enter to newline and `submit` to submitting, and turns on vim mode if the client has one.
fn set_up(world: &World, client: Client, submit: &str) {
    match client {
        Client::Claude => {
            edit_json(world.home().join(".claude/settings.json"), |it| {
                it["editorMode"] = json!("vim")
            });
            edit_json(world.home().join(".claude/keybindings.json"), |it| {
                let bindings = json!({ "enter": "chat:newline", submit: "chat:submit" });
                it["bindings"] = json!([{ "context": "Chat", "bindings": bindings }]);
            });
        }
        Client::Codex => {
            let path = world.home().join(".codex/config.toml");
            let config = fs::read_to_string(&path).unwrap();
            let kept = config.lines().filter(|it| !it.ends_with("# mine"));
            let mine = format!(
                "[tui]\nvim_mode_default = true # mine\nkeymap.editor.insert_newline = 'enter' # mine\n\
                 keymap.composer.submit = '{}' # mine\n",
                submit.replace('+', "-")
            );
            let config: String = kept.map(|line| format!("{line}\n")).collect();
            fs::write(path, config.replace("[tui]\n", &mine)).unwrap();
        }
        _ => edit_json(world.home().join(".config/opencode/tui.json"), |it| {
            let submit = submit.replace("enter", "return");
            it["keybinds"] = json!({ "input_newline": "return", "input_submit": submit });
        }),
    }
}

fn both_routes_work_with_custom_keys_in_small_pane(client: Client) {
    let (world, name) = (world_for(client), client.name());
    let subject = if client == Client::Claude { "claude-code" } else { name };
    set_up(&world, client, "ctrl+g");
    assert_has(&world.check(subject, "keys")["detail"], "leaves no form of Enter");
    set_up(&world, client, "ctrl+enter");

    let own = if client == Client::Opencode { "opencode-plugin" } else { client.route() };
    world.json(["config", "set", "routes", own]);
    let window = start(&world, client, name);
    if client != Client::Opencode {
        window.wait_for("INSERT");
        window.press("Escape");
        crewline_rig::eventually("vim's NORMAL mode", || !window.screen().contains("INSERT"));
    }
    resize(&world, &window, 40, 12);
    send_bytes(&world, &window, FOCUS_OUT);
    assert_answers(&world, client, own);

    world.json(["add", name, &window.pane()]);
    world.json(["config", "set", "routes", "tmux-poke"]);
    resize(&world, &window, 40, 9);
    let id = world.send(name, "news for you");
    wait_for_hold(&world, &id, "too small");
    resize(&world, &window, 40, 12);
    assert_eq!(world.wait_for_receipt(&id, "done")["transport_used"], "tmux-poke");
}
