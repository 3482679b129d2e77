//! The compatibility promises that programs rely on. The list of commands is checked in
//! `src/cli/tests.rs`.

use crewline_protocol::ops::{OpName, to_json};
use crewline_protocol::schemars::generate::SchemaSettings;
use crewline_protocol::{ClientId, Code, Key, Route};
use crewline_rig::assert_promises_kept;
use serde_json::Value;

use crate::support::*;

#[test]
fn operations_only_grow() {
    let mut settings = SchemaSettings::draft2020_12().for_serialize();
    settings.inline_subschemas = true;
    let (mut types, mut facts) = (settings.into_generator(), Vec::new());
    for op in OpName::ALL {
        let entry = op.entry();
        let Some((input, output)) = entry.schema.zip(entry.output) else { continue };
        facts.push(op.to_string());
        facts.extend(entry.set.map(|set| format!("{op} is a tool of {set}")));
        facts.extend(entry.stores.then(|| format!("{op} takes .key")));
        let input = Value::Object(input());
        facts.extend(list(&input["required"]).map(|field| format!("{op} needs {}", text(field))));
        for (name, field) in input["properties"].as_object().unwrap() {
            describe(&format!("{op} takes .{name}"), field, &mut facts);
        }
        describe(&format!("{op} gives "), output(&mut types).as_value(), &mut facts);
    }
    assert_promises_kept("operations", facts);
}

/// Adds a line to `facts` for each type, enum value and required field at any depth of `schema`.
fn describe(path: &str, schema: &Value, facts: &mut Vec<String>) {
    assert!(schema["$ref"].is_null(), "{path} is recursive");
    match &schema["type"] {
        Value::String(kind) if kind != "object" && kind != "null" => {
            facts.push(format!("{path}: {kind}"));
        }
        kinds @ Value::Array(_) => facts.push(format!("{path}: {kinds}")),
        _ => {}
    }
    facts.extend(list(&schema["enum"]).map(|word| format!("{path} = {word}")));
    if schema["pattern"].is_string() {
        let null = list(&schema["type"]).any(|kind| kind == "null").then_some(Value::Null);
        facts.extend(known_ids(path).iter().chain(&null).map(|id| format!("{path} = {id}")));
    }
    facts.extend(list(&schema["required"]).map(|field| format!("{path}.{} always", text(field))));
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        describe(&format!("{path}.{name}"), field, facts);
    }
    if let Some(item) = schema.get("items") {
        describe(&format!("{path}[]"), item, facts);
    }
    for choice in ["anyOf", "oneOf", "allOf"].into_iter().flat_map(|kind| list(&schema[kind])) {
        describe(path, choice, facts);
    }
}

/// Returns the known values of a client or route id field. The schema does not list them, but
/// programs rely on them.
fn known_ids(path: &str) -> Vec<Value> {
    let catalog = crewline_station::clients::catalog();
    match path.ends_with(".client") {
        true => catalog.0.iter().map(|it| it.id).chain([ClientId::CUSTOM]).map(to_json).collect(),
        false => catalog.routes().into_iter().chain([Route::HEADLESS]).map(to_json).collect(),
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

#[test]
fn error_codes_only_grow() {
    let fact = |code: &Code| {
        let (status, exit) = (code.class().http_status(), code.class().exit_code());
        format!("{}: status {status}, exit {exit}", code.as_str())
    };
    assert_promises_kept("errors", Code::ALL.iter().map(fact));
}

#[test]
fn settings_only_grow() {
    assert_promises_kept("settings", Key::ALL.iter().map(Key::to_string));
}
