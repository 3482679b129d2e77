//! A turn over Gemini CLI's one-way stream-json, for a user whose hooks or rules its ACP mode would skip.

use std::collections::HashMap;

use crewline_protocol::Result;
use serde_json::Value;

use super::policy::{CHANGING_TOOLS, PLAN_TOOLS};
use crate::client::headless::adapter::{Command, Setting};
use crate::client::headless::turn_log::{Count, TurnLog, text};

pub async fn run_turn(setting: &Setting, mut command: Command, prompt: &str) -> Result<()> {
    command
        .args(["--output-format=stream-json"])
        .option("--resume", setting.conversation.as_deref());
    let mut client = setting.start(&command)?;
    client.on_stderr = |line, log| {
        log.is_lost |= line.contains("Error resuming session");
        log.complained(line);
    };
    client.write(without_mentions(prompt).into_bytes());
    client.close_input();
    let mut stream = Stream::default();
    loop {
        let event = client.next().await?;
        stream.event(&event, &mut setting.log());
        if event["type"] == "result" {
            client.close().await;
            return Ok(());
        }
    }
}

/// Nothing but a backslash keeps Gemini CLI from reading the file that `@path` names.
fn without_mentions(prompt: &str) -> String {
    const NOTE: &str = "A backslash has been put before each at sign, and is no part of the text.";
    if prompt.contains('@') { prompt.replace('@', "\\@") + NOTE } else { prompt.to_owned() }
}

#[derive(Default)]
struct Stream {
    /// What the model has said since its last call.
    saying: String,
    /// Each open call's tool, by its id.
    calls: HashMap<String, String>,
}

impl Stream {
    fn event(&mut self, event: &Value, log: &mut TurnLog) {
        let (kind, why) = (text(&event["type"]), text(&event["error"]["message"]));
        if kind != "message" {
            log.said(&std::mem::take(&mut self.saying));
        }
        match kind {
            "init" => log.conversation = event["session_id"].as_str().map(str::to_owned),
            "message"
                if event["role"] == "assistant"
                    && self.saying.len() <= crewline_protocol::limits::BODY_BYTES =>
            {
                self.saying += text(&event["content"]);
            }
            "tool_use" => {
                log.called(text(&event["tool_name"]), &event["parameters"]);
                self.calls.insert(text(&event["tool_id"]).into(), text(&event["tool_name"]).into());
            }
            "tool_result" => {
                let tool = self.calls.remove(text(&event["tool_id"])).unwrap_or_default();
                // A tool that would be denied whatever its arguments is not offered at all.
                let is_withheld = event["error"]["type"] == "tool_not_registered"
                    && PLAN_TOOLS.iter().chain(&CHANGING_TOOLS).any(|it| *it == tool);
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
            "error" => log.complained(text(&event["message"])),
            "result" => {
                log.has_succeeded = event["status"] == "success";
                if !log.has_succeeded {
                    log.failed(why);
                }
                let count = |(model, used): (&String, &Value)| Count {
                    model: Some(model.clone()),
                    input: used["input_tokens"].as_i64(),
                    output: used["output_tokens"].as_i64(),
                    cached: used["cached"].as_i64(),
                    ..Count::default()
                };
                log.usage =
                    event["stats"]["models"].as_object().into_iter().flatten().map(count).collect();
            }
            _ => {}
        }
    }
}
