//! Codex on its own app-server, registered manually.

use std::fs;
use std::net::TcpStream;

use crewline_rig::{Relay, Running, World, eventually, say, tool};
use serde_json::{Value, json};

use super::{Client, answer_notices, installed_to, padded_prompt};
use crate::manual::{manual_bridge, over_http};
use crate::support::*;

const NO_SUCH_THREAD: &str = "01234567-89ab-7def-8123-456789abcdef";

fn app_server(world: &World, flags: &[&str]) -> (Running, String) {
    let port = free_port();
    let url = format!("ws://127.0.0.1:{port}");
    let server = world.command("codex").args(["app-server", "--listen", &url]).args(flags).spawn();
    eventually("the app-server to listen", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    (server, url)
}

#[test]
fn registers_itself_and_is_woken_through_ws_url() {
    let world = installed_to(&[Client::Codex]);
    let (_server, url) = app_server(&world, &[]);
    let (window, model) = (world.codex().args(["--remote", &url]).open(), world.codex_model());
    model.when(
        "register",
        [tool("register_agent", json!({ "name": "ann", "client": "codex", "ws_url": url }))],
    );
    window.submit(&padded_prompt("register"));
    let request = model.wait_for("agent_id");
    let registered = request.last_tool_json();
    assert_eq!(
        (&registered["thread_id"], &registered["ws_url"]),
        (&json!(request.conversation), &json!(url))
    );
    assert!(registered["hint"].is_null());
    window.wait_idle();

    window.type_draft("half a thought");
    world.json(["daemon", "stop"]);
    model.when("Are you there", [say("Yes.")]);
    assert_eq!(world.json(["talk", "ann", "Are you there?"])["response"], "Yes.");
    assert_eq!(world.log()[0]["deliveries"][0]["transport_used"], "codex-appserver");
    assert_has(window.wait_for("Yes."), "half a thought");
    assert_eq!(world.names(), ["ann"]);
}

#[test]
fn registers_over_http_with_token_and_each_failure_has_a_code() {
    let world = world();
    let file = world.root().join("ws-token");
    fs::write(&file, "the-token").unwrap();
    let (server, url) = app_server(
        &world,
        &["--ws-auth", "capability-token", "--ws-token-file", file.to_str().unwrap()],
    );
    let _daemon = start_daemon(
        world.crewline(["daemon"]).env("WS_TOKEN", "the-token").env("WRONG", "another"),
    );
    let client = over_http(&world);
    let register = |more: Value| {
        let mut input = json!({ "name": "ann", "client": "codex", "ws_url": url, "auth_token_ref": "WS_TOKEN" });
        input.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        client.call("register_agent", input)
    };
    // Even on loopback, a token variable is sent only to servers that the owner has listed it for.
    let refusal = register(json!({})).unwrap_err();
    assert_error(&refusal, "server_not_allowed");
    assert_has(&refusal["hint"], "config set codexServers");
    let (nowhere, with_tls) =
        (format!("ws://127.0.0.1:{}", free_port()), url.replace("ws:", "wss:"));
    let servers = format!("{url} WS_TOKEN UNSET WRONG, {nowhere} WS_TOKEN, {with_tls} WS_TOKEN");
    world.json(["config", "set", "codexServers", &servers]);

    for (more, code) in [
        (json!({ "auth_token_ref": "PATH" }), "server_not_allowed"),
        (json!({}), "no_loaded_threads"),
        (json!({ "auth_token_ref": "UNSET" }), "missing_auth_token"),
        (json!({ "auth_token_ref": "WRONG" }), "codex_connect_failed"),
        (json!({ "auth_token_ref": null }), "codex_connect_failed"),
        (json!({ "ws_url": nowhere }), "codex_connect_failed"),
        (json!({ "ws_url": with_tls }), "codex_connect_failed"),
        (json!({ "thread_id": NO_SUCH_THREAD }), "codex_resume_failed"),
        (json!({ "thread_id": "latest" }), "invalid_input"),
        (json!({ "ws_url": "http://127.0.0.1:1" }), "invalid_input"),
        (json!({ "ws_url": "ws://codex.invalid:8799" }), "server_not_allowed"),
    ] {
        assert_error(&register(more).unwrap_err(), code);
    }

    let remote = ["--remote", &url, "--remote-auth-token-env", "WS_TOKEN"];
    let window = world.codex().args(remote).env("WS_TOKEN", "the-token").open();
    let unsure = eventually("its thread to load", || {
        register(json!({})).err().filter(|error| error["error"] != "no_loaded_threads")
    });
    assert_error(&unsure, "thread_id_required");
    let [thread] = items(&unsure["candidates"]) else { panic!("{unsure}") };
    assert!(world.names().is_empty());

    let delivery = json!({ "kind": "codex-appserver", "thread_id": thread });
    assert_eq!(register(json!({ "delivery": delivery })).unwrap()["thread_id"], *thread);
    world.codex_model().when("Are you there", [say("Yes.")]);
    assert_eq!(world.json(["talk", "ann", "Are you there?"])["response"], "Yes.");
    window.wait_for("Yes.");
    assert_eq!(
        world.json(["poke", "ann"]),
        json!({ "ok": true, "transport_used": "codex-appserver", "thread_id": thread })
    );

    server.signal(crewline_rig::Signal::TERM);
    window.kill();
    world.wait_for_state("ann", "gone");
    assert_error(&world.crewline(["--json", "poke", "ann"]).run().error(), "codex_connect_failed");
}

/// This uses a fake app-server, because the real one cannot be made to refuse these two requests.
#[test]
fn refused_initialize_or_turn_start_is_reported() {
    let world = world();
    let bridge = manual_bridge(&world);
    let register = |refused: &str| {
        let server = world.script("app-server.mjs").args([refused, NO_SUCH_THREAD]).spawn();
        let input =
            json!({ "name": "ann", "thread_id": NO_SUCH_THREAD, "ws_url": server.read_line() });
        (bridge.call("register_agent", input), server)
    };
    assert_error(&register("initialize").0.unwrap_err(), "codex_initialize_failed");
    let (registered, _server) = register("turn/start");
    registered.unwrap();
    assert_error(
        &bridge.call("poke", json!({ "to": "ann" })).unwrap_err(),
        "codex_turn_start_failed",
    );
}

#[test]
fn shared_daemon_is_default_and_joined_thread_is_not_stolen() {
    let world = installed_to(&[Client::Codex]);
    let _window = Client::Codex.open(&world);
    let (stdio, http) = (manual_bridge(&world), over_http(&world));
    let unsure =
        stdio.call("register_agent", json!({ "name": "ann", "client": "codex" })).unwrap_err();
    let input = json!({ "name": "ann", "client": "codex", "thread_id": unsure["candidates"][0] });
    assert_error(&stdio.call("register_agent", input.clone()).unwrap_err(), "thread_taken");

    assert_has(&http.call("register_agent", input).unwrap()["ws_url"], "unix://");
    assert_eq!(world.names(), ["agent", "ann"]);
    assert_eq!(world.json(["talk", "ann", "Are you there?"])["status"], "completed");
}

#[test]
fn falls_back_to_pane_while_app_server_is_unreachable() {
    let world = installed_to(&[Client::Codex]);
    let (_server, url) = app_server(&world, &[]);
    let relay = Relay::to(url.rsplit(':').next().unwrap().parse().unwrap());
    let (window, model) = (world.codex().args(["--remote", &url]).open(), world.codex_model());
    let ws_url = format!("ws://127.0.0.1:{}", relay.port());
    let register = json!({ "name": "ann", "client": "codex", "ws_url": ws_url });
    let bind = json!({ "name": "ann", "client": "codex", "ui_pid": window.pid() });
    model.when("register", [tool("register_agent", register), tool("register_agent", bind)]);
    window.submit(&padded_prompt("register"));
    model.wait_for("\"tmux_pane_id\":\"%");
    window.wait_idle();
    answer_notices(&model, "Typed.");
    let route_of_poke = || {
        let poked = world.crewline(["--json", "poke", "ann"]).run().stdout;
        poked.parse::<Value>().unwrap_or_default()["transport_used"].take()
    };

    relay.cut();
    for question in ["First?", "Second?"] {
        let outcome = world.json(["talk", "ann", question, "--timeout", "40"]);
        assert_eq!(outcome["response"], "Typed.");
        assert_eq!(world.receipt(&text(&outcome["id"]))["transport_used"], "tmux-poke");
    }
    window.wait_idle();
    assert_eq!(route_of_poke(), "tmux-poke");

    relay.restore();
    eventually("the app-server to be used again", || route_of_poke() == "codex-appserver");
    relay.cut();
    window.kill();
    world.wait_for_state("ann", "gone");
}
