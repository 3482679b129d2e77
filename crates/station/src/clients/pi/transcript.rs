//! Pi's transcripts: a file of JSON lines for each session.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::client::headless::turn_log::{items, sum, text};
use crate::client::transcript::{
    Item, RequestUsage, Row, TranscriptFormat, TranscriptSource, paths_in, text_of, time_in,
};

pub const FORMAT: TranscriptFormat = TranscriptFormat {
    location_vars: &["PI_CODING_AGENT_DIR"],
    source: TranscriptSource::Lines(find),
    parse,
    plan_tools: &[],
    resume_arg: "--session",
};

pub fn find(dir: &Path, conversation: &str) -> Option<PathBuf> {
    let ending = format!("_{conversation}.jsonl");
    paths_in(dir.join("sessions"))
        .flat_map(paths_in)
        .find(|it| it.to_string_lossy().ends_with(&ending))
}

fn parse(row: &Value) -> Row {
    let (message, mut found) = (&row["message"], Vec::new());
    let said = text_of(&message["content"]);
    match text(&message["role"]) {
        _ if row["customType"] == "crewline" => found.push(Item::Wake(text_of(&row["content"]))),
        "user" => found.push(Item::Input(said)),
        "toolResult" => found.push(Item::Output(said)),
        "assistant" => {
            found.push(Item::Answer(said));
            let calls = items(&message["content"]).iter().filter(|it| it["type"] == "toolCall");
            found.extend(calls.map(|it| Item::Call {
                tool: text(&it["name"]).into(),
                input: it["arguments"].clone(),
            }));
            found.extend(message["errorMessage"].as_str().map(|it| Item::Error(it.into())));
        }
        _ => {}
    }
    let request = usage(message).map(|usage| RequestUsage { id: text(&row["id"]).into(), ..usage });
    Row { at: time_in(&row["timestamp"]), id: None, items: found, request }
}

/// The usage of the request that gave a message. It has no id.
pub fn usage(message: &Value) -> Option<RequestUsage> {
    let used = &message["usage"];
    Some(RequestUsage {
        id: String::new(),
        model: Some(format!("{}/{}", message["provider"].as_str()?, message["model"].as_str()?)),
        // A request that has failed has no input.
        input: sum(used, &["input", "cacheRead", "cacheWrite"]).filter(|tokens| *tokens > 0)?,
        output: used["output"].as_i64()?,
        cached: used["cacheRead"].as_i64().unwrap_or_default(),
        // Pi gives 0 for a model whose price it does not know.
        cost: used["cost"]["total"].as_f64().filter(|cost| *cost > 0.0),
    })
}
