//! Copilot CLI's transcripts: a folder for each session, with a file of JSON lines.

use std::path::{Path, PathBuf};

use crewline_protocol::ops::Blocker;
use serde_json::Value;

use crate::client::blockers::in_response;
use crate::client::headless::archive::is_plain_id;
use crate::client::headless::turn_log::text;
use crate::client::transcript::{
    Item, RequestUsage, Row, TranscriptFormat, TranscriptSource, time_in,
};

pub const FORMAT: TranscriptFormat = TranscriptFormat {
    location_vars: &["COPILOT_HOME"],
    source: TranscriptSource::Lines(find),
    parse,
    plan_tools: &[],
    resume_arg: "--resume",
};

/// The folders that hold the user's conversations, and headless agents' between turns.
pub const USER_SESSIONS: &str = "session-state";
pub const AGENT_SESSIONS: &str = "crewline-sessions";
pub const FILE: &str = "events.jsonl";

pub fn find(dir: &Path, conversation: &str) -> Option<PathBuf> {
    let files =
        [USER_SESSIONS, AGENT_SESSIONS].map(|it| dir.join(it).join(conversation).join(FILE));
    files.into_iter().find(|file| is_plain_id(conversation) && file.is_file())
}

/// Finds the blocker in the data of a `session.error` row.
pub fn blocker_in(error: &Value) -> Option<Blocker> {
    let status =
        if error["errorType"] == "quota" { Some(402) } else { error["statusCode"].as_i64() };
    in_response(status, text(&error["message"]))
}

fn parse(row: &Value) -> Row {
    let data = &row["data"];
    let item = match text(&row["type"]) {
        _ if !row["agentId"].is_null() => None,
        "user.message" => Some(Item::Input(text(&data["content"]).into())),
        "assistant.message" => Some(Item::Answer(text(&data["content"]).into())),
        "tool.execution_start" => Some(Item::Call {
            tool: text(&data["toolName"]).into(),
            input: data["arguments"].clone(),
        }),
        "tool.execution_complete" => data["result"]["content"]
            .as_str()
            .or(data["error"]["message"].as_str())
            .map(|it| Item::Output(it.into())),
        "session.error" => Some(Item::Error(text(&data["message"]).into())),
        _ => None,
    };
    Row {
        at: time_in(&row["timestamp"]),
        id: None,
        items: Vec::from_iter(item),
        request: usage(row),
    }
}

/// The usage in a row. Its `cost` counts premium requests, not money.
pub fn usage(row: &Value) -> Option<RequestUsage> {
    let used = Some(&row["data"]["usage"]).filter(|_| row["type"] == "session.usage_record")?;
    Some(RequestUsage {
        id: row["id"].as_str()?.into(),
        model: used["model"].as_str().map(str::to_owned),
        input: used["inputTokens"].as_i64()?,
        output: used["outputTokens"].as_i64()?,
        cached: used["cacheReadTokens"].as_i64().unwrap_or_default(),
        cost: None,
    })
}
