//! The windows of the six clients besides Claude Code and Codex, alone and all together.

use std::fs;

use crewline_rig::{
    Gate, Outage, World, eventually, fail, native, needs_approval, say, shell, tool,
};
use serde_json::{Value, json};

use super::Client::{self, Claude, Codex, Copilot, Gemini, Kilo, Opencode, Pi, Qwen};
use super::{answer_notices, for_each_client, installed_to, padded_prompt, reply, talk};
use crate::support::*;

for_each_client!(
    [gemini: Gemini, opencode: Opencode; pi: Pi, qwen: Qwen, kilo: Kilo, copilot: Copilot]:
    asks_and_answers_when_idle_or_busy,
    m13_interrupted_or_failed_turn_gives_no_answer,
    i2_name_survives_new_conversation_and_daemon_restart,
);
for_each_client!(
    [gemini: Gemini, opencode: Opencode, pi: Pi, qwen: Qwen, kilo: Kilo, copilot: Copilot]:
    s1_uninstall_restores_config_files,
);
for_each_client!([pi: Pi; qwen: Qwen, kilo: Kilo, copilot: Copilot]: window_that_never_asks_is_not_woken_by_peer);

for_each_client!([; qwen: Qwen, copilot: Copilot]: turn_that_ends_while_the_daemon_is_down_holds_no_mail);

/// Turns on the routes that wake an idle Copilot CLI or Qwen Code without typing.
fn opt_in_to_direct_wakes(world: &World) {
    world.json(["config", "set", "extraRoutes", "qwen-inbox", "--global"]);
    fs::write(world.home().join(".copilot/settings.json"), r#"{"experimental": true}"#).unwrap();
}

#[test]
fn all_eight_clients_answer_in_one_team_and_keep_their_drafts() {
    let clients = [Claude, Codex, Gemini, Opencode, Pi, Qwen, Kilo, Copilot];
    let world = installed_to(&clients);
    opt_in_to_direct_wakes(&world);
    let gate = Gate::new();
    let windows = clients.map(|client| {
        let (model, window) = (client.model(&world), client.open(&world));
        model.when("Who is there", [say(client.name())]);
        answer_notices(&model, client.name());
        // On their home screen, these two can be woken only through an empty input box.
        if matches!(client, Opencode | Kilo) {
            window.submit("Start a session");
            window.wait_idle();
        }
        // Only typing wakes an idle Gemini CLI, and a draft holds that back. In a turn, a hook hands over mail.
        if client == Gemini {
            model.when("long-job", [shell("true").after(&gate)]);
            model.when("Who is there", [reply("gemini")]);
            window.submit("long-job");
            gate.wait_reached();
        }
        window.type_draft("half a thought");
        world.json(["preamble", "set", client.name(), "Be brief."]);
        window
    });
    let ids = ["claude-code", "codex", "copilot", "gemini", "kilo", "opencode", "pi", "qwen"];
    assert_eq!(each(&world.json(["list"])["agents"], "client"), ids);

    let talking = world.crewline(["talk", "all", "Who is there?", "--json"]).spawn();
    eventually("seven answers", || {
        world.log().iter().filter(|it| it["reply_to"].is_string()).count() == 7
    });
    gate.open();
    let talked = talking.wait().json();

    let mut names = clients.map(Client::name);
    names.sort_unstable();
    assert_eq!(each(&talked["results"], "response"), names);
    let routes = each(&world.log()[0]["deliveries"], "transport_used");
    assert_eq!(
        routes,
        [
            "claude-inbox",
            "codex-appserver",
            "copilot-extension",
            "gemini-hook",
            "kilo-plugin",
            "opencode-plugin",
            "pi-extension",
            "qwen-inbox"
        ]
    );
    for (client, window) in clients.iter().zip(&windows) {
        let request = client.model(&world).wait_for("Who is there");
        assert_has(&request.fresh, "[SYSTEM: Be brief.]");
        assert!(!request.text().contains("half a thought"), "{client:?}");
        window.wait_for("half a thought");
    }
}

fn turn_that_ends_while_the_daemon_is_down_holds_no_mail(client: Client) {
    let (world, gate) = (installed_to(&[client]), Gate::new());
    fs::create_dir_all(world.home().join(".copilot")).unwrap();
    opt_in_to_direct_wakes(&world);
    // With no screen to read, only the transcript can show that the turn has ended.
    let (window, model) = (client.window(&world).outside_tmux().open(), client.model(&world));
    world.wait_for_state(client.name(), "idle");
    model.when("slow-job", [say("slow-done").after(&gate)]);
    window.submit("slow-job");
    world.wait_for_state(client.name(), "busy");
    gate.wait_reached();
    world.json(["daemon", "stop"]);
    gate.open();
    window.wait_for("slow-done");
    window.wait_idle();
    model.when("Still there?", [say("Here.")]);
    assert_eq!(world.json(["talk", client.name(), "Still there?"])["response"], "Here.");
}

fn window_that_never_asks_is_not_woken_by_peer(client: Client) {
    let world = installed_to(&[client]);
    let (_window, bob) = (client.unrestricted_window(&world).open(), world.bridge("bob"));
    world.wait_for_state(client.name(), "idle");
    let sent = bob.call("send_message", json!({ "to": client.name(), "body": "Hello" })).unwrap();
    crate::panes::wait_for_hold(&world, &text(&sent["id"]), "wakeUnrestricted");
    assert_eq!(client.model(&world).count(), 0);
}

#[test]
#[ignore = "run by scripts/test --all-clients"]
fn copilot_is_typed_to_and_its_settings_are_left_alone() {
    let world = installed_to(&[Copilot]);
    let (window, model) = (Copilot.open(&world), Copilot.model(&world));
    answer_notices(&model, "Typed");
    window.type_draft("half a thought");
    let id = world.send("copilot", "First");
    crate::panes::wait_for_hold(&world, &id, "held");
    window.press("C-u");
    world.wait_for_receipt(&id, "done");
    assert_eq!(world.receipt(&id)["transport_used"], "tmux-poke");

    model.when("ask first", [needs_approval("touch approved")]);
    window.submit("ask first");
    world.wait_for_state("copilot", "waiting");
    let id = world.send("copilot", "Second");
    crate::panes::wait_for_hold(&world, &id, "held");
    window.wait_for_dialog();
    assert!(!world.repo().join("approved").exists());
    window.approve();
    world.wait_for_receipt(&id, "done");
    assert!(!world.home().join(".copilot/settings.json").exists());
}

#[test]
#[ignore = "run by scripts/test --all-clients"]
fn copilots_subagent_neither_takes_mail_nor_ends_the_turn() {
    let (world, gate) = (installed_to(&[Copilot]), Gate::new());
    let (_window, model) = (Copilot.open(&world), Copilot.model(&world));
    let task = json!({ "name": "n", "description": "d", "agent_type": "explore", "mode": "sync", "prompt": "sub-job" });
    model.when("Read it with Crewline's get_inbox tool", [tool("get_inbox", json!({}))]);
    model.when("main-job", [native("task", task)]);
    model
        .when("sub-job", [native("glob", json!({ "pattern": "*" })).after(&gate), say("sub-done")]);
    model.when("sub-done", [say("main-done")]);
    let question = crate::headless::post_question(&world, "copilot", "main-job");
    gate.wait_reached();
    let id = world.send("copilot", "the-news");
    crate::panes::wait_for_hold(&world, &id, "held");
    gate.open();
    assert_eq!(model.wait_for("the-news").conversation, model.wait_for("main-job").conversation);
    assert_eq!(crate::headless::later_answer(&world, &question), "main-done");
}

#[test]
#[ignore = "run by scripts/test --all-clients"]
fn qwen_setting_to_refuse_inbound_is_honoured_and_reported() {
    let world = installed_to(&[Qwen]);
    let path = world.home().join(".qwen/settings.json");
    let mut settings: Value = fs::read_to_string(&path).unwrap().parse().unwrap();
    settings["agents"] = json!({ "crossSessionInbound": "refuse" });
    fs::write(path, settings.to_string()).unwrap();
    let _window = Qwen.open(&world);
    let id = world.send("qwen", "Hello");
    crate::panes::wait_for_hold(&world, &id, "crossSessionInbound keeps messages out");
    world.json(["config", "set", "extraRoutes", "qwen-inbox"]);
    eventually("Qwen Code's own refusal", || {
        world.receipt(&id).to_string().contains("setting asks")
    });
    assert_eq!(Qwen.model(&world).count(), 0);
    assert_eq!(world.check("qwen", "inbox")["status"], "warning");
}

/// Qwen Code repeats a failed message from its inbox without end, and is never idle again.
#[test]
fn qwen_comes_to_rest_after_a_wake_that_fails() {
    let world = installed_to(&[Qwen]);
    let (window, model) = (Qwen.open(&world), Qwen.model(&world));
    model.when("first-prompt", [say("first-answer")]);
    window.submit("first-prompt");
    window.wait_for("first-answer");
    model.set_outage(Some(Outage::FullContext));
    assert_eq!(crate::headless::ask(&world, "qwen", "Anyone?")["cause"], "context_full");
    window.wait_idle();
    model.set_outage(None);
    model.when("my-own-prompt", [say("my-own-answer")]);
    window.submit("my-own-prompt");
    window.wait_for("my-own-answer");
    assert_eq!(world.log()[0]["deliveries"][0]["transport_used"], "tmux-poke");
}

#[test]
#[ignore = "run by scripts/test --all-clients"]
fn qwen_outside_tmux_names_the_setting_that_wakes_it() {
    let world = installed_to(&[Qwen]);
    let _window = Qwen.window(&world).outside_tmux().open();
    world.wait_for_state("qwen", "idle");
    let id = world.send("qwen", "Hello");
    crate::panes::wait_for_hold(&world, &id, "config set extraRoutes qwen-inbox");
    assert_eq!(Qwen.model(&world).count(), 0);
    world.json(["config", "set", "extraRoutes", "qwen-inbox"]);
    world.wait_for_receipt(&id, "done");
    assert_eq!(world.receipt(&id)["transport_used"], "qwen-inbox");
}

fn asks_and_answers_when_idle_or_busy(client: Client) {
    let world = installed_to(&[client]);
    let (window, model, name) = (client.open(&world), client.model(&world), client.name());
    let bob = world.bridge("bob");
    answer_notices(&model, "Idle answer");
    if client == Pi {
        world.json(["config", "set", "wakeUnrestricted", "true"]);
    }

    // The client asks without a permission dialog, and gets the answer as its tool result.
    model.when("ask bob", [talk("bob", "Is it safe?")]);
    window.submit(&padded_prompt("ask bob"));
    let question = &bob.call("get_inbox", json!({ "wait_s": 50 })).unwrap()["messages"][0];
    assert_eq!(question["from"], name);
    bob.call("reply", json!({ "id": question["id"], "body": "Quite safe." })).unwrap();
    assert_eq!(model.wait_for("Quite safe.").last_tool_json()["response"], "Quite safe.");
    world.wait_for_state(name, "idle");

    model.when("While idle?\n", [say("Idle answer")]);
    let talked = bob.call("talk", json!({ "to": name, "body": "While idle?" })).unwrap();
    assert_eq!(talked["response"], "Idle answer", "{talked}");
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
    let kind = match client {
        Opencode | Kilo => "plugin",
        Pi => "extension",
        _ => "hook",
    };
    assert_eq!(route, format!("{name}-{kind}"));
    assert_eq!(
        bob.call("get_inbox", json!({ "wait_s": 50 })).unwrap()["messages"][0]["body"],
        "And you?"
    );
    assert!(!world.repo().join("too-late").exists());

    let report = world.json(["doctor", "--client", name]);
    let working = items(&report["checks"]).iter().filter(|it| it["status"] == "working");
    let own = if kind == "hook" { "hooks" } else { kind };
    assert_eq!(
        each(&Value::from_iter(working.cloned()), "name"),
        ["joining", "tools", "wakes", own]
    );

    window.kill();
    world.wait_for_state(name, "gone");
}

fn m13_interrupted_or_failed_turn_gives_no_answer(client: Client) {
    let world = installed_to(&[client]);
    let (window, model, name) = (client.open(&world), client.model(&world), client.name());
    model.when("Read it with Crewline's get_inbox tool", [tool("get_inbox", json!({}))]);
    model.when("First?", [say("Last words")]);
    let talked = world.json(["talk", name, "First?"]);
    assert_eq!((&talked["response"], &talked["implicit"]), (&json!("Last words"), &json!(true)));

    let gate = Gate::new();
    model.when("Second?", [say("Never said").after(&gate)]);
    let asking = world.crewline(["talk", name, "Second?", "--json"]).spawn();
    gate.wait_reached();
    window.press("Escape");
    if matches!(client, Opencode | Kilo | Copilot) {
        // These need a second Esc to interrupt. In Gemini CLI, that would open the rewind menu.
        window.wait_for("esc again");
        window.press("Escape");
    }
    assert_has(asking.wait().stdout, r#""status":"unanswered""#);

    // Copilot CLI keeps the last tool result of a turn that was cut short, which would match again.
    let fetch_on_notice =
        || model.when("Read it with Crewline's get_inbox tool", [tool("get_inbox", json!({}))]);
    fetch_on_notice();
    model.when("Third", [fail(400)]);
    let id = world.send(name, "Third");
    model.wait_for("Third");
    fetch_on_notice();
    model.wait_for("redelivered");
    assert_ne!(world.receipt(&id)["state"], "done");
}

fn i2_name_survives_new_conversation_and_daemon_restart(client: Client) {
    let world = installed_to(&[client]);
    let (window, model) = (client.open(&world), client.model(&world));
    answer_notices(&model, "Here.");
    model.when("Where are you?\n", [say("Here.")]);
    model.when(
        "name yourself",
        [shell("crewline this ann"), shell("crewline token x 2> ../refusal")],
    );
    window.submit("name yourself in the old conversation");
    window.wait_idle();
    assert_has(fs::read_to_string(world.root().join("refusal")).unwrap(), "[forbidden]");

    window.submit(if matches!(client, Gemini | Qwen | Copilot) { "/clear" } else { "/new" });
    world.json(["daemon", "stop"]);
    assert_eq!(world.json(["talk", "ann", "Where are you?"])["response"], "Here.");
    assert!(!model.wait_for("Where are you?").text().contains("old conversation"));
    assert_eq!(world.names(), ["ann"]);
}

fn s1_uninstall_restores_config_files(client: Client) {
    let world = world();
    let (own, foreign) = match client {
        Gemini => (".gemini/settings.json", ".gemini/policies/crewline.toml"),
        Pi => (".pi/agent/settings.json", ".pi/agent/extensions/crewline/index.js"),
        Qwen => (".qwen/settings.json", ".qwen/extensions/crewline/qwen-extension.json"),
        Kilo => (".config/kilo/tui.jsonc", ".config/kilo/plugins/crewline.js"),
        Copilot => (".copilot/mcp-config.json", ".copilot/hooks/crewline.json"),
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
