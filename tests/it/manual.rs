//! The `manual` tool set, over stdio and HTTP. The Codex tests are in `real::by_hand`.

use crewline_rig::{HttpMcpClient, McpClient, World};
use serde_json::{Value, json};

use crate::panes::{Agent, option, wait_for_hold, world_without_paste_delay};
use crate::support::*;

pub fn manual_bridge(world: &World) -> McpClient {
    McpClient::start(world.crewline(["mcp", "--tools", "all"]))
}

/// Opens an MCP session over HTTP with the owner's token and all tools.
pub fn over_http(world: &World) -> HttpMcpClient {
    world.json(["list"]);
    HttpMcpClient::in_session(
        &format!("{}/mcp?tools=all&team=api", world.url()),
        &world.owner_token(),
    )
}

#[test]
fn manual_tools_and_fields_are_listed_only_with_their_set() {
    let world = world();
    let fields = |tools: &Value| tools["tools"][0]["inputSchema"]["properties"].clone();
    let usual = McpClient::start(world.crewline(["mcp"])).request("tools/list", json!({}));
    assert!(fields(&usual)["ui_pid"].is_null() && !usual.to_string().contains("bind_channel"));

    for all in [
        manual_bridge(&world).request("tools/list", json!({})),
        over_http(&world).send("tools/list", json!({})).result(),
    ] {
        let names = each(&all["tools"], "name");
        assert_eq!(
            names[names.len() - 5..],
            [
                "register_claude_self",
                "bind_runtime_identity",
                "bind_channel",
                "detect_tmux_pane",
                "poke"
            ]
        );
        assert_eq!(fields(&all)["ui_pid"]["type"], "integer");
        assert_eq!(fields(&all)["delivery"]["properties"]["kind"]["type"], "string");
    }
}

#[test]
fn team_comes_from_team_or_project_dir() {
    let world = world();
    let web = world.new_repo("web");
    let cases = [
        (json!({ "project_dir": web }), "web"),
        (json!({ "project_dir": "/on/another/machine/shop/" }), "shop"),
        (json!({ "project_dir": web, "team": "room" }), "room"),
    ];
    for (number, (mut input, team)) in cases.into_iter().enumerate() {
        (input["client"], input["model"]) = (json!("cursor"), json!("some-model"));
        input["name"] = json!(format!("stdio{number}"));
        let bridge = manual_bridge(&world);
        let registered = bridge.call("register_agent", input.clone()).unwrap();
        assert_eq!(registered["team"], team);
        assert_has(&registered["hint"], "bind_runtime_identity");
        let listed = &bridge.call("list_agents", json!({})).unwrap()["agents"];
        assert_eq!(items(listed).len(), 1);
        assert_eq!(
            (&listed[0]["client_name"], &listed[0]["model"]),
            (&json!("cursor"), &json!("some-model"))
        );

        input["name"] = json!(format!("http{number}"));
        assert_eq!(over_http(&world).call("register_agent", input).unwrap()["team"], team);
    }
    assert!(world.names().is_empty());
}

#[test]
fn ui_pid_outside_callers_seat_registers_that_pane() {
    let world = world_without_paste_delay();
    let (ann, bridge) = (Agent::start(&world, "ann", ""), manual_bridge(&world));
    let input = json!({ "name": "ann", "client": "opencode", "ui_pid": ann.window.pid() });
    let registered = bridge.call("register_agent", input).unwrap();
    assert_eq!(
        (&registered["tmux_pane_id"], &registered["hint"]),
        (&json!(ann.window.pane()), &Value::Null)
    );
    assert_eq!(
        bridge.call("talk", json!({ "to": "ann", "body": "Hi?" })).unwrap()["response"],
        "heard: Hi?"
    );

    let steal = json!({ "agent": "custom", "ui_pid": ann.window.pid() });
    assert_error(&bridge.call("bind_runtime_identity", steal).unwrap_err(), "pane_taken");
    let dead = json!({ "name": "bob", "ui_pid": 4_000_000_000_u32 });
    assert_error(&bridge.call("register_agent", dead).unwrap_err(), "invalid_input");
    assert_eq!(world.names(), ["agent", "ann"]);
}

#[test]
fn bridge_binds_detected_pane_and_is_poked_there() {
    let world = world_without_paste_delay();
    let (ann, bridge, _shell) =
        (Agent::start(&world, "ann", ""), manual_bridge(&world), world.shell());
    bridge.call("register_agent", json!({ "name": "ann" })).unwrap();
    assert_error(&world.crewline(["--json", "poke", "ann"]).run().error(), "not_woken");
    let detect = |agent, cwd| {
        bridge.call("detect_tmux_pane", json!({ "agent": agent, "cwd": cwd })).unwrap()
    };
    assert_eq!(detect("codex", world.repo())["candidates"], json!([]));
    assert_eq!(detect("custom", world.home())["candidates"], json!([]));
    let detected = detect("custom", world.repo());
    let [found] = items(&detected["candidates"]) else { panic!("{detected}") };
    assert_eq!(
        (&found["ui_pid"], option(&world, &ann.window.pane(), "@crewline.name")),
        (&json!(ann.window.pid()), String::new())
    );

    let bind = |input| bridge.call("bind_runtime_identity", input);
    assert_error(
        &bind(json!({ "agent": "custom", "tmux_pane_id": found["tmux_pane_id"] })).unwrap_err(),
        "invalid_input",
    );
    assert_error(
        &bind(json!({ "agent": "custom", "ui_pid": bridge.pid() })).unwrap_err(),
        "unknown_pane",
    );
    let wrong =
        json!({ "agent": "custom", "ui_tty": "/dev/null", "tmux_pane_id": found["tmux_pane_id"] });
    assert_error(&bind(wrong).unwrap_err(), "unknown_pane");
    let right = json!({ "agent": "custom", "ui_tty": found["ui_tty"], "tmux_pane_id": found["tmux_pane_id"] });
    assert_eq!(bind(right).unwrap(), json!({ "ok": true, "tmux_pane_id": ann.window.pane() }));

    // Each message is announced as soon as the previous one has been fetched.
    for count in 1..=2 {
        world.send("ann", "A secret");
        assert_has(&ann.wait_for_prompts(count)[count - 1], "1 unread message for ann");
        assert_eq!(bridge.call("get_inbox", json!({})).unwrap()["messages"][0]["body"], "A secret");
    }
    world.json(["daemon", "stop"]);
    assert_eq!(world.json(["poke", "ann"]), json!({ "ok": true, "transport_used": "tmux-poke" }));
    assert!(!ann.wait_for_prompts(3).concat().contains("secret"));
}

#[test]
fn http_model_binds_pane_and_gets_notices() {
    let world = world_without_paste_delay();
    let (ann, bob) = (Agent::start(&world, "ann", ""), Agent::start(&world, "bob", ""));
    let (first, second) = (over_http(&world), over_http(&world));
    let bind = json!({ "agent": "opencode", "ui_pid": bob.window.pid() });
    assert_error(
        &second.call("bind_runtime_identity", bind.clone()).unwrap_err(),
        "not_registered",
    );
    first
        .call(
            "register_agent",
            json!({ "name": "ann", "client": "opencode", "ui_pid": ann.window.pid() }),
        )
        .unwrap();
    second.call("register_agent", json!({ "name": "bob" })).unwrap();
    second.call("bind_runtime_identity", bind).unwrap();

    first.call("send_message", json!({ "to": "bob", "body": "A secret" })).unwrap();
    assert_has(&bob.wait_for_prompts(1)[0], "get_inbox");
    assert_eq!(second.call("get_inbox", json!({})).unwrap()["messages"][0]["from"], "ann");
    assert_eq!(second.call("poke", json!({ "to": "ann" })).unwrap()["transport_used"], "tmux-poke");
    assert_eq!(ann.prompts().len(), 1);
}

#[test]
fn poke_obeys_mute_and_loop_guard() {
    let world = world_without_paste_delay();
    let (ann, token) = (Agent::added(&world, "ann", ""), world.token("ci"));
    world.json(["config", "set", "maxWakesPerHour", "2"]);
    let poke = || world.post(&token, "poke", json!({ "to": "ann" }));
    assert_eq!([poke().0, poke().0, poke().0], [200, 200, 409]);
    assert_has(&poke().1["message"], "loop guard");
    let held =
        text(&world.with_token(&token, ["send", "ann", "More", "--json"]).run().json()["id"]);
    wait_for_hold(&world, &held, "loop guard");

    world.json(["mute", "ann"]);
    assert_has(&world.crewline(["--json", "poke", "ann"]).run().error()["message"], "muted");
    assert_has(&ann.prompts()[0], "Run `crewline inbox`");
    assert_eq!(ann.prompts().len(), 2);
}

#[test]
fn hinted_tools_are_offered_at_plain_url() {
    let world = world_without_paste_delay();
    let (ann, token) = (Agent::start(&world, "ann", ""), world.token("bob"));
    let at = |path: &str, token: &str| HttpMcpClient::in_session(&(world.url() + path), token);
    let offers_poke = |client: &HttpMcpClient| {
        each(&client.send("tools/list", json!({})).result()["tools"], "name")
            .contains(&"poke".into())
    };
    let plain = at("/mcp", &world.owner_token());
    let registered = plain.call("register_agent", json!({ "name": "ann" })).unwrap();
    assert_has(&registered["hint"], "bind_runtime_identity");
    let bind = json!({ "agent": "custom", "ui_pid": ann.window.pid() });
    plain.call("bind_runtime_identity", bind).unwrap();
    assert_eq!(plain.call("poke", json!({ "to": "ann" })).unwrap()["transport_used"], "tmux-poke");
    assert!(offers_poke(&plain) && offers_poke(&at("/mcp", &token)));
    assert!(offers_poke(&at("/mcp/codex", &world.owner_token())));

    // A client set up by `connect` is not offered the manual tools, and is told how to get them.
    let connected = at("/mcp/codex", &token);
    assert!(!offers_poke(&connected));
    assert_has(connected.begin("poke", json!({ "to": "ann" })).response().1, "?tools=all");
}

#[test]
fn agent_is_listed_with_declared_client() {
    let world = world();
    let (stdio, http) = (manual_bridge(&world), over_http(&world));
    stdio.call("register_claude_self", json!({ "name": "ann" })).unwrap();
    http.call("register_claude_self", json!({ "name": "bob", "model": "opus" })).unwrap();
    for name in ["ann", "bob"] {
        let agent = world.agent(name);
        assert_eq!(
            (&agent["client"], &agent["client_name"]),
            (&json!("claude-code"), &Value::Null)
        );
    }
    assert_eq!(world.agent("bob")["model"], "opus");
    for (said, listed) in [
        (json!({ "name": "ann", "client": "opencode" }), "opencode"),
        (json!({ "name": "ann", "agent_type": "gemini" }), "gemini"),
        (json!({ "name": "ann", "client": "custom" }), "custom"),
    ] {
        stdio.call("register_agent", said).unwrap();
        assert_eq!(world.agent("ann")["client"], listed);
    }
}

#[test]
fn registration_binds_pane_by_id() {
    let world = world_without_paste_delay();
    let (ann, bob) = (Agent::start(&world, "ann", ""), Agent::start(&world, "bob", ""));
    let (stdio, http) = (manual_bridge(&world), over_http(&world));
    for (fields, code) in [
        (json!({ "name": "ann", "tmux_pane_id": "%999" }), "unknown_pane"),
        (
            json!({ "name": "ann", "tmux_pane_id": ann.window.pane(), "ui_pid": bob.window.pid() }),
            "invalid_input",
        ),
    ] {
        assert_error(&http.call("register_agent", fields).unwrap_err(), code);
    }
    assert!(world.names().is_empty());

    let in_pane =
        |name, agent: &Agent| json!({ "name": name, "tmux_pane_id": agent.window.pane() });
    let registered = [
        stdio.call("register_agent", in_pane("ann", &ann)).unwrap(),
        http.call("register_agent", in_pane("bob", &bob)).unwrap(),
    ];
    for (registered, agent) in registered.iter().zip([&ann, &bob]) {
        assert_eq!(registered["tmux_pane_id"], agent.window.pane());
        assert!(registered["hint"].is_null(), "{registered}");
        world.send(&text(&registered["name"]), "News");
        assert_has(&agent.wait_for_prompts(1)[0], "get_inbox");
    }
    assert_eq!(stdio.call("get_inbox", json!({})).unwrap()["messages"][0]["body"], "News");
}
