//! Claude Code's transcripts: `projects/FOLDER/SESSION.jsonl`, with a row for each content block.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::client::headless::turn_log::{items, sum, text};
use crate::client::transcript::{
    Item, RequestUsage, Row, TranscriptFormat, TranscriptSource, paths_in, text_of, time_in,
};

pub const FORMAT: TranscriptFormat = TranscriptFormat {
    location_vars: &[super::CONFIG_VAR],
    source: TranscriptSource::Lines(find),
    parse,
    plan_tools: &["TodoWrite", "ExitPlanMode"],
    resume_arg: "--resume",
};

/// How the text starts that Claude Code itself writes in the user's role.
const OWN_TEXTS: [&str; 5] =
    ["<local-command-", "<bash-", "<task-notification", "<system-reminder", "[Request interrupted"];

fn find(dir: &Path, session: &str) -> Option<PathBuf> {
    let files = paths_in(dir.join("projects")).map(|it| it.join(format!("{session}.jsonl")));
    files
        .filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file)))
        .max()
        .map(|it| it.1)
}

fn parse(row: &Value) -> Row {
    let mut parsed = Row { at: time_in(&row["timestamp"]), ..Row::default() };
    let (message, attachment) = (&row["message"], &row["attachment"]);
    match text(&row["type"]) {
        _ if row["isSidechain"] == true || row["isCompactSummary"] == true => {}
        "user" => {
            let results =
                items(&message["content"]).iter().filter(|it| it["type"] == "tool_result");
            parsed.items.extend(results.map(|it| Item::Output(text_of(&it["content"]))));
            parsed.items.extend(input(row, text_of(&message["content"])));
        }
        // What arrives in the middle of a turn is recorded as an attachment.
        "attachment" if attachment["type"] == "queued_command" => {
            parsed.items.extend(input(attachment, text_of(&attachment["prompt"])));
        }
        "assistant" if row["isApiErrorMessage"] == true => {
            parsed.items.push(Item::Error(text_of(&message["content"])));
        }
        "assistant" => {
            parsed.items.extend(items(&message["content"]).iter().filter_map(block));
            parsed.request = usage(message);
        }
        _ => {}
    }
    parsed
}

fn input(row: &Value, said: String) -> Option<Item> {
    match row["origin"]["kind"].as_str() {
        Some(kind @ ("peer" | "channel")) => {
            let body = row["origin"]["body"].as_str().map_or(said, str::to_owned);
            // Another session could imitate a wake, but only the bridge is this session's own child.
            let is_wake = kind == "channel" || row["origin"]["selfSent"] == true;
            return Some(if is_wake { Item::Wake(body) } else { Item::FromPeer(body) });
        }
        Some("human") | None if row["isMeta"] != true => {}
        _ => return None,
    }
    let tag = |name| said.split_once(&format!("<{name}>"))?.1.split_once(&format!("</{name}>"));
    if said.starts_with("<command-") {
        let (name, args) = (tag("command-name")?.0, tag("command-args")?.0);
        return (!args.is_empty()).then(|| Item::Input(format!("{name} {args}")));
    }
    (!OWN_TEXTS.iter().any(|start| said.starts_with(start))).then_some(Item::Input(said))
}

fn block(block: &Value) -> Option<Item> {
    match text(&block["type"]) {
        "text" => Some(Item::Answer(text(&block["text"]).into())),
        "tool_use" => {
            Some(Item::Call { tool: text(&block["name"]).into(), input: block["input"].clone() })
        }
        _ => None,
    }
}

fn usage(message: &Value) -> Option<RequestUsage> {
    let used = &message["usage"];
    let input =
        sum(used, &["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"]);
    Some(RequestUsage {
        id: message["id"].as_str()?.into(),
        model: message["model"].as_str().map(str::to_owned),
        // A message that Claude Code made up itself has no input.
        input: input.filter(|tokens| *tokens > 0)?,
        output: used["output_tokens"].as_i64()?,
        cached: used["cache_read_input_tokens"].as_i64().unwrap_or_default(),
        cost: None,
    })
}
