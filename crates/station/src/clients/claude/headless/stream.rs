//! Reading Claude Code's stream-json events into a turn's log.

use std::collections::{HashMap, HashSet};

use crewline_protocol::ops::{Blocker, FailureCause};
use serde_json::Value;

use crate::client::blockers::{in_response, usage_limit};
use crate::client::headless::turn_log::{TokenUsage, TurnLog, items, sum, text};

#[derive(Default)]
pub struct ClaudeStream {
    /// The tool name of each unfinished call, by call id.
    calls: HashMap<String, String>,
    /// The usage limit that was reached, if any. The turn may still continue on paid extra usage.
    limit: Option<Blocker>,
    /// The ids of the calls that asked for a permission. Their decisions have been logged.
    pub asked: HashSet<String>,
}

impl ClaudeStream {
    pub fn event(&mut self, event: &Value, log: &mut TurnLog) {
        match (text(&event["type"]), text(&event["subtype"])) {
            ("system", "init") => {
                log.conversation = event["session_id"].as_str().map(str::to_owned)
            }
            ("system", "api_retry") => {
                log.diagnostic(&format!("the API failed ({}); retrying", text(&event["error"])));
            }
            ("assistant" | "user", _) => {
                items(&event["message"]["content"]).iter().for_each(|it| self.block(it, log))
            }
            ("rate_limit_event", _) => {
                let limit = &event["rate_limit_info"];
                let is_reached = limit["status"] == "rejected";
                self.limit = is_reached.then(|| usage_limit(limit["resetsAt"].as_i64()));
            }
            ("result", _) => result(event, self, log),
            _ => {}
        }
    }

    fn block(&mut self, block: &Value, log: &mut TurnLog) {
        match text(&block["type"]) {
            "text" => log.show(text(&block["text"])),
            "tool_use" => {
                log.called(text(&block["name"]), &block["input"]);
                self.calls.insert(text(&block["id"]).into(), text(&block["name"]).into());
            }
            "tool_result" => {
                let tool = self.calls.remove(text(&block["tool_use_id"])).unwrap_or_default();
                let said = block["content"].as_str().unwrap_or(text(&block["content"][0]["text"]));
                let changes = ["Bash", "Edit", "Write", "NotebookEdit"].contains(&tool.as_str());
                match block["is_error"] == true {
                    true if changes && said.contains("No such tool available") => {
                        log.denied(&format!("{tool}, which it does not have"));
                    }
                    true => log.tool_failed(said),
                    // Loading a tool's description does not count as progress.
                    false if tool == "ToolSearch" => {}
                    false => log.tool_worked(),
                }
            }
            _ => {}
        }
    }
}

fn result(event: &Value, stream: &ClaudeStream, log: &mut TurnLog) {
    let denials = items(&event["permission_denials"]).iter();
    for denial in denials.filter(|it| !stream.asked.contains(text(&it["tool_use_id"]))) {
        let input = &denial["tool_input"];
        let what = ["command", "file_path", "path"].iter().find_map(|key| input[key].as_str());
        log.denied(&format!("{} {}", text(&denial["tool_name"]), what.unwrap_or_default()));
    }
    // An API error has the subtype `success` too.
    log.has_succeeded = event["is_error"] == false && event["subtype"] == "success";
    if log.has_succeeded {
        log.last_message = event["result"].as_str().map(str::to_owned);
    } else {
        let status = event["api_error_status"].as_i64();
        let is_limited = status == Some(429) || event["api_error"] == "usage_limit_reached";
        log.blocker = match stream.limit.filter(|_| is_limited) {
            None if event["terminal_reason"] == "prompt_too_long" => {
                Some(FailureCause::ContextFull.into())
            }
            limit => limit.or_else(|| in_response(status, text(&event["api_error"]))),
        };
        let causes = [&event["result"], &event["errors"][0], &event["subtype"]];
        log.failed(causes.into_iter().find_map(Value::as_str).unwrap_or_default());
    }
    let count = |(model, used): (&String, &Value)| TokenUsage {
        model: Some(model.clone()),
        input: sum(used, &["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"]),
        output: used["outputTokens"].as_i64(),
        cached: used["cacheReadInputTokens"].as_i64(),
        cost: used["costUSD"].as_f64(),
        is_cumulative: true,
    };
    log.usage = event["modelUsage"].as_object().into_iter().flatten().map(count).collect();
}
