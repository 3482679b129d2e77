//! The Responses API, as Codex uses it.

use serde_json::{Value, json};

use super::Request;
use super::request::{list, prose};
use super::server::{Format, Reply, unique_id};
use super::step::Action;
use crate::http::Head;

pub(super) struct Responses;

/// The prefix of the model's call ids. It distinguishes those calls from tool output that was put
/// into the thread from outside.
const CALL_PREFIX: &str = "call_scripted_";

impl Format for Responses {
    fn serves(&self, path: &str) -> bool {
        path == "/v1/responses"
    }

    fn side_answer(&self, head: &Head, body: &Value) -> Option<Reply> {
        let turn = head.header("x-codex-turn-metadata").and_then(|it| it.parse::<Value>().ok());
        if turn.is_some_and(|turn| turn["request_kind"] == "compaction") {
            return Some(response(&message("A summary.")));
        }
        body["text"]["format"].is_object().then(|| response(&message(r#"{"title":"Scripted"}"#)))
    }

    fn conversation(&self, head: &Head, _: &Value, _: &[Request]) -> String {
        head.header("thread-id").unwrap_or_default().to_owned()
    }

    fn fresh(&self, body: &Value) -> String {
        let from_model = |item: &Value| item["role"] == "assistant" || is_scripted(item, "_call");
        prose(list(&body["input"]).rsplit(from_model).next().unwrap_or_default())
    }

    fn last_tool_result(&self, body: &Value) -> Option<String> {
        let result = list(&body["input"]).iter().rfind(|item| is_scripted(item, "_output"));
        result.map(|item| prose([item]))
    }

    fn reply(&self, action: Action, request: &Request) -> Reply {
        let code_mode = in_code_mode(&request.body);
        let run = |args: Value| {
            if code_mode {
                script(&format!("text((await tools.exec_command({args})).output)"))
            } else {
                call("exec_command", &args)
            }
        };
        let item = match action {
            Action::Fail(status) => return Reply::failure(status),
            Action::Say(text) => message(&text),
            Action::Tool(name, args) if code_mode => script(&format!(
                "const result = await tools.mcp__crewline__{name}({args});\n\
                 for (const block of result.content) text(block.text);"
            )),
            Action::Tool(name, args) => call(&format!("mcp__crewline.{name}"), &args),
            Action::Native(name, Value::String(input)) => freeform(&name, &input),
            Action::Native(name, input) => call(&name, &input),
            // Codex hands a command that outlasts `yield_time_ms` back as still running.
            Action::Shell(cmd) => run(json!({ "cmd": cmd, "yield_time_ms": 30_000 })),
            Action::BackgroundShell(cmd) => run(json!({ "cmd": cmd, "yield_time_ms": 250 })),
            Action::NeedsApproval(cmd) => run(json!({
                "cmd": cmd,
                "sandbox_permissions": "require_escalated",
                "justification": "The script asks for it.",
            })),
        };
        response(&item)
    }
}

fn message(text: &str) -> Value {
    let content = json!([{ "type": "output_text", "text": text }]);
    json!({ "type": "message", "role": "assistant", "content": content })
}

fn response(item: &Value) -> Reply {
    let id = unique_id("resp_");
    let usage = json!({ "input_tokens": 100, "output_tokens": 10, "total_tokens": 110 });
    Reply::Events(vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ])
}

fn is_scripted(item: &Value, type_suffix: &str) -> bool {
    item["call_id"].as_str().is_some_and(|id| id.starts_with(CALL_PREFIX))
        && item["type"].as_str().is_some_and(|kind| kind.ends_with(type_suffix))
}

/// Whether the model is offered `exec`, through which it must call other tools from JavaScript.
fn in_code_mode(body: &Value) -> bool {
    fn offers_exec(holder: &Value) -> bool {
        let is_exec = |tool: &Value| tool["type"] == "custom" && tool["name"] == "exec";
        list(&holder["tools"]).iter().any(|tool| is_exec(tool) || offers_exec(tool))
    }
    // Tools are listed at the top or in an input item, and either list may hold namespaces.
    offers_exec(body) || list(&body["input"]).iter().any(offers_exec)
}

fn call(name: &str, args: &Value) -> Value {
    let (namespace, name) = name.split_once('.').map_or((None, name), |(a, b)| (Some(a), b));
    json!({
        "type": "function_call",
        "call_id": unique_id(CALL_PREFIX),
        "namespace": namespace,
        "name": name,
        "arguments": args.to_string(),
    })
}

fn script(source: &str) -> Value {
    freeform("exec", source)
}

fn freeform(name: &str, input: &str) -> Value {
    let id = unique_id(CALL_PREFIX);
    json!({ "type": "custom_tool_call", "call_id": id, "name": name, "input": input })
}
