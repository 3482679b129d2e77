//! The real clients over HTTP, set up as docs/reference/http.md says, with nothing installed.

use std::fs::OpenOptions;
use std::io::Write;

use crewline_rig::{Step, Window, World, computed, native, say, tool};
use serde_json::{Value, json};

use super::{Client, for_each_client};
use crate::support::{Crewline, assert_has, each, text, world};

for_each_client!(
    window_with_agent_token_asks_and_answers,
    windows_with_owner_token_register_separately,
    interrupted_wait_consumes_nothing,
);

fn set_up(world: &World, client: Client, query: &str, token: &str) {
    let url = format!("{}/mcp/{}{query}", world.url(), client.name());
    let header = format!("Authorization: Bearer {token}");
    if client == Client::Claude {
        let add = ["mcp", "add", "-s", "user", "-t", "http", "crewline", &url, "-H", &header];
        world.command("claude").args(add).run().ok();
        return;
    }
    world.prepare_codex();
    let entry = format!(
        r#"
[mcp_servers.crewline]
url = "{url}"
http_headers = {{ Authorization = "Bearer {token}" }}
default_tools_approval_mode = "approve"
omit_tools_from = ["deferred"]
"#
    );
    let config = OpenOptions::new().append(true).open(world.home().join(".codex/config.toml"));
    config.unwrap().write_all(entry.as_bytes()).unwrap();
}

fn open(world: &World, client: Client) -> Window {
    let allowed: &[&str] =
        if client == Client::Claude { &["--allowedTools", "mcp__crewline"] } else { &[] };
    client.window(world).args(allowed).open()
}

/// Builds a tool call. Claude Code names a tool differently when it does not come from a plugin.
fn call(client: Client, name: &str, input: Value) -> Step {
    match client {
        Client::Claude => native(&format!("mcp__crewline__{name}"), input),
        _ => tool(name, input),
    }
}

fn window_with_agent_token_asks_and_answers(client: Client) {
    let world = world();
    set_up(&world, client, "", &world.token("ann"));
    let (window, model, bob) = (open(&world, client), client.model(&world), world.bridge("bob"));

    model.when("please ask", [call(client, "talk", json!({ "to": "bob", "body": "Peru?" }))]);
    window.submit("please ask bob");
    let asked = bob.call("get_inbox", json!({ "wait_s": 45 })).unwrap()["messages"][0].take();
    assert_eq!((&asked["from"], &asked["body"]), (&json!("ann"), &json!("Peru?")));
    bob.call("reply", json!({ "id": asked["id"], "body": "It is Lima." })).unwrap();
    let request = model.wait_for("It is Lima.");
    assert_has(request.text(), "Crewline lets you ask");
    world.wait_for_receipt(&text(&request.last_tool_json()["response_id"]), "done");
    window.wait_idle();

    let reply = computed(move |request| {
        let id = request.last_tool_json()["messages"][0]["id"].take();
        call(client, "reply", json!({ "id": id, "body": "42" }))
    });
    model.when("please listen", [call(client, "get_inbox", json!({ "wait_s": 45 })), reply]);
    window.submit("please listen");
    assert_eq!(world.crewline(["talk", "ann", "Six times seven?"]).run().ok().stdout, "42\n");
}

fn windows_with_owner_token_register_separately(client: Client) {
    let world = world();
    world.json(["list"]);
    set_up(&world, client, "?team=api", &world.owner_token());
    let (names, model) = (["ann", "bob"], client.model(&world));
    let windows = names.map(|name| {
        let window = open(&world, client);
        let register = call(client, "register_agent", json!({ "name": name }));
        model.when(format!("you are {name}"), [register, say("I have a name")]);
        window.submit(&format!("you are {name}"));
        window.wait_for("I have a name");
        window.wait_idle();
        window
    });

    let report = call(client, "send_message", json!({ "to": "human", "body": "here" }));
    model.when("please report", [report, say("I have reported")]);
    for window in &windows {
        window.submit("please report");
        window.wait_for("I have reported");
    }
    assert_eq!(each(&world.log().into(), "from"), names);
}

fn interrupted_wait_consumes_nothing(client: Client) {
    let world = world();
    set_up(&world, client, "", &world.token("ann"));
    let (window, model) = (open(&world, client), client.model(&world));
    // The call also acknowledges this message, which shows when the wait has begun.
    let earlier = world.send("ann", "earlier");
    let wait = call(client, "get_inbox", json!({ "ack": [earlier], "wait_s": 45 }));
    model.when("please listen", [wait]);
    window.submit("please listen");
    world.wait_for_receipt(&earlier, "done");

    window.press("Escape");
    window.wait_for("nterrupted");
    window.wait_idle();
    let id = world.send("ann", "after the interruption");

    model.when("please peek", [call(client, "get_inbox", json!({ "peek": true }))]);
    window.submit("please peek");
    let inbox = model.wait_for("after the interruption").last_tool_json();
    assert_eq!(inbox["messages"][0]["redelivered"], json!(null));
    assert_eq!(world.receipt(&id)["state"], "stored");
}
