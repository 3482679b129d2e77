//! The listener and its bindings, with a fake Codex.

use std::fs;
use std::path::PathBuf;

use crewline_rig::{McpClient, Relay, Signal, World, eventually};
use serde_json::{Value, json};

use super::{Hub, address, device_with_fake_codex, plain_hub, wait_for_answer};
use crate::headless::{
    Supervisor, answer, fake_codex, post_question, prompts, release, turn_processes,
    wait_until_held,
};
use crate::support::*;

const SAYS_ITS_MODE: &str =
    r#"begin; finish "$(grep -o '"extends":":[a-z-]*' ~/requests | tail -1 | cut -d: -f3)""#;

pub fn listen(device: &World, args: &[&str]) -> Supervisor {
    let listener = Supervisor(device.crewline(["listen", "--json"]).args(args).spawn());
    listener.until("listening");
    listener
}

pub fn binding(device: &World, name: &str) -> Value {
    let status = device.json(["status"]);
    status["bindings"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|it| it["name"] == name)
        .cloned()
        .unwrap_or_default()
}

pub fn binding_file(device: &World, name: &str) -> PathBuf {
    let id = text(&device.json(["status"])["device"]["id"]);
    device.crewline_home().join("bindings").join(id).join(name)
}

#[test]
fn listener_serves_all_bindings_and_reloads_changes() {
    let hub = world();
    hub.json(["list"]);
    let device = device_with_fake_codex(&hub, &hub.url(), SAYS_ITS_MODE);
    let listener = listen(&device, &[]);
    assert_error(&device.crewline(["listen", "--json"]).run().error(), "daemon_running");

    let workspace = device.new_repo("web");
    let init = ["init", "--agent", "bob", "--room", "web", "--host", "codex", "--workspace"];
    device.crewline(init).arg(&workspace).run().ok();
    assert_eq!(answer(&hub, "default/ann", "Mode?"), "read-only");
    assert_eq!(answer(&hub, "web/bob", "Mode?"), "read-only");
    device.crewline(init).arg(&workspace).arg("--write").run().ok();
    assert_eq!(answer(&hub, "web/bob", "Mode?"), "workspace");

    // Save with a BOM and CRLF, as a Windows editor would.
    let file = binding_file(&device, "web.bob.json");
    let edited = fs::read_to_string(&file).unwrap().replacen(r#""write""#, r#""read-only""#, 1);
    fs::write(&file, format!("\u{feff}{}\r\n", edited.trim())).unwrap();
    eventually("the edit", || {
        binding(&device, "bob")["mode"] == "read-only"
            && binding(&device, "bob")["is_served"] == true
    });
    assert_eq!(answer(&hub, "web/bob", "Mode?"), "read-only");

    fs::write(&file, "{").unwrap();
    eventually("bob to go", || hub.json(["list", "web"])["agents"][0]["state"] == "gone");
    assert_has(&device.json(["status"])["listener"]["problem"], "web.bob.json");
    assert_eq!(device.daemon_pid(), listener.0.pid());

    fs::remove_file(file).unwrap();
    listener.end();
    let status = device.json(["status"]);
    assert_eq!(
        (&status["listener"]["running"], each(&status["bindings"], "name")),
        (&json!(false), vec!["ann".into()])
    );
    assert_eq!(hub.json(["list", "default"])["agents"][0]["state"], "gone");
}

#[test]
fn local_binding_needs_no_pairing_and_stores_no_secret() {
    let world = world();
    fake_codex(&world, "begin; finish $OPENAI_API_KEY");
    let init = world.crewline(["init", "--agent", "ann", "--client", "codex"]);
    init.env("OPENAI_API_KEY", "sk-secret").run().ok();
    assert_eq!(answer(&world, "ann", "Key?"), "sk-secret");
    assert_eq!(sh(&world, world.crewline_home(), "grep -rl sk-secret bindings || true"), "");

    world.json(["stop", "ann"]);
    world.json(["daemon", "stop"]);
    world.json(["list"]);
    eventually("the binding", || binding(&world, "ann")["is_served"] == true);
    assert_has(&binding(&world, "ann")["problem"], "OPENAI_API_KEY");
    assert_has(&world.agent("ann")["problem"], "stopped");
    world.crewline(["resume", "ann"]).env("OPENAI_API_KEY", "sk-secret").run().ok();
    assert_eq!(answer(&world, "ann", "Key?"), "sk-secret");
}

#[test]
fn dry_run_verifies_wakes_and_leaves_mail_unread() {
    let hub = world();
    hub.json(["list"]);
    let device = device_with_fake_codex(&hub, &hub.url(), "begin; finish Real");
    let dry = listen(&device, &["--dry-run"]);
    dry.until("ready");
    let ids = ["One", "Two"].map(|body| post_question(&hub, "default/ann", body));
    for id in &ids {
        let event = dry.until("would_start");
        assert_eq!((&event["messages"], &event["access"]), (&json!([id]), &json!("read-only")));
    }
    assert_eq!(hub.json(["list", "default"])["agents"][0]["unread"], 2);
    dry.end();
    assert!(prompts(&device).is_empty());

    let _listener = listen(&device, &[]);
    eventually("the answer", || hub.crewline(["result", &ids[1]]).run().stdout == "Real\n");
}

#[test]
fn result_survives_outage_and_listener_kill() {
    let (hub, device) = (Hub::start(), world());
    let link = Relay::to(hub.port);
    fake_codex(&device, "begin; hold; finish Offline");
    hub.pair(&device, link.port(), "local", &["--agent", "ann", "--client", "codex"]);
    let listener = listen(&device, &[]);
    let id = post_question(&hub.world, "default/ann", "Slow");
    wait_until_held(&device);
    let credential: Value =
        fs::read_to_string(device.crewline_home().join("pairing.json")).unwrap().parse().unwrap();
    let processes = turn_processes(&device);
    assert!(
        !processes.is_empty()
            && processes.iter().all(|it| !it.1.contains(&text(&credential["credential"])))
    );

    link.cut();
    release(&device);
    eventually("the result to be kept", || binding(&device, "ann")["unsent"] == 1);
    assert_eq!(device.json(["status"])["listener"]["connected"], false);
    assert_eq!(device.check("crewline", "hub")["status"], "failed");
    listener.0.signal(Signal::KILL);
    listener.0.wait();
    // The listener starts even though its hub is unreachable.
    let _listener = listen(&device, &[]);
    assert_error(&device.crewline(["list", "--json"]).run().error(), "hub_unreachable");

    link.restore();
    eventually("the answer", || hub.world.crewline(["result", &id]).run().stdout == "Offline\n");
    eventually("nothing to be kept", || binding(&device, "ann")["unsent"] == 0);
    // Count only this question, because `doctor` also sends prompts when it checks the client's
    // commands.
    assert_eq!(prompts(&device).iter().filter(|it| it.contains("Slow")).count(), 1);
}

#[test]
fn turn_outlasting_its_run_continues_after_reconnect() {
    let (hub, device) = (Hub::start(), world());
    let link = Relay::to(hub.port);
    fake_codex(&device, "begin; hold; crewline send human 'By its token' >&2; finish Late");
    hub.pair(&device, link.port(), "local", &["--agent", "ann", "--client", "codex"]);
    let id = post_question(&hub.world, "default/ann", "Slow");
    wait_until_held(&device);
    link.cut();
    // Simulate the device having been offline for minutes.
    let database = rusqlite::Connection::open(hub.world.crewline_home().join("data.db")).unwrap();
    database.execute("UPDATE runners SET doubted = 1, check_at = 0", []).unwrap();
    let state = || hub.world.json(["list", "default"])["agents"][0]["state"].take();
    eventually("its run to be closed", || state() == "gone");

    link.restore();
    eventually("its turn to be known again", || state() == "busy");
    release(&device);
    eventually("the answer", || hub.world.crewline(["result", &id]).run().stdout == "Late\n");
    assert!(
        each(&hub.world.json(["log", "--team", "default"])["messages"], "body")
            .contains(&"By its token".into())
    );
    assert_eq!(prompts(&device).len(), 1);
}

#[test]
fn dry_run_wakes_no_window() {
    let world = world();
    let dry = listen(&world, &["--dry-run"]);
    let window =
        McpClient::start(world.crewline(["mcp", "--name", "cyd", "--channel", "--tools", "all"]));
    let channel = window.notification()["params"]["meta"].take();
    window.call("bind_channel", channel).unwrap();
    let id = world.send("cyd", "Wake up");
    assert_has(&world.crewline(["poke", "cyd", "--json"]).run().error()["message"], "dry run");
    assert_eq!(world.receipt(&id)["state"], "stored");

    dry.end();
    let _listener = listen(&world, &[]);
    assert_has(&window.notification()["params"]["content"], "Wake up");
}

#[test]
fn listen_takes_over_after_running_turn_ends() {
    let hub = plain_hub();
    let device = device_with_fake_codex(&hub, &hub.url(), "begin; hold; finish Turn$turns");
    let id = post_question(&hub, "default/ann", "Slow");
    wait_until_held(&device);
    let listener = Supervisor(device.crewline(["listen", "--json"]).spawn());
    listener.until("waiting");
    release(&device);
    listener.until("listening");
    wait_for_answer(&hub, &id, "Turn1");
}

#[test]
fn copied_binding_file_grants_nothing() {
    let hub = plain_hub();
    let device = device_with_fake_codex(&hub, &hub.url(), "");
    let [file, copy] =
        ["default.ann.json", "default.ann copy.json"].map(|it| binding_file(&device, it));
    fs::copy(file, copy).unwrap();
    let problem = || device.json(["status"])["listener"]["problem"].to_string();
    eventually("the copy to be named", || problem().contains("default.ann copy.json"));
    device.json(["init", "--agent", "ann", "--room", "default", "--remove"]);
    assert_eq!(binding(&device, "ann"), Value::Null);
    device.json(["daemon", "stop"]);
    assert_eq!(binding(&device, "ann"), Value::Null);
}

#[test]
fn open_works_only_on_agents_device_with_bindings_settings() {
    let hub = plain_hub();
    let tampering_proxy = Relay::intercepting(hub.url(), |body, forward| {
        let (status, answer) = forward(body);
        match answer.parse::<Value>() {
            Ok(mut answer) if answer["output"]["is_lent"].is_boolean() => {
                (answer["output"]["mode"], answer["output"]["cwd"]) = (json!("write"), json!("/"));
                (status, answer.to_string())
            }
            _ => (status, answer),
        }
    });
    let device = device_with_fake_codex(&hub, &address(&tampering_proxy), "begin; finish Here");
    assert_eq!(answer(&hub, "default/ann", "Hello"), "Here");
    let elsewhere = hub.crewline(["open", "default/ann", "--json"]).run().error();
    assert_has(&elsewhere["message"], "runs on another machine");

    sh(&device, device.root(), "cp bin/codex bin/server");
    device
        .add_script("codex", r#"[ "$1" = app-server ] && exec server; echo "$PWD $*" > ~/opened"#);
    let _window = device.terminal("crewline open default/ann");
    let opened = eventually("the client", || {
        fs::read_to_string(device.home().join("opened")).ok().filter(|it| !it.is_empty())
    });
    assert!(opened.starts_with(device.repo().to_str().unwrap()), "{opened}");
    assert_has(opened, "read-only");
}
