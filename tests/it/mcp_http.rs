//! MCP over HTTP: caller identity, receipts and invalid input.

use crewline_rig::{HttpMcpClient, McpClient, Pending, World, http};
use serde_json::{Value, json};

use crate::postgres::{Replica, two_replicas};
use crate::support::*;

type Connect = fn(&str, &str) -> HttpMcpClient;
const EITHER_REVISION: [Connect; 2] = [HttpMcpClient::in_session, HttpMcpClient::stateless];

/// Returns a world with a running daemon, and the token of its agent `ann`.
fn start() -> (World, String) {
    let world = world();
    let ann = world.token("ann");
    (world, ann)
}

fn as_owner(world: &World) -> HttpMcpClient {
    HttpMcpClient::in_session(&(world.url() + "/mcp?team=api"), &world.owner_token())
}

fn register(client: &HttpMcpClient, name: &str) -> Result<Value, Value> {
    client.call("register_agent", json!({ "name": name }))
}

#[track_caller]
fn name_of(client: &HttpMcpClient) -> String {
    text(&client.call("list_agents", json!({})).unwrap()["you"])
}

/// Starts a wait for `ann`'s mail. The call also acknowledges a message, which shows when the wait
/// has begun.
fn begin_waiting(world: &World, ann: &HttpMcpClient) -> Pending {
    let id = world.send("ann", "earlier");
    let wait = ann.begin("get_inbox", json!({ "ack": [id], "wait_s": 50 }));
    world.wait_for_receipt(&id, "done");
    wait
}

/// Asserts that `id` is `ann`'s only message, and that no earlier call has fetched it.
#[track_caller]
fn assert_untouched(world: &World, ann: &HttpMcpClient, id: &str) {
    let inbox = ann.call("get_inbox", json!({ "peek": true })).unwrap();
    assert_eq!(each(&inbox["messages"], "id"), [id]);
    assert_eq!(
        (&inbox["messages"][0]["redelivered"], &world.receipt(id)["state"]),
        (&json!(null), &json!("stored"))
    );
}

#[test]
fn agent_token_acts_as_agent_and_mail_repeats_until_acked() {
    for connect in EITHER_REVISION {
        let (world, ann) = start();
        let ann = connect(&(world.url() + "/mcp"), &ann);
        assert_eq!(name_of(&ann), "ann");

        let wait = begin_waiting(&world, &ann);
        let id = world.send("ann", "hello");
        let inbox = wait.finish().unwrap();
        assert_eq!(each(&inbox["messages"], "body"), ["hello"]);
        assert_has(text(&inbox["hint"]), &format!(r#"{{"ack":["{id}"]}}"#));
        world.wait_for_receipt(&id, "read");
        assert_eq!(ann.call("get_inbox", json!({})).unwrap()["messages"][0]["redelivered"], true);

        ann.call("reply", json!({ "id": id, "body": "hello to you" })).unwrap();
        assert_eq!(ann.call("get_inbox", json!({})).unwrap()["messages"], json!([]));
        assert_eq!(world.receipt(&id)["state"], "done");
    }
}

#[test]
fn tools_match_bridge_and_url_selects_them() {
    let (world, ann) = start();
    let tools = |path: &str| {
        let client = HttpMcpClient::in_session(&(world.url() + path), &ann);
        client.send("tools/list", json!({})).result()["tools"].take()
    };
    let bridge = McpClient::start(world.crewline(["mcp", "--tools", "core"]));
    assert_eq!(tools("/mcp?tools=core"), bridge.request("tools/list", json!({}))["tools"]);
    assert_eq!(tools("/mcp/codex"), tools("/mcp/?tools=core%2Cworkers,tasks"));
    assert!(!each(&tools("/mcp?tools=tasks"), "name").contains(&"talk".into()));

    let narrow = HttpMcpClient::in_session(&(world.url() + "/mcp?tools=tasks"), &ann);
    for unlisted in ["talk", "issue_token", "join"] {
        assert_eq!(narrow.begin(unlisted, json!({})).response().1["error"]["code"], -32602);
    }
}

#[test]
fn waits_pages_and_instructions_suit_client_in_url() {
    let (world, ann) = start();
    let id = world.send("ann", &"x".repeat(40_000));
    for (path, wait, page) in [
        ("/mcp", 55, 15_000..=16_384),
        ("/mcp/claude_code", 55, 15_000..=16_384),
        ("/mcp/opencode", 55, 15_000..=16_384),
        ("/mcp/codex", 28, 7000..=9000),
    ] {
        let client = HttpMcpClient::stateless(&(world.url() + path), &ann);
        let instructions = text(&client.handshake["instructions"]);
        assert_has(
            &instructions,
            &format!("Nothing wakes you: call get_inbox for your mail, with wait_s (up to {wait})"),
        );
        assert!(!instructions.contains("register_agent"));
        for input in [json!({ "id": id }), json!({})] {
            let bytes = client.call("get_inbox", input).unwrap().to_string().len();
            assert!(page.contains(&bytes), "{path}: {bytes}");
        }
    }
}

#[test]
fn wait_is_capped_to_client_limit() {
    let (world, ann) = start();
    let ann = HttpMcpClient::stateless(&(world.url() + "/mcp/codex"), &ann);
    let talked = ann.call("talk", json!({ "to": "human", "body": "well?", "timeout_s": 3600 }));
    assert_eq!(talked.as_ref().unwrap()["status"], "timeout");
    assert_has(&talked.unwrap()["hint"], "to keep waiting");
}

#[test]
fn owner_token_has_no_identity_until_session_registers() {
    let (world, _) = start();
    let (bob, eve) = (as_owner(&world), as_owner(&world));
    assert_has(&bob.handshake["instructions"], "Call register_agent first");
    let hello = json!({ "to": "ann", "body": "hello" });
    assert_error(&bob.call("send_message", hello.clone()).unwrap_err(), "not_registered");

    assert_eq!(register(&bob, "bob").unwrap()["team"], "api");
    bob.call("send_message", hello).unwrap();
    assert_eq!(each(&world.log().into(), "from"), ["bob"]);
    assert_error(&eve.call("get_inbox", json!({})).unwrap_err(), "not_registered");
    assert_error(&register(&eve, "bob").unwrap_err(), "name_taken");

    let id = world.send("bob", "for whoever is bob");
    bob.end_session();
    let (status, error) = bob.begin("get_inbox", json!({})).response();
    assert_error(&error, "unknown_session");
    assert_eq!(status, 404);
    register(&eve, "bob").unwrap();
    assert_eq!(each(&eve.call("get_inbox", json!({})).unwrap()["messages"], "id"), [id]);
}

#[test]
fn owner_token_identifies_codex_callers_by_thread() {
    for connect in EITHER_REVISION {
        let (world, _) = start();
        let client = connect(&(world.url() + "/mcp?team=api"), &world.owner_token());
        let with = |meta: Value| {
            let mut client = client.clone();
            client.meta.as_object_mut().unwrap().extend(meta.as_object().unwrap().clone());
            client
        };
        let [one, two] = ["one", "two"].map(|thread| with(json!({ "threadId": thread })));
        register(&one, "first").unwrap();
        assert_error(&two.call("list_agents", json!({})).unwrap_err(), "not_registered");
        register(&two, "second").unwrap();
        let turn = json!({ "thread_source": "subagent" });
        let subagent =
            with(json!({ "threadId": "sub", "sessionId": "one", "x-codex-turn-metadata": turn }));
        assert_eq!([&one, &two, &subagent].map(name_of), ["first", "second", "first"]);

        let refusal = if client.session.is_some() { "not_registered" } else { "forbidden" };
        assert_error(&client.call("list_agents", json!({})).unwrap_err(), refusal);
    }
}

#[test]
fn call_renews_name_hold_and_session_end_releases_it() {
    let (world, _) = start();
    let (bob, mut cyd, eve) = (as_owner(&world), as_owner(&world), as_owner(&world));
    cyd.meta["threadId"] = "one".into();
    let database = rusqlite::Connection::open(world.crewline_home().join("data.db")).unwrap();
    for (holder, name) in [(&bob, "bob"), (&cyd, "cyd")] {
        register(holder, name).unwrap();
        let an_hour_passes = "UPDATE mcp_bindings SET held_until = held_until - 3600000";
        database.execute(an_hour_passes, ()).unwrap();
        assert_eq!(name_of(holder), name);
        assert_error(&register(&eve, name).unwrap_err(), "name_taken");
    }
    cyd.end_session();
    assert_eq!(register(&eve, "cyd").unwrap()["name"], "cyd");
}

#[test]
fn session_survives_restart_and_is_tied_to_token() {
    let (world, ann) = start();
    let mut bob = as_owner(&world);
    register(&bob, "bob").unwrap();
    world.json(["daemon", "stop"]);
    world.json(["list"]);
    bob.url = world.url() + "/mcp";
    assert_eq!(name_of(&bob), "bob");

    bob.token = ann;
    assert_error(&bob.begin("list_agents", json!({})).response().1, "unknown_session");
}

#[test]
fn closed_wait_consumes_nothing() {
    for connect in EITHER_REVISION {
        let (world, ann) = start();
        let ann = connect(&(world.url() + "/mcp"), &ann);
        begin_waiting(&world, &ann).hang_up();
        assert_untouched(&world, &ann, &world.send("ann", "hello"));
    }
}

#[test]
fn cancelled_wait_or_ended_session_consumes_nothing() {
    let ends: [fn(&HttpMcpClient, &Pending); 2] =
        [HttpMcpClient::cancel, |ann, _| ann.end_session()];
    for end in ends {
        let (world, token) = start();
        let url = world.url() + "/mcp";
        let ann = HttpMcpClient::in_session(&url, &token);
        let wait = begin_waiting(&world, &ann);
        end(&ann, &wait);
        let id = world.send("ann", "hello");
        // Wait for the response, because by then the call has recorded everything that it will.
        assert_eq!(wait.response().0, 200);
        assert_untouched(&world, &HttpMcpClient::stateless(&url, &token), &id);
    }
}

#[test]
fn second_hub_shares_sessions_and_cancellations() {
    let (_postgres, [Replica { world, daemon: _daemon, .. }, second]) = two_replicas();
    world.token("ann");
    let here = as_owner(&world);
    register(&here, "ann").unwrap();
    let mut there = here.clone();
    there.url = format!("{}/mcp", second.url);
    assert_eq!(name_of(&there), "ann");

    let wait = begin_waiting(&world, &here);
    there.cancel(&wait);
    let id = world.send("ann", "hello");
    assert_eq!(wait.response().0, 200);
    assert_untouched(&world, &here, &id);
}

#[test]
fn wait_is_told_when_daemon_stops() {
    for connect in EITHER_REVISION {
        let (world, ann) = start();
        let wait = begin_waiting(&world, &connect(&(world.url() + "/mcp"), &ann));
        world.json(["daemon", "stop"]);
        assert_error(&wait.finish().unwrap_err(), "daemon_stopped");
    }
}

#[test]
fn calls_are_not_logged() {
    let (world, ann) = start();
    let log = || std::fs::read_to_string(world.crewline_home().join("daemon.log")).unwrap();
    let before = log();
    for connect in EITHER_REVISION {
        let ann = connect(&(world.url() + "/mcp"), &ann);
        ann.call("send_message", json!({ "to": "human", "body": "confidential" })).unwrap();
        assert_has(ann.begin("confidential", json!({})).response().1, "no tool is called");
    }
    assert_eq!(log(), before);
}

#[test]
fn bad_request_is_refused_and_stores_nothing() {
    let (world, ann) = start();
    let (url, bearer) = (world.url(), format!("Bearer {ann}"));
    let arguments = json!({ "to": "human", "body": "hello" });
    let params = json!({ "name": "send_message", "arguments": arguments });
    let send =
        json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }).to_string();
    let request = |line: &str, changed: (&str, &str), body: &[u8]| {
        let mut headers = vec![
            ("Authorization", bearer.as_str()),
            ("Accept", "application/json, text/event-stream"),
            ("Content-Type", "application/json"),
        ];
        headers.retain(|(name, _)| *name != changed.0);
        headers.extend(Some(changed).filter(|(_, value)| !value.is_empty()));
        let (method, path) = line.split_once(' ').unwrap();
        http(method, &(url.clone() + path), &headers, body).unwrap()
    };
    let (send, usual) = (send.as_bytes(), ("", ""));
    for (line, changed, body, status, code) in [
        ("POST /mcp", ("Authorization", ""), send, 401, "unauthorized"),
        ("POST /mcp/codex", ("Authorization", "Bearer guess"), send, 401, "unauthorized"),
        ("GET /mcp", ("Authorization", ""), b"", 401, "unauthorized"),
        ("POST /mcp", ("Host", "evil.invalid"), send, 403, "forbidden_host"),
        ("POST /mcp/codex", ("Origin", "http://evil.invalid"), send, 403, "forbidden_origin"),
        ("POST /mcp", ("Mcp-Session-Id", "made-up"), send, 404, "unknown_session"),
        ("DELETE /mcp", ("Mcp-Session-Id", "made-up"), b"", 404, "unknown_session"),
        ("POST /mcp/a/b", usual, send, 404, "unknown_operation"),
        ("GET /mcp", usual, b"", 405, "wrong_method"),
        ("DELETE /mcp", usual, b"", 405, "wrong_method"),
        ("POST /mcp?tools=nonsense", usual, send, 400, "usage"),
        ("POST /mcp?team=a&team=b", usual, send, 400, "invalid_input"),
        ("POST /mcp", ("Accept", "text/html"), send, 406, "invalid_input"),
        ("POST /mcp", ("Content-Type", "text/plain"), send, 415, "invalid_input"),
        ("POST /mcp", usual, b"{", 400, "invalid_json"),
        ("POST /mcp", usual, b"\"\xff\"", 400, "invalid_utf8"),
        ("POST /mcp", usual, &vec![b' '; 8 << 20], 413, "too_large"),
    ] {
        let (got, error) = request(line, changed, body);
        assert_eq!(got, status, "{line} {changed:?}: {error}");
        assert_error(&error.parse().unwrap(), code);
    }
    for not_a_message in ["[]", "7", "{}", r#"{"method": "notifications/cancelled", "params": 7}"#]
    {
        let (status, error) = request("POST /mcp", usual, not_a_message.as_bytes());
        assert!((400..500).contains(&status), "{status}: {error}");
        assert!(!error.parse::<Value>().unwrap()["error"].is_null(), "{error}");
    }
    assert!(world.log().is_empty());
    assert_eq!((request("POST /mcp", usual, send).0, world.log().len()), (200, 1));
}
