//! Codex's transcripts, which are its rollouts.
//!
//! Messages come from events, since the model's own items also hold the context that Codex adds.

use std::path::{Path, PathBuf};

use crewline_protocol::WakeId;
use serde_json::{Value, json};

use crate::client::headless::turn_log::text;
use crate::client::transcript::{
    Item, RequestUsage, Row, TranscriptFormat, TranscriptSource, paths_in, text_of, time_in,
};

pub const FORMAT: TranscriptFormat = TranscriptFormat {
    location_vars: &[super::HOME_VAR],
    source: TranscriptSource::Lines(find),
    parse,
    plan_tools: &["update_plan", PLAN_MODE],
    resume_arg: "resume",
};

/// The name under which the result of plan mode is shown as a call.
const PLAN_MODE: &str = "plan";

fn find(home: &Path, thread: &str) -> Option<PathBuf> {
    let ending = format!("-{thread}.jsonl");
    let days = paths_in(home.join("sessions")).flat_map(paths_in).flat_map(paths_in);
    let mut files = paths_in(home.join("archived_sessions")).chain(days.flat_map(paths_in));
    files.find(|file| file.to_string_lossy().ends_with(&ending))
}

fn parse(row: &Value) -> Row {
    let payload = &row["payload"];
    let call = |input| Some(Item::Call { tool: text(&payload["name"]).into(), input });
    let item = match text(&payload["type"]) {
        "item_completed" => message(&payload["item"]),
        "function_call" => call(text(&payload["arguments"]).parse().unwrap_or_default()),
        "custom_tool_call" => call(payload["input"].clone()),
        // A wake's mail reaches the model as the output of a tool that it never called.
        "function_call_output" if payload["namespace"] == "agent" => {
            Some(Item::Wake(text_of(&payload["output"])))
        }
        "function_call_output" | "custom_tool_call_output" => {
            Some(Item::Output(text_of(&payload["output"])))
        }
        "task_complete" => payload["error"]["message"].as_str().map(|it| Item::Error(it.into())),
        _ => None,
    };
    let request = usage(payload).filter(|_| row["type"] == "token_usage_record");
    Row { at: time_in(&row["timestamp"]), id: None, items: Vec::from_iter(item), request }
}

fn message(item: &Value) -> Option<Item> {
    let said = text_of(&item["content"]);
    match text(&item["type"]) {
        // This is only the headline of a wake, for the person to see.
        "UserMessage"
            if WakeId::parse(text(&item["client_id"])).is_some() && !said.contains('\n') =>
        {
            None
        }
        "UserMessage" => Some(Item::Input(said)),
        "AgentMessage" => Some(Item::Answer(said)),
        "Plan" => {
            Some(Item::Call { tool: PLAN_MODE.into(), input: json!({ "plan": item["text"] }) })
        }
        _ => None,
    }
}

fn usage(record: &Value) -> Option<RequestUsage> {
    let used = &record["usage"];
    Some(RequestUsage {
        id: record["response_id"].as_str()?.into(),
        model: record["model"].as_str().map(str::to_owned),
        input: used["input_tokens"].as_i64()?,
        output: used["output_tokens"].as_i64()?,
        cached: used["cached_input_tokens"].as_i64().unwrap_or_default(),
        cost: None,
    })
}
