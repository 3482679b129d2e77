//! Checks the OpenAPI document and real API responses with a real validator.

use crewline_protocol::ops::OpName;
use crewline_rig::{World, http};
use serde_json::{Map, Value, json};

use crate::support::*;

fn get(world: &World, path: &str) -> Value {
    let (status, body) = http("GET", &(world.url() + path), &[], b"").unwrap();
    assert_eq!(status, 200, "{body}");
    body.parse().unwrap()
}

fn validation_errors(world: &World, document: &Value, exchanges: &[Value]) -> Value {
    let input = json!({ "document": document, "exchanges": exchanges });
    world.script("openapi.mjs").stdin(input.to_string()).run().json()
}

fn exchange(op: &str, input: &Value, status: u16, output: &Value) -> Value {
    let path = format!("/api/v1/{op}");
    json!({ "path": path, "method": "post", "input": input, "status": status, "output": output })
}

fn served() -> impl Iterator<Item = OpName> {
    let is_served = |op: &OpName| op.is_served_over_http() && OpName::public(op.as_str()).is_ok();
    OpName::ALL.iter().copied().filter(is_served)
}

#[test]
fn document_lists_served_operations_and_matches_responses() {
    let world = world();
    let (ann, bob, owner) = (world.token("ann"), world.token("bob"), world.owner_token());
    let (_seat, _pane) = (world.bridge("cyd"), world.shell());
    let document = get(&world, "/openapi.json");
    assert_eq!(document, get(&world, "/api/v1/openapi.json"));
    let paths: Vec<_> =
        served().map(|op| format!("/api/v1/{op}")).chain(["/health".into()]).collect();
    assert!(document["paths"].as_object().unwrap().keys().eq(&paths));

    let health = get(&world, "/health");
    let mut exchanges =
        vec![json!({ "path": "/health", "method": "get", "status": 200, "output": health })];
    let mut call = |token: &str, op: &str, input: Value| {
        let (status, output) = world.post(token, op, input.clone());
        exchanges.push(exchange(op, &input, status, &output));
        (status, output)
    };
    let question = json!({ "to": "all", "body": "well?", "timeout_s": 0, "key": "k" });
    let id = call(&ann, "talk", question).1["id"].take();
    for (token, op, input, status) in [
        (&bob, "register_agent", json!({ "name": "bob", "role": "qa", "remark": "tests" }), 200),
        (&bob, "get_inbox", json!({ "wait_s": 0.5, "limit": 5 }), 200),
        (&bob, "get_inbox", json!({}), 200),
        (&bob, "reply", json!({ "id": id, "body": "yes" }), 200),
        (&ann, "get_inbox", json!({ "peek": true }), 200),
        (&ann, "talk", json!({ "id": id, "timeout_s": 0 }), 200),
        (&ann, "talk", json!({ "to": "bob", "body": "and?", "timeout_s": 0 }), 200),
        (&ann, "send_message", json!({ "to": "cyd", "body": "hi", "wake": false }), 200),
        (&ann, "get_delivery_status", json!({ "id": id }), 200),
        (&ann, "send_message", json!({ "to": "nobody", "body": "hi" }), 404),
        (&ann, "issue_token", json!({ "name": "eve" }), 403),
        (&"guess".to_owned(), "list_agents", json!({}), 401),
    ] {
        let (got, output) = call(token, op, input);
        assert_eq!(got, status, "{op}: {output}");
    }
    // Call every operation with only its required fields. This covers operations added later too.
    for op in served() {
        let schema = op.entry().schema.unwrap()();
        let required = schema.get("required").map_or(&[][..], items).iter().map(text);
        let value = |field: &str| if field == "id" { id.clone() } else { json!("bob") };
        let mut input: Map<_, _> = required.map(|field| (field.clone(), value(&field))).collect();
        input.insert("team".into(), "api".into());
        let (status, output) = call(&owner, op.as_str(), input.into());
        assert!(status < 500 && output["error"] != "unknown_operation", "{op}: {output}");
    }
    assert_eq!(validation_errors(&world, &document, &exchanges), json!([]));
}

#[test]
fn schemas_reject_invalid_exchanges() {
    let world = world();
    world.json(["list"]);
    let (input, sent) = (json!({ "to": "a", "body": "b" }), json!({ "id": "1", "deliveries": [] }));
    let no_such_state = json!({ "id": "1", "deliveries": [{ "to": "a", "state": "lost" }] });
    let wrong = [
        exchange("send_message", &json!({ "to": "a" }), 200, &sent),
        exchange("send_message", &input, 200, &json!({ "id": "1" })),
        exchange("send_message", &input, 200, &no_such_state),
        exchange("send_message", &input, 200, &json!({ "id": "1", "deliveries": [], "extra": 1 })),
        exchange(
            "send_message",
            &input,
            404,
            &json!({ "error": "odd", "message": "", "hint": "" }),
        ),
    ];
    let faults = validation_errors(&world, &get(&world, "/openapi.json"), &wrong);
    assert_eq!(items(&faults).len(), wrong.len(), "{faults:#}");
}
