//! Generates the dashboard's types from the schemas of the operations' results.

use crewline_protocol::ops::OpName;
use crewline_protocol::schemars::generate::SchemaSettings;
use crewline_rig::assert_generated;
use serde_json::Value;

use super::read;

#[test]
fn dashboards_reference_of_result_types_is_current() {
    let mut settings = SchemaSettings::draft2020_12().for_serialize();
    settings.inline_subschemas = true;
    let (mut generator, used) = (settings.into_generator(), read("crates/hub/ui/types.d.ts"));
    let mut text =
        "// Generated from the table of operations. docs/internals/testing.md says how.\n\n\
                    export interface Results {\n"
            .to_owned();
    for op in OpName::ALL.iter().filter(|op| used.contains(&format!("Results[\"{op}\"]"))) {
        let schema = op.entry().output.unwrap()(&mut generator);
        text += &format!("  {op}: {};\n", type_of(schema.as_value(), "  "));
    }
    assert_generated("crates/hub/ui/results.d.ts", &(text + "}\n"));
}

fn type_of(schema: &Value, indent: &str) -> String {
    let choices = if let Some(words) = schema["enum"].as_array() {
        words.iter().map(Value::to_string).collect()
    } else if let Some(choices) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        choices.iter().map(|choice| type_of(choice, indent)).collect()
    } else if let Some(kinds) = schema["type"].as_array() {
        kinds.iter().map(|kind| type_of_kind(kind, schema, indent)).collect()
    } else {
        vec![type_of_kind(&schema["type"], schema, indent)]
    };
    choices.join(" | ")
}

fn type_of_kind(kind: &Value, schema: &Value, indent: &str) -> String {
    match (kind.as_str(), schema["properties"].as_object(), schema["prefixItems"].as_array()) {
        (Some("object"), Some(fields), _) => {
            let inner = format!("{indent}  ");
            let line = |(name, field): (&String, &Value)| {
                let required = schema["required"].as_array();
                let mark = if required.is_some_and(|it| it.contains(&name.as_str().into())) {
                    ""
                } else {
                    "?"
                };
                format!("{inner}{name}{mark}: {};\n", type_of(field, &inner))
            };
            format!("{{\n{}{indent}}}", String::from_iter(fields.iter().map(line)))
        }
        (Some("object"), None, _) => {
            format!("Record<string, {}>", type_of(&schema["additionalProperties"], indent))
        }
        (Some("array"), _, Some(items)) => {
            format!("[{}]", Vec::from_iter(items.iter().map(|it| type_of(it, indent))).join(", "))
        }
        (Some("array"), ..) => format!("Array<{}>", type_of(&schema["items"], indent)),
        (Some("integer"), ..) => "number".into(),
        (kind, ..) => kind.unwrap_or("unknown").into(),
    }
}
