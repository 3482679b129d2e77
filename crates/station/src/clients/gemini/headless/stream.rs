//! A turn over Gemini CLI's one-way stream-json. It is used when ACP mode would skip the user's
//! hooks or rules.

use std::collections::HashMap;

use crewline_protocol::Result;
use serde_json::Value;

use super::policy::{PLAN_TOOLS, WRITE_TOOLS};
use crate::client::headless::adapter::{Command, LaunchContext};
use crate::client::headless::turn_log::{TokenUsage, TurnLog, text};

pub async fn run_turn(context: &LaunchContext, mut command: Command, prompt: &str) -> Result<()> {
    command
        .args(["--output-format=stream-json"])
        .option("--resume", context.conversation.as_deref());
    let mut client = context.start(&command)?;
    client.on_stderr = |line, log| {
        log.is_lost |= line.contains("Error resuming session");
        log.diagnostic(line);
    };
    client.write(without_mentions(prompt).into_bytes());
    client.close_input();
    let mut stream = GeminiStream::default();
    loop {
        let event = client.next().await?;
        stream.event(&event, &mut context.log());
        if event["type"] == "result" {
            client.close().await;
            return Ok(());
        }
    }
}

/// Escapes each `@` with a backslash. Nothing else stops Gemini CLI from reading the file that
/// `@path` names.
fn without_mentions(prompt: &str) -> String {
    const NOTE: &str = "A backslash has been put before each at sign, and is no part of the text.";
    if prompt.contains('@') { prompt.replace('@', "\\@") + NOTE } else { prompt.to_owned() }
}

#[derive(Default)]
struct GeminiStream {
    /// What the model has said since its last call.
    pending_text: String,
    /// The tool name of each unfinished call, by call id.
    calls: HashMap<String, String>,
}

impl GeminiStream {
    fn event(&mut self, event: &Value, log: &mut TurnLog) {
        let (kind, why) = (text(&event["type"]), text(&event["error"]["message"]));
        if kind != "message" {
            log.said(&std::mem::take(&mut self.pending_text));
        }
        match kind {
            "init" => log.conversation = event["session_id"].as_str().map(str::to_owned),
            "message"
                if event["role"] == "assistant"
                    && self.pending_text.len() <= crewline_protocol::limits::BODY_BYTES =>
            {
                self.pending_text += text(&event["content"]);
            }
            "tool_use" => {
                log.called(text(&event["tool_name"]), &event["parameters"]);
                self.calls.insert(text(&event["tool_id"]).into(), text(&event["tool_name"]).into());
            }
            "tool_result" => {
                let tool = self.calls.remove(text(&event["tool_id"])).unwrap_or_default();
                // A tool that would be denied whatever its arguments is not offered at all.
                let is_withheld = event["error"]["type"] == "tool_not_registered"
                    && PLAN_TOOLS.iter().chain(&WRITE_TOOLS).any(|it| *it == tool);
                if event["status"] == "success" {
                    log.tool_worked();
                } else if is_withheld {
                    log.denied(&format!("{tool}, which it does not have"));
                } else if why.contains("denied by policy")
                    || why.contains("requires user confirmation")
                {
                    log.denied(&format!("{tool}: {why}"));
                } else {
                    log.tool_failed(why);
                }
            }
            "error" => log.diagnostic(text(&event["message"])),
            "result" => {
                log.has_succeeded = event["status"] == "success";
                if !log.has_succeeded {
                    log.failed(why);
                }
                let count = |(model, used): (&String, &Value)| TokenUsage {
                    model: Some(model.clone()),
                    input: used["input_tokens"].as_i64(),
                    output: used["output_tokens"].as_i64(),
                    cached: used["cached"].as_i64(),
                    ..TokenUsage::default()
                };
                log.usage =
                    event["stats"]["models"].as_object().into_iter().flatten().map(count).collect();
            }
            _ => {}
        }
    }
}
