//! What a model was asked, decoded so that tests need not know the wire format.

use std::fmt;
use std::time::Instant;

use serde_json::{Deserializer, Value};

/// One request from a client's main loop.
#[derive(Clone)]
pub struct Request {
    pub at: Instant,
    /// Codex's thread id, opencode's session id, or Claude Code's with `/AGENT_ID` added for a
    /// subagent. Gemini sends none, so its conversations get names of the rig's own.
    pub conversation: String,
    /// The address of the model that was asked.
    pub endpoint: String,
    /// The value of the request's authentication header, whichever one the client uses.
    pub credential: String,
    /// The model's name from the body, or the whole path in formats that put the name there.
    pub model: String,
    pub body: Value,
    /// The size of the body as sent.
    pub bytes: usize,
    /// The text of everything after the model's last output, tool results included.
    pub fresh: String,
    pub(super) last_tool_result: Option<String>,
}

impl Request {
    /// Every string in the request, one after another: instructions, tools and history.
    pub fn text(&self) -> String {
        let mut strings = Vec::new();
        collect(&self.body, &|_| true, &mut strings);
        strings.join("\n")
    }

    /// The first of these tools that the request offers, or else the last.
    pub(super) fn offered<'a>(&self, names: &[&'a str]) -> &'a str {
        let is_offered = |name: &&&str| {
            list(&self.body["tools"])
                .iter()
                .any(|it| it["name"] == **name || it["function"]["name"] == **name)
        };
        names.iter().find(is_offered).or(names.last()).expect("a name is given")
    }

    /// The JSON in the result of the model's latest tool call, without the client's wrapping.
    #[track_caller]
    pub fn last_tool_json(&self) -> Value {
        let result = self.last_tool_result.as_deref().expect("the request holds a tool result");
        let Some(value) = embedded_json(result) else { panic!("no JSON in the result: {result}") };
        value
    }
}

/// Shows only the end of the fresh part, since a whole request runs to many kilobytes.
impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start = self.fresh.char_indices().nth_back(400).map_or(0, |(index, _)| index);
        let Self { conversation, bytes, fresh, .. } = self;
        write!(f, "{conversation}, {bytes} bytes, ending {:?}", &fresh[start..])
    }
}

/// The text of some messages, leaving out roles, types and ids.
pub(super) fn prose<'a>(messages: impl IntoIterator<Item = &'a Value>) -> String {
    let mut strings = Vec::new();
    for message in messages {
        collect(message, &|key| matches!(key, "content" | "output" | "text"), &mut strings);
    }
    strings.join("\n")
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn collect<'a>(value: &'a Value, wanted: &impl Fn(&str) -> bool, strings: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => strings.push(text),
        Value::Array(items) => items.iter().for_each(|item| collect(item, wanted, strings)),
        Value::Object(fields) => {
            for (_, field) in fields.iter().filter(|(key, _)| wanted(key)) {
                collect(field, wanted, strings);
            }
        }
        _ => {}
    }
}

/// The first object or array in `text`. Clients put timings before a result and reminders after.
fn embedded_json(text: &str) -> Option<Value> {
    text.match_indices(['{', '[']).find_map(|(start, _)| {
        Deserializer::from_str(&text[start..]).into_iter::<Value>().next()?.ok()
    })
}
