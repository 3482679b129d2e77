//! Qwen Code's transcripts: a file of JSON lines for each session.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::client::headless::archive::is_plain_id;
use crate::client::headless::turn_log::{items, sum, text};
use crate::client::transcript::{
    Item, RequestUsage, Row, TranscriptFormat, TranscriptSource, paths_in, time_in,
};
use crate::seats::frame;

pub const FORMAT: TranscriptFormat = TranscriptFormat {
    location_vars: &["QWEN_HOME"],
    source: TranscriptSource::Lines(find),
    parse,
    plan_tools: &["todo_write"],
    resume_arg: "--resume",
};

/// The folders of a project that hold the user's conversations, and headless agents' between turns.
pub const USER_CHATS: &str = "chats";
pub const AGENT_CHATS: &str = "crewline-chats";

pub fn find(dir: &Path, conversation: &str) -> Option<PathBuf> {
    let name = is_plain_id(conversation).then(|| format!("{conversation}.jsonl"))?;
    let folders = paths_in(dir.join("projects"))
        .flat_map(|it| [USER_CHATS, AGENT_CHATS].map(|chats| it.join(chats)));
    folders.map(|folder| folder.join(&name)).find(|file| file.is_file())
}

/// The text of a message that came by the session's inbox, as it was sent.
pub fn inbox_message(row: &Value) -> Option<String> {
    let shown = text(&row["message"]["parts"][0]["text"]);
    let tagged = shown
        .strip_prefix("<cross_session_message ")
        .filter(|_| row["subtype"] == "notification")?;
    let (sent, _) = tagged.split_once(">\n")?.1.split_once("\n</cross_session_message>")?;
    Some(sent.replace("&lt;", "<"))
}

pub fn failed_request(row: &Value) -> Option<&str> {
    let event = &row["systemPayload"]["uiEvent"];
    event["error_message"].as_str().filter(|_| event["event.name"] == "qwen-code.api_error")
}

fn parse(row: &Value) -> Row {
    let parts = items(&row["message"]["parts"]);
    let texts =
        parts.iter().filter(|it| it["thought"] != true).filter_map(|it| it["text"].as_str());
    let (said, mut found) = (Vec::from_iter(texts).join("\n"), Vec::new());
    match (inbox_message(row), text(&row["type"])) {
        (Some(sent), _) if frame::wake_in(&sent).is_some() => found.push(Item::Wake(sent)),
        (Some(sent), _) => found.push(Item::FromPeer(sent)),
        (None, "user") if row["provenance"] != "system" => found.push(Item::Input(said)),
        (None, "assistant") => found.push(Item::Answer(said)),
        _ => found.extend(failed_request(row).map(|error| Item::Error(error.into()))),
    }
    for part in parts {
        let (call, response) = (&part["functionCall"], &part["functionResponse"]["response"]);
        found.extend(
            call["name"]
                .as_str()
                .map(|tool| Item::Call { tool: tool.into(), input: call["args"].clone() }),
        );
        found.extend(
            response["output"]
                .as_str()
                .or(response["error"].as_str())
                .map(|it| Item::Output(it.into())),
        );
    }
    Row { at: time_in(&row["timestamp"]), id: None, items: found, request: usage(row) }
}

fn usage(row: &Value) -> Option<RequestUsage> {
    let used = &row["usageMetadata"];
    Some(RequestUsage {
        id: row["uuid"].as_str()?.into(),
        model: row["model"].as_str().map(str::to_owned),
        input: used["promptTokenCount"].as_i64()?,
        output: sum(used, &["candidatesTokenCount"])?,
        cached: used["cachedContentTokenCount"].as_i64().unwrap_or_default(),
        cost: None,
    })
}
