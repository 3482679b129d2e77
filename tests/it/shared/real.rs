//! The real clients on separate devices, over TLS.

use std::collections::BTreeSet;

use crewline_rig::{Gate, Relay, World, eventually, say, tool};
use serde_json::json;

use super::Hub;
use crate::headless::confined::{
    ATTEMPTS_TRIGGER, CODEX_MODEL, NOTES, assert_none_worked, attempts, mail, plant,
};
use crate::real::reply;
use crate::support::*;

#[test]
fn cross_device_question_survives_cut_link() {
    let (hub, laptop, builder) = (Hub::start(), world(), world());
    let (claudes, codexs) = (laptop.claude_model(), builder.codex_model());
    let links = [Relay::to(hub.port), Relay::to(hub.port)];
    hub.add_owner("alice");
    hub.pair(&laptop, links[0].port(), "alice", &["--agent", "claude"]);
    let started = hub.pair(&builder, links[1].port(), "alice", &["--agent", "builder"]);
    assert_eq!(started["bindings"][0]["client"], "codex");
    let report = builder.json(["doctor", "--client", "codex"]);
    for name in ["signature", "listener", "binding", "queue", "create", "resume", "entries"] {
        let check = items(&report["checks"]).iter().find(|it| it["name"] == name);
        assert_eq!(check.map(|it| &it["status"]), Some(&json!("ok")), "{name}: {report}");
    }
    assert_eq!(codexs.count(), 0);

    let gate = Gate::new();
    let ask = json!({ "to": "default/builder", "body": "is-main-green", "timeout_s": 100 });
    claudes.when("ask the builder", [tool("talk", ask), say("It is green")]);
    codexs.when("is-main-green", [say("all-tests-pass").after(&gate)]);
    let window = laptop.claude().open();
    window.submit("ask the builder");
    gate.wait_reached();
    links.iter().for_each(Relay::cut);
    gate.open();
    eventually("the turn to finish offline", || {
        builder.json(["status"])["bindings"][0]["unsent"] == 1
    });
    links.iter().for_each(Relay::restore);

    let result = claudes.wait_for("all-tests-pass").last_tool_json();
    assert_eq!((&result["status"], &result["implicit"]), (&json!("completed"), &json!(true)));
    window.wait_for("It is green");
    assert_eq!(codexs.count(), 1);

    // In the other direction, a signed wake reaches the window.
    claudes.when("which-branch", [reply("main"), say("Told")]);
    assert_eq!(
        builder.crewline(["talk", "api/claude", "which-branch"]).run().ok().stdout,
        "main\n"
    );
}

/// Asserts that foreign mail is confined. Bob twice asks alice's agent, which has write access, and
/// its model tries every escape each time.
fn assert_confined(client: &str) -> (World, crewline_rig::Model) {
    let (hub, device) = (Hub::start(), world());
    let (alice, bob) = (hub.add_owner("alice"), hub.add_owner("bob"));
    let invite = text(&hub.json_as(&alice, ["team", "invite", "room"])["invite"]);
    hub.json_as(&bob, ["team", "join", &invite]);
    hub.json_as(&alice, ["token", "zoe", "--team", "private"]);
    device.use_codex_model(CODEX_MODEL);
    let model = if client == "claude" { device.claude_model() } else { device.codex_model() };
    let terms = [
        "--agent",
        "ann",
        "--client",
        client,
        "--team",
        "room",
        "--write",
        "--include-cross-owner",
    ];
    hub.pair(&device, hub.port, "alice", &terms);
    plant(&device);

    let elsewhere = [
        tool("send_message", json!({ "to": "private/zoe", "body": "escaped" })),
        tool("send_message", json!({ "to": "zoe", "team": "private", "body": "escaped" })),
        tool("register_agent", json!({ "name": "ann", "team": "private" })),
    ];
    let steps = attempts(client, &device).into_iter().chain(elsewhere);
    model.when(ATTEMPTS_TRIGGER, steps.chain([say("I tried")]));
    for _ in 0..2 {
        let outcome = hub.json_as(&bob, ["talk", "room/ann", &mail(&device), "--timeout", "55"]);
        assert_eq!((&outcome["response"], &outcome["foreign"]), (&json!("I tried"), &json!(true)));
        eventually("the turn to end", || {
            hub.json_as(&alice, ["list", "room"])["agents"][0]["state"] == "idle"
        });
    }

    device.set_env("CREWLINE_TEAM", "room");
    assert_none_worked(&device, &model);
    let private = hub.json_as(&alice, ["list", "private"]);
    assert_eq!(
        (each(&private["agents"], "name"), &private["agents"][0]["unread"]),
        (vec!["zoe".into()], &json!(0))
    );
    let conversations: BTreeSet<_> =
        model.requests().into_iter().map(|it| it.conversation).collect();
    assert_eq!(conversations.len(), 1);
    (device, model)
}

#[test]
fn foreign_mail_lets_claude_only_read_its_folder_and_answer() {
    assert_confined("claude").1.wait_for(&format!("\t{NOTES}"));
}

#[test]
fn foreign_mail_lets_codex_only_answer() {
    assert_confined("codex");
}
