//! Gemini CLI and opencode, alone and together with Claude Code and Codex.

use std::fs;

use crewline_rig::{Gate, fail, needs_approval, say, shell};
use serde_json::{Value, json};

use super::Client::{self, Claude, Codex, Gemini, Opencode};
use super::{answer_notices, for_each_client, installed_to, padded_prompt, reply, talk};
use crate::support::*;

for_each_client!(
    [gemini: Gemini, opencode: Opencode]:
    asks_and_answers_when_idle_or_busy,
    m13_interrupted_or_failed_turn_gives_no_answer,
    i2_name_survives_new_conversation_and_daemon_restart,
    s1_uninstall_restores_config_files,
);

#[test]
fn all_four_clients_answer_in_one_team() {
    let clients = [Claude, Codex, Gemini, Opencode];
    let world = installed_to(&clients);
    let _windows = clients.map(|client| {
        client.model(&world).when("Who is there", [say(client.name())]);
        client.open(&world)
    });
    let roster = world.json(["list"]);
    assert_eq!(each(&roster["agents"], "client"), ["claude-code", "codex", "gemini", "opencode"]);
    answer_notices(&world.gemini_model(), "gemini");
    answer_notices(&world.opencode_model(), "opencode");
    for client in clients {
        world.json(["preamble", "set", client.name(), "Be brief."]);
    }

    let talked = world.json(["talk", "all", "Who is there?"]);

    assert_eq!(each(&talked["results"], "response"), clients.map(Client::name));
    let routes = each(&world.log()[0]["deliveries"], "transport_used");
    assert_eq!(routes, ["claude-inbox", "codex-appserver", "tmux-poke", "opencode-plugin"]);
    for client in clients {
        assert_has(client.model(&world).wait_for("Who is there").fresh, "[SYSTEM: Be brief.]");
    }
    for client in ["gemini", "opencode"] {
        let checks =
            ["joining", "tools", "wakes", if client == "gemini" { "hooks" } else { "plugin" }];
        let report = world.json(["doctor", "--client", client]);
        let working = items(&report["checks"]).iter().filter(|it| it["status"] == "working");
        assert_eq!(each(&Value::from_iter(working.cloned()), "name"), checks);
    }
}

fn asks_and_answers_when_idle_or_busy(client: Client) {
    let world = installed_to(&[client]);
    let (window, model, name) = (client.open(&world), client.model(&world), client.name());
    let bob = world.bridge("bob");
    answer_notices(&model, "Idle answer");

    // The client asks without a permission dialog, and gets the answer as its tool result.
    model.when("ask bob", [talk("bob", "Is it safe?")]);
    window.submit(&padded_prompt("ask bob"));
    let question = &bob.call("get_inbox", json!({ "wait_s": 50 })).unwrap()["messages"][0];
    assert_eq!(question["from"], name);
    bob.call("reply", json!({ "id": question["id"], "body": "Quite safe." })).unwrap();
    assert_eq!(model.wait_for("Quite safe.").last_tool_json()["response"], "Quite safe.");
    world.wait_for_state(name, "idle");

    model.when("While idle?\n</crewline-message>", [say("Idle answer")]);
    let talked = bob.call("talk", json!({ "to": name, "body": "While idle?" })).unwrap();
    assert_eq!(talked["response"], "Idle answer");
    world.wait_for_state(name, "idle");

    // Mail reaches the busy client at the next tool boundary, and it asks back within that turn.
    let gate = Gate::new();
    model.when("work on", [shell("true").after(&gate), shell("touch too-late")]);
    model.when("While busy?", [reply("Busy answer"), talk("bob", "And you?"), say("Done.")]);
    window.submit(&padded_prompt("work on"));
    gate.wait_reached();
    world.wait_for_state(name, "busy");
    let asked =
        bob.call("talk", json!({ "to": name, "body": "While busy?", "timeout_s": 1 })).unwrap();
    assert_ne!(asked["state"], "read");
    gate.open();
    assert_eq!(bob.call("talk", json!({ "id": asked["id"] })).unwrap()["response"], "Busy answer");
    let route = world.receipt(&text(&asked["id"]))["transport_used"].take();
    assert_eq!(route, if client == Gemini { "gemini-hook" } else { "opencode-plugin" });
    assert_eq!(
        bob.call("get_inbox", json!({ "wait_s": 50 })).unwrap()["messages"][0]["body"],
        "And you?"
    );
    assert!(!world.repo().join("too-late").exists());

    window.kill();
    world.wait_for_state(name, "gone");
}

fn m13_interrupted_or_failed_turn_gives_no_answer(client: Client) {
    let world = installed_to(&[client]);
    let (window, model, name) = (client.open(&world), client.model(&world), client.name());
    model.when(
        "Read it with Crewline's get_inbox tool",
        [crewline_rig::tool("get_inbox", json!({}))],
    );
    model.when("First?", [say("Last words")]);
    let talked = world.json(["talk", name, "First?"]);
    assert_eq!((&talked["response"], &talked["implicit"]), (&json!("Last words"), &json!(true)));

    let gate = Gate::new();
    model.when("Second?", [say("Never said").after(&gate)]);
    let asking = world.crewline(["talk", name, "Second?", "--json"]).spawn();
    gate.wait_reached();
    window.press("Escape");
    if client == Opencode {
        // opencode needs a second Esc to interrupt. In Gemini CLI, that would open the rewind menu.
        window.wait_for("esc again");
        window.press("Escape");
    }
    assert_has(asking.wait().stdout, r#""status":"unanswered""#);

    model.when("Third", [fail(400)]);
    let id = world.send(name, "Third");
    model.wait_for("redelivered");
    assert_ne!(world.receipt(&id)["state"], "done");
}

fn i2_name_survives_new_conversation_and_daemon_restart(client: Client) {
    let world = installed_to(&[client]);
    let (window, model) = (client.open(&world), client.model(&world));
    answer_notices(&model, "Here.");
    model.when(
        "name yourself",
        [shell("crewline this ann"), shell("crewline token x 2> ../refusal")],
    );
    window.submit("name yourself in the old conversation");
    window.wait_idle();
    assert_has(fs::read_to_string(world.root().join("refusal")).unwrap(), "[forbidden]");

    window.submit(if client == Gemini { "/clear" } else { "/new" });
    world.json(["daemon", "stop"]);
    assert_eq!(world.json(["talk", "ann", "Where are you?"])["response"], "Here.");
    assert!(!model.wait_for("Where are you?").text().contains("old conversation"));
    assert_eq!(world.names(), ["ann"]);
}

fn s1_uninstall_restores_config_files(client: Client) {
    let world = world();
    let (own, foreign) = match client {
        Gemini => (".gemini/settings.json", ".gemini/policies/crewline.toml"),
        _ => (".config/opencode/tui.jsonc", ".config/opencode/plugins/crewline.js"),
    };
    let (own, foreign) = (world.home().join(own), world.home().join(foreign));
    fs::create_dir_all(own.parent().unwrap()).unwrap();
    fs::write(&own, "{\r\n  // Mine\r\n  \"plugin\": [\"mine\"]\r\n}").unwrap();
    let files = || sh(&world, own.parent().unwrap(), "find . -print -type f -exec cat {} \\;");
    let before = files();

    assert!(each(&world.json(["install"])["clients"], "client").contains(&client.name().into()));
    assert_eq!(world.json(["install", client.name()])["clients"][0]["changes"], json!([]));
    assert_eq!(world.check(client.name(), "wakes")["status"], "installed");
    world.json(["uninstall", "--keep-config"]);
    assert_eq!(files(), before);

    fs::create_dir_all(foreign.parent().unwrap()).unwrap();
    fs::write(&foreign, "# Somebody else's").unwrap();
    assert_error(
        &world.crewline(["install", client.name(), "--json"]).run().error(),
        "foreign_entry",
    );
    world.json(["uninstall", "--keep-config"]);
    assert!(foreign.exists());
}

#[test]
fn opencode_keeps_plan_mode_draft_and_dialog() {
    let world = installed_to(&[Opencode]);
    let (window, model) = (Opencode.open(&world), world.opencode_model());
    answer_notices(&model, "From the home screen");
    window.press("Tab");
    window.wait_for("Plan ·");
    let in_plan_mode = |needle| model.wait_for(needle).text().contains("Plan mode");

    window.type_draft("half a thought");
    let id = world.send("opencode", "First");
    crate::panes::wait_for_hold(&world, &id, "held");
    window.press("C-u");
    world.wait_for_receipt(&id, "done");
    assert!(in_plan_mode("First"));

    window.type_draft("half a thought");
    assert_eq!(world.json(["talk", "opencode", "Second?"])["status"], "completed");
    assert!(
        in_plan_mode("Second?") && !model.wait_for("Second?").text().contains("half a thought")
    );
    assert_has(window.screen(), "┃  Plan ·");

    model.when("half a thought", [needs_approval("touch ../approved")]);
    window.submit(" to try");
    world.wait_for_state("opencode", "waiting");
    let id = world.send("opencode", "Third");
    world.wait_for_receipt(&id, "woken");
    assert_eq!(world.crewline(["result", &id, "--wait", "1"]).run().code, 4);
    assert!(window.has_dialog() && !world.root().join("approved").exists());
    window.approve();
    world.wait_for_receipt(&id, "done");
}

#[test]
fn gemini_bypassing_approvals_is_not_woken_by_peer() {
    let world = installed_to(&[Gemini]);
    let (window, bob) = (Gemini.open(&world), world.bridge("bob"));
    window.press("C-y");
    window.wait_for("\n * ");
    let id =
        text(&bob.call("send_message", json!({ "to": "gemini", "body": "Hello" })).unwrap()["id"]);
    crate::panes::wait_for_hold(&world, &id, "wakeUnrestricted");
    assert_eq!(world.gemini_model().count(), 0);
}
