//! opencode's transcripts. It keeps them in a database, so they are read with `opencode export`.

use jiff::Timestamp;
use serde_json::Value;

use super::Flavor;
use crate::client::headless::turn_log::{items, sum, text};
use crate::client::transcript::{Item, RequestUsage, Row, TranscriptFormat, TranscriptSource};

pub const fn format(flavor: &Flavor) -> TranscriptFormat {
    TranscriptFormat {
        location_vars: flavor.location_vars,
        source: TranscriptSource::Export(&["export", "--pure"]),
        parse,
        plan_tools: &["todowrite"],
        resume_arg: "--session",
    }
}

fn parse(message: &Value) -> Row {
    let info = &message["info"];
    let at = info["time"]["created"].as_i64().and_then(|at| Timestamp::from_millisecond(at).ok());
    let mut row = Row { at, request: usage(info), ..Row::default() };
    // A summary of the conversation so far is written as an answer.
    let parts = items(&message["parts"])
        .iter()
        .filter(|it| it["synthetic"] != true && info["summary"] != true);
    for part in parts {
        let (said, state) = (text(&part["text"]).to_owned(), &part["state"]);
        match text(&part["type"]) {
            "text" if info["role"] == "user" => row.items.push(Item::Input(said)),
            "text" => row.items.push(Item::Answer(said)),
            "tool" => {
                row.items.push(Item::Call {
                    tool: text(&part["tool"]).into(),
                    input: state["input"].clone(),
                });
                let output = state["output"].as_str().or(state["error"].as_str());
                row.items.extend(output.map(|it| Item::Output(it.into())));
            }
            _ => {}
        }
    }
    row.items.extend(info["error"]["data"]["message"].as_str().map(|it| Item::Error(it.into())));
    row
}

fn usage(info: &Value) -> Option<RequestUsage> {
    let used = &info["tokens"];
    let input = used["input"].as_i64()?.saturating_add(sum(&used["cache"], &["read", "write"])?);
    Some(RequestUsage {
        id: info["id"].as_str()?.into(),
        model: Some(format!("{}/{}", info["providerID"].as_str()?, info["modelID"].as_str()?)),
        // A request that is under way, or has failed, has no input.
        input: Some(input).filter(|tokens| *tokens > 0)?,
        output: sum(used, &["output", "reasoning"])?,
        cached: used["cache"]["read"].as_i64().unwrap_or_default(),
        // opencode gives 0 for a model whose price it does not know.
        cost: info["cost"].as_f64().filter(|cost| *cost > 0.0),
    })
}
