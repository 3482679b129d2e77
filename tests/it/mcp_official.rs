//! The official MCP TypeScript client and the official conformance suite.

use crewline_rig::{Command, Running, World};
use serde_json::{Value, json};

use crate::support::*;

const WITH_SESSIONS: [&str; 3] = ["2025-03-26", "2025-06-18", "2025-11-25"];
const STATELESS: &str = "2026-07-28";

fn next(client: &Running) -> Value {
    client.read_line().parse().unwrap()
}

/// Calls a tool. Returns its JSON result, and whether the result is marked as an error.
fn call(client: &Running, tool: &str, arguments: Value) -> (Value, bool) {
    client.write_line(json!({ "name": tool, "arguments": arguments }).to_string());
    let result = next(client);
    assert_eq!(items(&result["content"]).len(), 1, "{result}");
    (text(&result["content"][0]["text"]).parse().unwrap(), result["isError"] == true)
}

/// The client connects, takes the name `ann`, answers a question, and leaves.
fn converse(world: &World, revision: &str, reach: impl Fn(Command<'_>) -> Command<'_>) {
    let client = reach(world.script("official-client.mjs").arg(revision)).spawn();
    let hello = next(&client);
    assert_eq!((&hello["revision"], &hello["server"]), (&json!(revision), &json!("crewline")));
    assert_has(&hello["instructions"], "Crewline lets you ask");
    assert!(each(&hello["tools"], "name").contains(&"talk".into()));
    assert_eq!(call(&client, "register_agent", json!({ "name": "ann" })).0["team"], "api");

    let talk = world.crewline(["talk", "ann", "你好 🦀?"]).spawn();
    let asked = call(&client, "get_inbox", json!({ "wait_s": 45 })).0["messages"][0].take();
    assert_eq!(asked["body"], "你好 🦀?");
    call(&client, "reply", json!({ "id": asked["id"], "body": revision }));
    assert_eq!(talk.wait().ok().stdout.trim(), revision);

    let (error, is_error) = call(&client, "send_message", json!({ "to": "nobody", "body": "hi" }));
    assert_error(&error, "unknown_recipient");
    assert!(is_error);
    client.wait().ok();
}

#[test]
fn client_works_over_stdio() {
    for revision in WITH_SESSIONS.into_iter().chain([STATELESS]) {
        converse(&world(), revision, |client| client);
    }
}

#[test]
fn client_works_over_http_with_agent_token() {
    let world = world();
    let ann = world.token("ann");
    for revision in WITH_SESSIONS.into_iter().chain([STATELESS]) {
        converse(&world, revision, |client| client.arg(world.url() + "/mcp").arg(&ann));
    }
}

#[test]
fn client_registers_with_owner_token_and_frees_name_on_exit() {
    let world = world();
    world.json(["list"]);
    let reach = [world.url() + "/mcp?team=api", world.owner_token()];
    for revision in WITH_SESSIONS {
        converse(&world, revision, |client| client.args(&reach));
    }
}

/// Runs conformance scenarios and returns the checks that failed or warned. Each scenario must pass
/// at least one check.
fn failed_checks(revision: &str, scenarios: &[&str]) -> Vec<Value> {
    let world = world();
    let token = world.token("ann");
    let suite = world.script("conformance.mjs").args([&(world.url() + "/mcp"), &token, revision]);
    let checks = suite.args(scenarios).run().json();
    for scenario in scenarios {
        let passed = |check: &Value| check["scenario"] == *scenario && check["status"] == "SUCCESS";
        assert!(items(&checks).iter().any(passed), "{scenario} passed nothing: {checks:#}");
    }
    let is_fault = |check: &&Value| check["status"] == "FAILURE" || check["status"] == "WARNING";
    items(&checks).iter().filter(is_fault).cloned().collect()
}

#[test]
fn conformance_with_sessions() {
    let scenarios = [
        "server-initialize",
        "server-session-lifecycle",
        "ping",
        "tools-list",
        "server-sse-multiple-streams",
        "dns-rebinding-protection",
    ];
    let faults = Value::from(failed_checks("2025-11-25", &scenarios));
    assert!(items(&faults).is_empty(), "{faults:#}");
}

#[test]
fn conformance_without_sessions() {
    let scenarios = [
        "server-stateless",
        "http-header-validation",
        "tools-list",
        "caching",
        "server-sse-multiple-streams",
        "dns-rebinding-protection",
    ];
    let do_not_apply = [
        // These call tools that only the suite's own example server has.
        "sep-2575-server-rejects-undeclared-capability",
        "sep-2575-missing-capability-http-400",
        "sep-2575-http-server-no-independent-requests-on-stream",
        "sep-2575-server-no-log-without-loglevel",
        // These ask for lists that the server does not offer.
        "sep-2549-prompts-list-caching-hints",
        "sep-2549-resources-list-caching-hints",
        "sep-2549-resources-templates-list-caching-hints",
    ];
    let faults = Value::from(failed_checks(STATELESS, &scenarios));
    assert_eq!(each(&faults, "id"), do_not_apply, "{faults:#}");
}
