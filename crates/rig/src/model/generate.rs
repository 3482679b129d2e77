//! The generateContent API, as Gemini CLI uses it.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::Request;
use super::request::{list, prose};
use super::server::{Format, Reply, unique_id};
use super::step::Action;
use crate::client::ASK_FIRST;
use crate::http::Head;

pub(super) struct GenerateContent<'a> {
    /// A folder for the commands that the model runs.
    pub(super) scripts: &'a Path,
}

const CONVERSATION_PREFIX: &str = "conversation";

impl Format for GenerateContent<'_> {
    fn serves(&self, path: &str) -> bool {
        path.ends_with(":streamGenerateContent") || path.ends_with(":generateContent")
    }

    fn side_answer(&self, head: &Head, body: &Value) -> Option<Reply> {
        // Only the main loop streams.
        if head.second_word().contains(":streamGenerateContent") {
            return None;
        }
        let text = if body["generationConfig"]["responseMimeType"] == "application/json" {
            r#"{"complexity_reasoning":"Scripted.","complexity_score":1}"#
        } else {
            "A summary."
        };
        Some(Reply::Json(200, response(json!({ "text": text }))))
    }

    /// Identifies a request's conversation. Requests carry no session id, so the model signs its
    /// output with a name, which the client sends back. A resumed session may have lost the
    /// signatures, and is then matched by its first prompt.
    fn conversation(&self, _: &Head, body: &Value, earlier: &[Request]) -> String {
        let signed = parts(body).filter_map(|part| part["thoughtSignature"].as_str());
        let signed = signed.rev().find(|name| name.starts_with(CONVERSATION_PREFIX));
        let resumed = || {
            list(&body["contents"]).iter().find(|turn| turn["role"] == "model")?;
            let same = earlier.iter().rfind(|it| first_prompt(&it.body) == first_prompt(body));
            same.map(|request| request.conversation.as_str())
        };
        signed.or_else(resumed).map_or_else(|| unique_id(CONVERSATION_PREFIX), str::to_owned)
    }

    fn fresh(&self, body: &Value) -> String {
        let mut runs = list(&body["contents"]).rsplit(|turn| turn["role"] == "model");
        let parts = runs.next().unwrap_or_default().iter().flat_map(|turn| list(&turn["parts"]));
        parts.map(text).collect::<Vec<_>>().join("\n")
    }

    fn last_tool_result(&self, body: &Value) -> Option<String> {
        parts(body).rfind(|part| part["functionResponse"].is_object()).map(text)
    }

    fn reply(&self, action: Action, request: &Request) -> Reply {
        let call = |name: &str, args| json!({ "functionCall": { "name": name, "args": args } });
        let run = |args| call("run_shell_command", args);
        let mut part = match action {
            Action::Fail(status) => return Reply::final_failure(status),
            Action::Say(text) => json!({ "text": text }),
            Action::Tool(name, args) => call(&format!("mcp_crewline_{name}"), args),
            Action::Native(name, args) => call(&name, args),
            Action::Shell(command) => run(json!({ "command": self.script(&command) })),
            Action::BackgroundShell(command) => {
                run(json!({ "command": self.script(&command), "is_background": true }))
            }
            Action::NeedsApproval(command) => {
                run(json!({ "command": format!("{ASK_FIRST}; {}", self.script(&command)) }))
            }
        };
        part["thoughtSignature"] = json!(request.conversation);
        Reply::Data(vec![response(part).to_string()])
    }
}

impl GenerateContent<'_> {
    /// Writes `command` to a file and returns the line that runs it. Whatever its policy allows,
    /// Gemini asks about or refuses a command whose text looks risky.
    fn script(&self, command: &str) -> String {
        let path = self.scripts.join(unique_id("command"));
        fs::write(&path, command).expect("write the command");
        format!("bash {}", path.display())
    }
}

fn response(part: Value) -> Value {
    json!({
        "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }],
        "usageMetadata": {
            "promptTokenCount": 100,
            "candidatesTokenCount": 10,
            "totalTokenCount": 110,
        },
    })
}

fn parts(body: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    list(&body["contents"]).iter().flat_map(|turn| list(&turn["parts"]))
}

/// Returns the first prompt. The client's own tagged notes are skipped, because they differ from
/// run to run.
fn first_prompt(body: &Value) -> Option<&str> {
    let is_note = |text: &str| text.starts_with("<session_context>") || text.starts_with("<hook_");
    parts(body).filter_map(|part| part["text"].as_str()).find(|text| !is_note(text))
}

fn text(part: &Value) -> String {
    match part["functionResponse"]["response"].as_object() {
        Some(result) => prose(result.values()),
        None => prose([part]),
    }
}
