//! Input schemas in the flat form that every MCP client accepts, and the schema of a time.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

/// The schema of `T`, with no references, unions, nullable types or titles.
///
/// A single schema that a client rejects can hide every tool of the server, and every byte here
/// costs tokens in every conversation.
pub(crate) fn flat<T: JsonSchema>() -> Map<String, Value> {
    flatten(&T::json_schema(&mut SchemaGenerator::default()).to_value())
}

/// This is apart from [`flat`], so that it is compiled once and not for each operation.
fn flatten(full: &Value) -> Map<String, Value> {
    let properties: Map<_, _> = (full["properties"].as_object().into_iter().flatten())
        .map(|(name, property)| (name.clone(), flat_property(property)))
        .collect();
    let mut schema = Map::new();
    schema.insert("type".into(), "object".into());
    schema.insert("properties".into(), properties.into());
    if let Some(required) = full.get("required") {
        schema.insert("required".into(), required.clone());
    }
    schema
}

/// For `#[schemars(schema_with)]` on a `Timestamp`, which has no schema of its own.
pub(crate) fn time(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": "string", "format": "date-time" })
}

fn flat_property(property: &Value) -> Value {
    let kind = match &property["type"] {
        Value::Array(kinds) => kinds.iter().find(|kind| *kind != "null"),
        kind => Some(kind),
    };
    let mut flat = json!({ "type": kind });
    if let Some(items) = property.get("items") {
        flat["items"] = flat_property(items);
    }
    if let Some(fields) = property["properties"].as_object() {
        let fields = fields.iter().map(|(name, field)| (name.clone(), flat_property(field)));
        flat["properties"] = fields.collect::<Map<_, _>>().into();
    }
    if let Some(description) = property.get("description") {
        flat["description"] = description.clone();
    }
    flat
}
