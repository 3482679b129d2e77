//! Gemini CLI's transcripts: a file of JSON lines, in which a row is appended again when it changes.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::headless::chats;
use crate::client::headless::turn_log::{items, sum, text};
use crate::client::transcript::{
    Item, RequestUsage, Row, TranscriptFormat, TranscriptSource, text_of, time_in,
};

pub const FORMAT: TranscriptFormat = TranscriptFormat {
    location_vars: &["GEMINI_CLI_HOME"],
    source: TranscriptSource::Lines(find),
    parse,
    plan_tools: &["write_todos"],
    resume_arg: "--resume",
};

/// What follows this in a prompt is the content of the files that the person named with `@`.
const ATTACHED_FILES: &str = "--- Content from referenced files ---";

/// Resuming can leave a second, nearly empty file for a conversation, so the largest is taken.
fn find(dir: &Path, conversation: &str) -> Option<PathBuf> {
    let size = |file: &PathBuf| file.metadata().map_or(0, |it| it.len());
    chats::all_files_of(dir, conversation).into_iter().max_by_key(size)
}

fn parse(row: &Value) -> Row {
    let id = row["id"].as_str().map(str::to_owned);
    let mut parsed = Row { at: time_in(&row["timestamp"]), id, ..Row::default() };
    let said = text_of(&row["content"]);
    match text(&row["type"]) {
        "user" if said.starts_with("<session_context>") => {}
        "user" => {
            let typed = said.split(ATTACHED_FILES).next().unwrap_or_default();
            parsed.items.push(Item::Input(typed.into()));
        }
        "gemini" => {
            parsed.items.push(Item::Answer(said));
            for call in items(&row["toolCalls"]) {
                parsed.items.push(Item::Call {
                    tool: text(&call["name"]).into(),
                    input: call["args"].clone(),
                });
                let response = &call["result"][0]["functionResponse"]["response"];
                let output = response["output"].as_str().or(response["error"].as_str());
                parsed.items.extend(output.map(|it| Item::Output(it.into())));
            }
            parsed.request = usage(row);
        }
        "error" => parsed.items.push(Item::Error(said)),
        _ => {}
    }
    parsed
}

fn usage(row: &Value) -> Option<RequestUsage> {
    let used = &row["tokens"];
    Some(RequestUsage {
        id: row["id"].as_str()?.into(),
        model: row["model"].as_str().map(str::to_owned),
        input: used["input"].as_i64()?,
        output: sum(used, &["output", "thoughts"])?,
        cached: used["cached"].as_i64().unwrap_or_default(),
        cost: None,
    })
}
