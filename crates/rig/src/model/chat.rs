//! The Chat Completions API, which most clients can use.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::Request;
use super::request::{list, prose};
use super::server::{Format, Reply, unique_id};
use super::step::Action;
use crate::client::{ASK_FIRST, Client};
use crate::http::Head;

pub(super) struct ChatCompletions(pub Client);

impl Format for ChatCompletions {
    fn serves(&self, path: &str) -> bool {
        path == "/v1/chat/completions"
    }

    fn side_answer(&self, _: &Head, body: &Value) -> Option<Reply> {
        list(&body["tools"]).is_empty().then(|| completion(json!({ "content": "Scripted" })))
    }

    fn conversation(&self, head: &Head, body: &Value, _: &[Request]) -> String {
        let header =
            if self.0 == Client::Kilo { "x-session-affinity" } else { "x-opencode-session-id" };
        if matches!(self.0, Client::Opencode | Client::Kilo) {
            return head.header(header).unwrap_or_default().to_owned();
        }
        // The others send no id, so the start of the first prompt stands for one. A prompt that follows a
        // failed request can be joined to it.
        let first = prose(list(&body["messages"]).iter().find(|it| it["role"] == "user"));
        let mut pieces =
            first.split("</system-reminder>").filter_map(|it| it.split("<system-reminder>").next());
        let (prompt, mut hasher) = (pieces.find(|it| !it.trim().is_empty()), DefaultHasher::new());
        prompt.unwrap_or_default().trim().chars().take(200).for_each(|it| it.hash(&mut hasher));
        format!("{:x}", hasher.finish())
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
            let mut input = json!({ "command": command });
            if matches!(self.0, Client::Kilo | Client::Copilot) {
                input["description"] = "Scripted".into();
            }
            let tool = match self.0 {
                Client::Qwen => "run_shell_command",
                _ => request.offered(&["terminal", "exec", "Bash", "bash"]),
            };
            call(tool, &input)
        };
        completion(match action {
            Action::Fail(status) => return Reply::final_failure(status),
            Action::Say(text) => json!({ "content": text }),
            Action::Tool(name, args) => {
                let names =
                    ["crewline-", "mcp__crewline__", "crewline_"].map(|it| format!("{it}{name}"));
                call(request.offered(&names.each_ref().map(String::as_str)), &args)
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
