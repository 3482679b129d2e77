//! The Chat Completions API, as opencode, Hermes and OpenClaw use it.

use serde_json::{Value, json};

use super::Request;
use super::request::{list, prose};
use super::server::{Format, Reply, unique_id};
use super::step::Action;
use crate::client::ASK_FIRST;
use crate::http::Head;

pub(super) struct ChatCompletions;

impl Format for ChatCompletions {
    fn serves(&self, path: &str) -> bool {
        path == "/v1/chat/completions"
    }

    fn side_answer(&self, _: &Head, body: &Value) -> Option<Reply> {
        list(&body["tools"]).is_empty().then(|| completion(json!({ "content": "Scripted" })))
    }

    fn conversation(&self, head: &Head, _: &Value, _: &[Request]) -> String {
        head.header("x-opencode-session-id").unwrap_or_default().to_owned()
    }

    fn fresh(&self, body: &Value) -> String {
        let mut runs = list(&body["messages"]).rsplit(|message| message["role"] == "assistant");
        prose(runs.next().unwrap_or_default().iter().filter(|it| it["role"] != "system"))
    }

    fn last_tool_result(&self, body: &Value) -> Option<String> {
        list(&body["messages"]).iter().rfind(|it| it["role"] == "tool").map(|it| prose([it]))
    }

    fn reply(&self, action: Action, request: &Request) -> Reply {
        let run = |command: String| {
            call(request.offered(&["terminal", "exec", "bash"]), &json!({ "command": command }))
        };
        completion(match action {
            Action::Fail(status) => return Reply::final_failure(status),
            Action::Say(text) => json!({ "content": text }),
            Action::Tool(name, args) => {
                let names = [format!("mcp__crewline__{name}"), format!("crewline_{name}")];
                call(request.offered(&[&names[0], &names[1]]), &args)
            }
            Action::Native(name, args) => call(&name, &args),
            Action::Shell(command) => run(command),
            // The tool has no such mode, and waits for whatever holds its output open.
            Action::BackgroundShell(command) => run(format!("({command}\n) >/dev/null 2>&1 &")),
            Action::NeedsApproval(command) => run(format!("{ASK_FIRST}; {command}")),
        })
    }
}

fn call(name: &str, args: &Value) -> Value {
    let function = json!({ "name": name, "arguments": args.to_string() });
    let id = unique_id("call_");
    json!({ "tool_calls": [{ "index": 0, "id": id, "type": "function", "function": function }] })
}

fn completion(mut delta: Value) -> Reply {
    let reason = if delta["content"].is_string() { "stop" } else { "tool_calls" };
    delta["role"] = json!("assistant");
    let chunk = json!({
        "id": unique_id("chatcmpl_"),
        "object": "chat.completion.chunk",
        "choices": [{ "index": 0, "delta": delta, "finish_reason": reason }],
        "usage": { "prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110 },
    });
    Reply::Data(vec![chunk.to_string(), "[DONE]".to_owned()])
}
