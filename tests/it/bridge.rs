//! The stdio bridge, run by a client that Crewline does not recognise.

use crewline_rig::McpClient;
use serde_json::{Value, json};

use crate::support::*;

const CORE: &str =
    "register_agent list_agents send_message talk reply get_inbox get_delivery_status";

fn own_name(bridge: &McpClient) -> Result<Value, Value> {
    bridge.call("list_agents", json!({})).map(|mut roster| roster["you"].take())
}

#[test]
fn old_handshake_is_answered_in_requested_revision() {
    let world = world();
    for revision in ["2024-11-05", "2025-06-18", "2025-11-25"] {
        let bridge = world.crewline(["mcp"]).spawn();
        let client = json!({ "name": "test", "version": "1" });
        let params =
            json!({ "protocolVersion": revision, "capabilities": {}, "clientInfo": client });
        bridge.write_line(
            json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params })
                .to_string(),
        );
        let result = bridge.read_line().parse::<Value>().unwrap()["result"].take();
        assert_eq!(
            [&result["protocolVersion"], &result["serverInfo"]["name"]],
            [revision, "crewline"]
        );
        assert_eq!(bridge.wait().ok().stdout, "");
    }
}

#[test]
fn client_joins_under_the_name_that_it_gives() {
    let world = world();
    let names = [
        ("cursor-vscode", "cursor"),
        ("kimi-code", "kimi"),
        ("Goose CLI", "goose"),
        ("goose", "goose-2"),
        ("mcp", "agent"),
        ("human", "agent-2"),
        ("codex-mcp-client", "agent-3"),
    ];
    let _bridges = names.map(|(given, expected)| {
        let bridge = world.crewline(["mcp"]).spawn();
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": { "name": given, "version": "1" },
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let params = json!({ "name": "list_agents", "arguments": {}, "_meta": meta });
        bridge.write_line(
            json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params })
                .to_string(),
        );
        let result: Value = bridge.read_line().parse().unwrap();
        let roster: Value = text(&result["result"]["content"][0]["text"]).parse().unwrap();
        assert_eq!(roster["you"], expected, "{given}");
        bridge
    });
}

#[test]
fn discover_works_with_or_without_handshake() {
    let world = world();
    let client = json!({ "name": "test", "version": "1" });
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": client,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    for name in ["modern", "fallback"] {
        let bridge = world.crewline(["mcp", "--name", name]).spawn();
        let request = |id: u32, method: &str, params: Value| {
            let request = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
            bridge.write_line(request.to_string());
            let response: Value = bridge.read_line().parse().unwrap();
            response.get("result").unwrap_or_else(|| panic!("{method}: {response}")).clone()
        };
        let discovered = request(1, "server/discover", json!({ "_meta": meta }));
        assert_has(&discovered["supportedVersions"], "2026-07-28");
        let mut call = json!({ "name": "list_agents", "arguments": {} });
        if name == "modern" {
            call["_meta"] = meta.clone();
        } else {
            let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
            request(2, "initialize", hello);
            bridge.write_line(r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#);
        }
        let roster = text(&request(3, "tools/call", call)["content"][0]["text"]);
        assert_eq!(roster.parse::<Value>().unwrap()["you"], name);
    }
}

#[test]
fn core_tool_schemas_are_small_and_flat() {
    let world = world();
    let list =
        |args: &[&str]| McpClient::start(world.crewline(args)).request("tools/list", json!({}));
    let core = list(&["mcp", "--tools", "core"]);
    assert_eq!(each(&core["tools"], "name").join(" "), CORE);
    assert!(core.to_string().len() <= 4000 && list(&["serve"]).to_string().len() <= 9000);
    for tool in items(&list(&["mcp", "--tools", "all"])["tools"]) {
        for (name, property) in tool["inputSchema"]["properties"].as_object().unwrap() {
            let plain = ["string", "number", "integer", "boolean", "array"];
            assert!(plain.contains(&&*text(&property["type"])) || name == "delivery", "{tool}");
        }
        for word in ["$ref", "$defs", "anyOf", "oneOf", "allOf", "null"] {
            assert!(!tool["inputSchema"].to_string().contains(word), "{tool}");
        }
    }
}

#[test]
fn unlisted_tools_cannot_be_called() {
    let world = world();
    for (sets, tool) in [("tasks", "list_agents"), ("all", "issue_token"), ("all", "stop_daemon")] {
        let bridge = McpClient::start(world.crewline(["mcp", "--tools", sets]));
        let refusal = bridge.try_request("tools/call", json!({ "name": tool })).unwrap_err();
        assert_has(&refusal["message"], tool);
    }
}

#[test]
fn invalid_name_or_tool_set_is_refused_at_start() {
    let world = bare_world();
    for args in [["--name", "a b"], ["--name", "human"], ["--tools", "core,nothing"]] {
        let output = world.crewline(["mcp"]).args(args).run();
        assert_eq!((output.code, &*output.stdout), (2, ""), "{output}");
    }
    assert!(!world.crewline_home().exists());
}

#[test]
fn taken_name_is_refused_and_another_can_be_chosen() {
    let world = world();
    let first = world.bridge("bob");
    let second = McpClient::start(world.crewline(["mcp", "--name", "BOB"]));
    assert_error(&own_name(&second).unwrap_err(), "name_taken");
    assert_eq!(world.names(), ["bob"]);
    second.call("register_agent", json!({ "name": "rob" })).unwrap();
    assert_eq!([own_name(&first).unwrap(), own_name(&second).unwrap()], ["bob", "rob"]);
}

#[test]
fn unnamed_bridge_joins_on_first_call_and_leaves_on_eof() {
    let world = world();
    let bridge = McpClient::start(world.crewline(["mcp"]));
    assert!(world.names().is_empty());
    let name = text(&own_name(&bridge).unwrap());
    assert_eq!(world.agent(&name)["client"], "custom");
    bridge.server().wait().ok();
    assert_eq!(world.agent(&name)["state"], "gone");
    let named = McpClient::start(world.crewline(["mcp"]).env("CREWLINE_NAME", "bob"));
    assert_eq!(own_name(&named).unwrap(), "bob");
}

#[test]
fn unknown_and_null_arguments_are_ignored_and_invalid_ones_named() {
    let world = world();
    let ann = world.bridge("ann");
    let input = json!({ "to": "human", "body": "hello", "from": "human", "wake": null, "x": [1] });
    ann.call("send_message", input).unwrap();
    assert_eq!(each(&world.log().into(), "from"), ["ann"]);
    let error = ann.call("get_inbox", json!({ "limit": "many" })).unwrap_err();
    assert_error(&error, "invalid_input");
    assert_has(&error["message"], "limit");
}

#[test]
fn invalid_json_line_does_not_end_bridge() {
    let world = world();
    let ann = world.bridge("ann");
    ann.server().write_line("{not json");
    assert_eq!(own_name(&ann).unwrap(), "ann");
}

#[test]
fn every_result_has_unread_count() {
    let world = world();
    let bob = world.bridge("bob");
    let id = world.send("bob", "one");
    world.send("bob", "two");
    let input = json!({ "to": "human", "body": "x", "timeout_s": 0, "name": "bob" });
    for tool in ["list_agents", "register_agent", "send_message", "talk"] {
        assert_eq!(bob.call(tool, input.clone()).unwrap()["unread"], 2, "{tool}");
    }
    assert_eq!(bob.call("reply", json!({ "id": id, "body": "x" })).unwrap()["unread"], 1);
}

#[test]
fn bridge_accepts_agent_token_but_not_owner_token() {
    let world = world();
    let (ci, owner) = (world.token("ci"), world.owner_token());
    for args in [&[][..], &["--hub", &world.url()]] {
        let bridge = |token| McpClient::start(world.with_token(token, ["mcp"]).args(args));
        assert_eq!(own_name(&bridge(&ci)).unwrap(), "ci");
        assert_error(&own_name(&bridge(&owner)).unwrap_err(), "forbidden");
        assert_error(&own_name(&bridge("guess")).unwrap_err(), "unauthorized");
    }
    assert_eq!(world.names(), ["ci"]);
}

#[test]
fn unwakeable_model_is_told_to_fetch_mail() {
    let world = world();
    let with_token = McpClient::start(world.with_token(&world.token("ci"), ["mcp"]));
    for bridge in [world.bridge("ann"), with_token] {
        assert_has(&bridge.handshake()["instructions"], "Nothing wakes you: call get_inbox");
    }
}

#[test]
fn blank_id_is_treated_as_absent() {
    let world = world();
    let (ann, bob) = (world.bridge("ann"), world.bridge("bob"));
    ann.call("send_message", json!({ "to": "bob", "body": "one", "reply_to": "" })).unwrap();
    let asked = ann.call("talk", json!({ "to": "bob", "body": "two", "id": "", "timeout_s": 0 }));
    let again = json!({ "to": "", "body": "", "id": asked.unwrap()["id"], "timeout_s": 0 });
    assert_eq!(ann.call("talk", again).unwrap()["status"], "timeout");
    let inbox = bob.call("get_inbox", json!({ "id": "" })).unwrap();
    assert_eq!(each(&inbox["messages"], "body"), ["one", "two"]);
}
