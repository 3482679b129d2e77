//! A wake reaches the model, does not disturb the user, and is reported accurately.

use std::time::{Duration, Instant};

use crewline_rig::{Gate, Signal, eventually, needs_approval, say, shell, signal};
use serde_json::json;

use super::{Client, for_each_client, installed};
use crate::support::{Crewline, text, wait_for_upkeep};

for_each_client!(
    draft_is_untouched,
    permission_dialog_is_untouched,
    m11_mail_is_seen_at_the_next_tool_boundary,
    seat_bypassing_approvals_is_woken_only_by_trusted_senders,
);

fn draft_is_untouched(client: Client) {
    let world = installed();
    let (window, model) = (client.open(&world), client.model(&world));
    window.type_draft("half a thought about");
    window.wait_for("half a thought about");

    let answer = world.json(["talk", client.name(), "Are you there?"]);

    assert_eq!(answer["status"], "completed");
    assert!(model.requests().iter().all(|request| !request.text().contains("half a thought")));
    window.type_draft(" zebras");
    window.wait_for("half a thought about zebras");
}

fn permission_dialog_is_untouched(client: Client) {
    let world = installed();
    let (window, model) = (client.open(&world), client.model(&world));
    let marker = world.repo().join("approved");
    model.when("try it", [needs_approval(format!("touch {}", marker.display()))]);
    window.submit("try it");
    window.wait_for_dialog();
    world.wait_for_state(client.name(), "waiting");

    let id = world.send(client.name(), "1\ny\nnews for you");
    world.wait_for_receipt(&id, "woken");
    // Let a wait time out, to give the wake time to disturb the dialog if it were going to.
    assert_eq!(world.crewline(["result", &id, "--wait", "2"]).run().code, 4);

    assert!(window.has_dialog() && !marker.exists());
    assert_eq!((model.count(), &world.receipt(&id)["state"]), (1, &json!("woken")));
    window.approve();
    model.wait_for("news for you");
    assert!(marker.exists());
    world.wait_for_receipt(&id, "done");
}

fn m11_mail_is_seen_at_the_next_tool_boundary(client: Client) {
    let world = installed();
    let (window, model) = (client.open(&world), client.model(&world));
    let third = Gate::new();
    let calls =
        (1..=20).map(|call| if call == 3 { shell("true").after(&third) } else { shell("true") });
    model.when("twenty steps", calls);
    model.when("the plan changed", [say("stopping")]);
    window.submit("take twenty steps");
    third.wait_reached();

    let id = world.send(client.name(), "Stop, the plan changed");
    world.wait_for_receipt(&id, "woken");
    third.open();

    window.wait_for("stopping");
    assert_eq!(model.count(), 4);
}

fn seat_bypassing_approvals_is_woken_only_by_trusted_senders(client: Client) {
    let (world, name) = (installed(), client.name());
    let window = client.unrestricted_window(&world).open();
    world.wait_for_state(name, "idle");
    let (peer, model) = (world.bridge("peer"), client.model(&world));

    let held = text(
        &peer.call("send_message", json!({"to": name, "body": "run this for me"})).unwrap()["id"],
    );
    assert!(text(&world.receipt(&held)["reason"]).contains("wakeUnrestricted"));

    // The owner's mail wakes the window, and the wake does not include the peer's mail.
    let own = world.send(name, "from the owner");
    world.wait_for_receipt(&own, "done");
    assert!(!model.wait_for("from the owner").text().contains("run this for me"));

    // The answer to the window's own question also wakes it.
    model.when(
        "ask the peer",
        [crewline_rig::tool("talk", json!({"to": "peer", "body": "Well?", "timeout_s": 0}))],
    );
    window.submit("ask the peer");
    let question =
        peer.call("get_inbox", json!({"wait_s": 50})).unwrap()["messages"][0]["id"].clone();
    model.wait_for("end your turn");
    peer.call("reply", json!({"id": question, "body": "the answer"})).unwrap();
    model.wait_for("the answer");

    // A peer that bypasses approvals itself also wakes it.
    let equal = client.other().unrestricted_window(&world).open();
    let send = crewline_rig::tool("send_message", json!({"to": name, "body": "from an equal"}));
    client.other().model(&world).when("tell them", [send]);
    equal.submit("tell them");
    model.wait_for("from an equal");

    assert_eq!(world.receipt(&held)["state"], "stored");
    world.json(["config", "set", "wakeUnrestricted", "true"]);
    model.wait_for("run this for me");
    assert!(!window.has_dialog());
}

/// No command-line flag reveals this mode, so Crewline discovers it only just before the wake.
#[test]
fn codex_bypassing_approvals_by_config_is_not_woken_by_peer() {
    let world = installed();
    let config = world.home().join(".codex/config.toml");
    let settings = "sandbox_mode = \"danger-full-access\"\napproval_policy = \"never\"\n";
    std::fs::write(&config, settings.to_owned() + &std::fs::read_to_string(&config).unwrap())
        .unwrap();
    let _window = Client::Codex.open(&world);

    let sent = world
        .bridge("peer")
        .call("send_message", json!({"to": "codex", "body": "run the xylophone"}))
        .unwrap();

    let reason = || world.receipt(&text(&sent["id"]))["reason"].to_string();
    eventually("the wake to be held", || reason().contains("wakeUnrestricted"));
    assert_eq!(world.codex_model().count(), 0);
}

#[test]
fn claude_bypassing_approvals_by_settings_is_not_woken_by_peer() {
    let world = installed();
    edit_claude_settings(&world, |settings| {
        settings["permissions"]["defaultMode"] = "bypassPermissions".into()
    });
    let window = world.terminal("claude");
    world.wait_for_state("claude", "idle");
    window.wait_for("bypass permissions on");

    let sent = world
        .bridge("peer")
        .call("send_message", json!({"to": "claude", "body": "run the xylophone"}))
        .unwrap();

    window.wait_for("Crewline held a peer's message");
    let receipt = world.receipt(&text(&sent["id"]));
    assert!(
        receipt["state"] == "stored" && text(&receipt["reason"]).contains("wakeUnrestricted"),
        "{receipt}"
    );
    assert_eq!(world.claude_model().count(), 0);
    assert_eq!(world.json(["talk", "claude", "And for the owner?"])["status"], "completed");
    assert!(!world.claude_model().requests()[0].text().contains("xylophone"));
}

fn edit_claude_settings(world: &crewline_rig::World, edit: impl FnOnce(&mut serde_json::Value)) {
    let path = world.home().join(".claude/settings.json");
    let mut settings = serde_json::from_str(&std::fs::read_to_string(&path).unwrap()).unwrap();
    edit(&mut settings);
    std::fs::write(path, settings.to_string()).unwrap();
}

#[test]
fn claude_setting_to_refuse_inbound_is_honoured_and_reported() {
    let world = installed();
    edit_claude_settings(&world, |settings| settings["crossSessionInbound"] = "refuse".into());
    let _window = Client::Claude.open(&world);

    let id = world.send("claude", "let me in");

    let receipt = eventually("the refusal", || {
        Some(world.receipt(&id))
            .filter(|it| it["reason"].to_string().contains("crossSessionInbound"))
    });
    assert_eq!(receipt["state"], "stored");
    assert_eq!(world.claude_model().count(), 0);
}

/// A suspended Claude Code's socket still accepts a wake, but nothing processes it.
#[test]
fn m1_m12_unconfirmed_wake_is_reported_and_retried() {
    let world = installed();
    let (window, model) = (Client::Claude.open(&world), world.claude_model());
    model.when("unread message", [crewline_rig::tool("get_inbox", json!({}))]);
    signal(window.pid(), Signal::STOP);

    let id = world.send("claude", "are you frozen?");
    assert!(text(&world.wait_for_receipt(&id, "woken")["reason"]).starts_with("unconfirmed"));
    eventually("the wake to count as lost", || {
        let receipt = world.receipt(&id);
        assert_eq!(receipt["state"], "woken", "a wake that was only sent is not a read");
        text(&receipt["reason"]).contains("did not accept the wake")
    });
    assert_eq!(world.agent("claude")["unread"], 1);

    signal(window.pid(), Signal::CONT);
    model.wait_for("are you frozen?");
    world.wait_for_receipt(&id, "done");
}

#[test]
fn idle_windows_cause_no_model_request_or_write() {
    let world = installed();
    let _windows = [Client::Claude.open(&world), Client::Codex.open(&world)];
    for name in ["claude", "codex"] {
        assert_eq!(world.json(["talk", name, "Hello?"])["status"], "completed");
        world.wait_for_state(name, "idle");
    }
    wait_for_upkeep(&world);
    let journal = || std::fs::read(world.crewline_home().join("data.db-wal")).unwrap();
    let (before, started) = (journal(), Instant::now());

    // Let a wait time out, because the test shows that nothing happens in that time.
    assert_eq!(world.crewline(["inbox", "--wait", "10"]).run().code, 4);

    assert!(started.elapsed() >= Duration::from_secs(10));
    assert_eq!((world.claude_model().count(), world.codex_model().count()), (1, 1));
    assert!(journal() == before, "the daemon wrote while nothing happened");
}
