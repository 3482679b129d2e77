//! The Messages API, as Claude Code uses it.

use serde_json::{Value, json};

use super::Request;
use super::request::{list, prose};
use super::server::{Format, Reply, unique_id};
use super::step::Action;
use crate::client::ASK_FIRST;
use crate::http::Head;

pub(super) struct Messages;

impl Format for Messages {
    fn serves(&self, path: &str) -> bool {
        // Bedrock's streaming format is not served, so the client retries without streaming, at
        // `/invoke`.
        path == "/v1/messages" || path.ends_with("/invoke")
    }

    fn side_answer(&self, _: &Head, body: &Value) -> Option<Reply> {
        let say = |text| message(json!({ "type": "text", "text": text }), body);
        // A request for a summary carries the main loop's tools, so only its text identifies it.
        if self.fresh(body).contains("CRITICAL: Respond with TEXT ONLY.") {
            return Some(say("<summary>A summary.</summary>"));
        }
        list(&body["tools"]).is_empty().then(|| say("ok"))
    }

    fn conversation(&self, head: &Head, _: &Value, _: &[Request]) -> String {
        let session = head.header("x-claude-code-session-id").unwrap_or_default();
        // A subagent shares its parent's session, and must not take its parent's steps.
        match head.header("x-claude-code-agent-id") {
            Some(agent) => format!("{session}/{agent}"),
            None => session.to_owned(),
        }
    }

    fn fresh(&self, body: &Value) -> String {
        let mut runs = list(&body["messages"]).rsplit(|message| message["role"] == "assistant");
        prose(runs.next().unwrap_or_default())
    }

    fn last_tool_result(&self, body: &Value) -> Option<String> {
        let mut blocks = list(&body["messages"]).iter().flat_map(|it| list(&it["content"]));
        blocks.rfind(|block| block["type"] == "tool_result").map(|block| prose([block]))
    }

    fn reply(&self, action: Action, request: &Request) -> Reply {
        let block = match action {
            Action::Fail(status) => return Reply::failure(status),
            Action::Say(text) => json!({ "type": "text", "text": text }),
            Action::Tool(name, args) => {
                // A headless turn is given the server, and a window has it from the plugin.
                let is_headless = request.text().contains("mcp__crewline__talk");
                let server = if is_headless { "crewline" } else { "plugin_crewline_crewline" };
                call(&format!("mcp__{server}__{name}"), args)
            }
            Action::Native(name, input) => call(&name, input),
            Action::Shell(command) => call("Bash", json!({ "command": command })),
            Action::BackgroundShell(command) => {
                call("Bash", json!({ "command": command, "run_in_background": true }))
            }
            Action::NeedsApproval(command) => {
                call("Bash", json!({ "command": format!("{ASK_FIRST}; {command}") }))
            }
        };
        message(block, &request.body)
    }
}

fn call(name: &str, input: Value) -> Value {
    json!({ "type": "tool_use", "id": unique_id("toolu_"), "name": name, "input": input })
}

fn message(mut block: Value, request: &Value) -> Reply {
    let is_text = block["type"] == "text";
    let stop_reason = if is_text { "end_turn" } else { "tool_use" };
    let usage = json!({ "input_tokens": 100, "output_tokens": 10 });
    let mut message = json!({
        "id": unique_id("msg_"),
        "type": "message",
        "role": "assistant",
        // Bedrock has the model in the path.
        "model": request["model"].as_str().unwrap_or("scripted-model"),
        "content": [],
        "usage": usage,
    });
    // After an error the client tries once more without streaming.
    if request["stream"] != true {
        message["content"] = json!([block]);
        message["stop_reason"] = json!(stop_reason);
        return Reply::Json(200, message);
    }
    let delta = if is_text {
        let text = std::mem::replace(&mut block["text"], json!(""));
        json!({ "type": "text_delta", "text": text })
    } else {
        let input = std::mem::replace(&mut block["input"], json!({}));
        json!({ "type": "input_json_delta", "partial_json": input.to_string() })
    };
    Reply::Events(vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ])
}
