//! The OpenAPI 3.1 document of the HTTP API, made from the table of operations.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::ops::{Access, OpName};
use crate::{Code, limits};

pub fn document() -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let mut types =
        settings.with(|it| it.definitions_path = "/components/schemas".into()).into_generator();
    let mut paths = Map::new();
    for &op in OpName::ALL {
        if let Some(post) = operation(op, &mut types) {
            paths.insert(format!("/api/v1/{op}"), json!({ "post": post }));
        }
    }
    paths.insert("/health".into(), json!({ "get": health() }));
    let mut schemas = types.take_definitions(true);
    schemas.insert("Error".into(), error());
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Crewline",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Ask, tell and wake coding agents. Unknown fields in an input are \
                            ignored, and later versions may add fields to a result.",
        },
        "servers": [{ "url": "/" }],
        "security": [{ "token": [] }],
        "paths": paths,
        "components": {
            "securitySchemes": {
                "token": {
                    "type": "http",
                    "scheme": "bearer",
                    "description": "An agent's token, from `crewline token NAME`, or the owner's token.",
                },
            },
            "responses": { "Error": response("The call failed.", reference("schemas/Error")) },
            "schemas": schemas,
        },
    })
}

/// The OpenAPI description of `op`, or `None` if it is not served over HTTP.
fn operation(op: OpName, types: &mut SchemaGenerator) -> Option<Value> {
    let entry = Some(op.entry()).filter(|_| op.is_served_over_http())?;
    let (mut input, output) = (entry.schema?(), entry.output?(types));
    input["properties"]["team"] = json!({
        "type": "string",
        "description": "By default the token's own team, or `default` for the owner's token",
    });
    if entry.stores {
        input["properties"]["key"] = json!({
            "type": "string",
            "minLength": 1,
            "maxLength": limits::NOTE_CHARS,
            "description": "Makes a retry safe. Reusing a key with different input fails with `key_reused`",
        });
    }
    let callers = match entry.access {
        Access::Owner | Access::InPerson => "For an owner's token only.",
        Access::Admin => "For the administrator's token only.",
        _ => "For any token.",
    };
    Some(json!({
        "operationId": op,
        "summary": entry.summary,
        "description": callers,
        "requestBody": {
            "required": input.contains_key("required"),
            "content": { "application/json": { "schema": input } },
        },
        "responses": {
            "200": response("The result.", output.to_value()),
            "4XX": reference("responses/Error"),
            "5XX": reference("responses/Error"),
        },
    }))
}

fn health() -> Value {
    let report = |status: &str, writable: bool| {
        json!({
            "type": "object",
            "properties": {
                "status": { "type": "string", "const": status },
                "writable": { "type": "boolean", "const": writable },
                "version": { "type": "string" },
                "protocol": { "type": "integer" },
                "time": { "type": "string", "format": "date-time" },
            },
            "required": ["status", "writable", "version"],
        })
    };
    let failing = json!({ "allOf": [report("failing", false), reference("schemas/Error")] });
    json!({
        "operationId": "health",
        "summary": "Whether the hub can store mail.",
        "security": [],
        "responses": {
            "200": response("The hub can store mail.", report("ok", true)),
            "503": response("The hub cannot store mail. The error says why.", failing),
            "4XX": reference("responses/Error"),
        },
    })
}

fn error() -> Value {
    json!({
        "type": "object",
        "properties": {
            "error": { "type": "string", "enum": Code::ALL, "description": "A stable code" },
            "message": { "type": "string", "description": "The cause" },
            "hint": { "type": "string", "description": "The next step" },
            "candidates": { "type": "array", "items": { "type": "string" }, "description": "The valid choices" },
        },
        "required": ["error", "message", "hint"],
    })
}

fn response(description: &str, schema: Value) -> Value {
    json!({ "description": description, "content": { "application/json": { "schema": schema } } })
}

fn reference(component: &str) -> Value {
    json!({ "$ref": format!("#/components/{component}") })
}
