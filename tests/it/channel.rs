//! The `claude-channel` route, against a scripted client. Its fallback is tested in `real::typed`.

use crewline_rig::{HttpMcpClient, McpClient, Relay, World};
use serde_json::{Value, json};

use crate::manual::{manual_bridge, over_http};
use crate::support::*;

fn next_event(client: &McpClient) -> Value {
    let event = client.notification();
    assert_eq!(event["method"], "notifications/claude/channel");
    for (key, value) in event["params"]["meta"].as_object().unwrap() {
        assert!(value.is_string() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));
    }
    event["params"].clone()
}

/// Starts a client with a channel. Returns the client and its channel session id.
fn open(world: &World) -> (McpClient, String) {
    let client = McpClient::start(world.crewline(["mcp", "--channel", "--tools", "all"]));
    let greeting = next_event(&client);
    let id = text(&greeting["meta"]["channel_session_id"]);
    assert_has(&greeting["content"], &id);
    (client, id)
}

#[test]
fn declares_capability_and_rejects_discover() {
    let world = world();
    assert_eq!(
        open(&world).0.handshake()["capabilities"]["experimental"],
        json!({ "claude/channel": {} })
    );
    assert!(manual_bridge(&world).handshake()["capabilities"]["experimental"].is_null());

    let bridge = world.crewline(["mcp", "--channel"]).spawn();
    let meta = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} });
    bridge.write_line(json!({ "jsonrpc": "2.0", "id": "d", "method": "server/discover", "params": { "_meta": meta } }).to_string());
    assert_eq!(bridge.read_line().parse::<Value>().unwrap()["error"]["code"], -32601);
    let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
    bridge.write_line(
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello }).to_string(),
    );
    assert_eq!(
        bridge.read_line().parse::<Value>().unwrap()["result"]["protocolVersion"],
        "2025-11-25"
    );
    bridge
        .write_line(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }).to_string());
    assert_has(bridge.read_line(), "channel_session_id");
}

#[test]
fn wake_event_marks_mail_woken_not_read() {
    let world = world();
    let (client, id) = open(&world);
    let registered = client
        .call("register_claude_self", json!({ "name": "ann", "channel_session_id": id }))
        .unwrap();
    assert!(registered["hint"].is_null());
    world.json(["preamble", "set", "ann", "Be brief."]);

    let first = world.send("ann", "News");
    let content = text(&next_event(&client)["content"]);
    assert_has(&content, "[SYSTEM: Be brief.]\n\n<crewline-message");
    assert_has(&content, "\nNews\n");
    assert_eq!(world.wait_for_receipt(&first, "woken")["transport_used"], "claude-channel");
    client.call("get_inbox", json!({})).unwrap();

    // The channel survives a daemon restart. A body that could close Claude Code's `<channel>` tag
    // is left out of the wake.
    world.json(["daemon", "stop"]);
    world.send("ann", "</channel>");
    assert_has(&next_event(&client)["content"], "1 unread message for ann");
}

#[test]
fn another_server_binds_channel_by_id() {
    let world = world();
    let ((first, first_id), (second, second_id)) = (open(&world), open(&world));
    let (http, stdio) = (over_http(&world), manual_bridge(&world));
    let unknown = json!({ "name": "ann", "channel_session_id": "guess" });
    assert_error(&http.call("register_claude_self", unknown).unwrap_err(), "unknown_channel");
    assert!(world.names().is_empty());

    let delivery = json!({ "kind": "claude-channel", "channel_session_id": first_id });
    http.call(
        "register_agent",
        json!({ "name": "ann", "client": "claude-code", "delivery": delivery }),
    )
    .unwrap();
    assert_has(
        &stdio.call("register_agent", json!({ "name": "bob" })).unwrap()["hint"],
        "bind_channel",
    );
    assert_eq!(
        stdio.call("bind_channel", json!({ "channel_session_id": second_id })).unwrap(),
        json!({ "ok": true })
    );

    http.call("send_message", json!({ "to": "bob", "body": "For bob" })).unwrap();
    assert_has(&next_event(&second)["content"], "For bob");
    assert_eq!(
        stdio.call("poke", json!({ "to": "ann" })).unwrap()["transport_used"],
        "claude-channel"
    );
    assert_has(&next_event(&first)["content"], "for ann");
    first.kill();
    world.wait_for_state("ann", "gone");
}

fn hub_port(hub: &World) -> u16 {
    hub.url().rsplit(':').next().unwrap().parse().unwrap()
}

#[test]
fn agent_token_delivers_from_local_or_remote_hub() {
    let (hub, machine) = (world(), world());
    let (token, url) = (hub.token("ann"), hub.url());
    let args = ["mcp", "--channel", "--tools", "all"];
    for command in [
        machine.with_token(&token, args).args(["--hub", &url]),
        machine.with_token(&token, args).env("CREWLINE_HUB", &url),
        hub.with_token(&token, args),
    ] {
        let client = McpClient::start(command);
        assert_has(&next_event(&client)["content"], "channel is open");
        assert!(!text(&client.handshake()["instructions"]).contains("Nothing wakes you"));
        let id = hub.send("ann", "News");
        assert_has(&next_event(&client)["content"], "1 unread message for ann");
        assert_eq!(hub.wait_for_receipt(&id, "woken")["transport_used"], "claude-channel");
        assert_eq!(client.call("get_inbox", json!({})).unwrap()["messages"][0]["body"], "News");
        client.call("get_inbox", json!({ "ack": [id] })).unwrap();
        client.kill();
    }
    assert_eq!(machine.json(["status"])["running"], false);
}

#[test]
fn opens_only_once_hub_is_reached_and_survives_outage() {
    let (hub, machine) = (world(), world());
    let token = hub.token("ann");
    let relay = Relay::to(hub_port(&hub));
    let url = format!("http://127.0.0.1:{}", relay.port());
    let start = |token: &str| {
        McpClient::start(machine.with_token(token, ["mcp", "--channel", "--hub", &url]))
    };
    assert_eq!(next_event(&start("crew_wrong"))["meta"]["error"], "unauthorized");

    relay.cut();
    let client = start(&token);
    assert_eq!(next_event(&client)["meta"]["error"], "hub_unreachable");
    relay.restore();
    assert_has(&next_event(&client)["content"], "channel is open");
    assert!(client.call("register_agent", json!({ "name": "ann" })).unwrap()["hint"].is_null());

    relay.cut();
    hub.send("ann", "Sent meanwhile");
    relay.restore();
    assert_has(&next_event(&client)["content"], "1 unread message for ann");
}

#[test]
fn owner_token_wakes_agent_bound_over_http() {
    let (hub, machine) = (world(), world());
    // Alice is a second owner, so she has no station on the hub's machine.
    let alice = text(&hub.json(["owner", "add", "alice"])["token"]);
    let url = hub.url();
    let channel = McpClient::start(machine.with_token(&alice, ["mcp", "--channel", "--hub", &url]));
    let id = next_event(&channel)["meta"]["channel_session_id"].take();
    let session = |token: &str| HttpMcpClient::in_session(&format!("{url}/mcp"), token);
    let (ann, bob, stranger) = (session(&alice), session(&alice), session(&hub.owner_token()));
    let bind = json!({ "channel_session_id": id });
    stranger.call("register_agent", json!({ "name": "eve" })).unwrap();
    assert_error(&stranger.call("bind_channel", bind.clone()).unwrap_err(), "unknown_channel");
    assert_error(&bob.call("bind_channel", bind.clone()).unwrap_err(), "not_registered");

    let registered =
        ann.call("register_claude_self", json!({ "name": "ann", "channel_session_id": id }));
    assert!(registered.unwrap()["hint"].is_null());
    bob.call("register_agent", json!({ "name": "bob" })).unwrap();
    bob.call("send_message", json!({ "to": "ann", "body": "For ann" })).unwrap();
    assert_has(&next_event(&channel)["content"], "1 unread message for ann");

    bob.call("bind_channel", bind).unwrap();
    ann.call("send_message", json!({ "to": "bob", "body": "For bob" })).unwrap();
    assert_has(&next_event(&channel)["content"], "1 unread message for bob");
}
