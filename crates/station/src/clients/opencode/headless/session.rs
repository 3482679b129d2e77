//! An agent's opencode session.
//!
//! It is a child session, because `opencode --continue` opens the latest one that has no parent.

use std::path::Path;

use crewline_protocol::{Code, Error, Result};
use reqwest::Method;
use serde_json::{Value, json};

use super::rules::Rule;
use super::server::Server;
use crate::client::headless::adapter::{Command, Setting};
use crate::client::headless::turn_log::{Count, items, sum, text};

/// No session has this id.
const PARENT: &str = "ses_crewline";

/// Makes or finds the session and gives it `rules`. `dir` is the folder that opencode runs in.
pub async fn open(setting: &Setting, server: &Server, dir: &Path, rules: &[Rule]) -> Result<Value> {
    let rules = json!(rules);
    let Some(id) = &setting.conversation else {
        // A title would otherwise cost a request.
        let session = json!({ "title": "Crewline", "parentID": PARENT, "permission": rules });
        return server.send(Method::POST, "/session", Some(session)).await;
    };
    let path = format!("/session/{}", checked(id)?);
    let session = server.get(&path).await?;
    if Path::new(text(&session["directory"])) != crate::home::folder::resolved(dir) {
        return Err(setting.lost("opencode does not have it in this folder"));
    }
    if session["parentID"].is_null() {
        set_parent(setting, id, &format!("'{PARENT}'")).await?;
    }
    // New rules are added to the end, where they decide.
    if !items(&session["permission"]).ends_with(items(&rules)) {
        server.send(Method::PATCH, &path, Some(json!({ "permission": rules }))).await?;
    }
    Ok(session)
}

/// A window takes no prompt in a child session. The next turn gives it its parent back.
pub async fn free_for_a_window(setting: &Setting, id: &str) -> Result<()> {
    set_parent(setting, id, "NULL").await
}

/// Its API cannot change a parent.
async fn set_parent(setting: &Setting, id: &str, parent: &str) -> Result<()> {
    let query = format!("UPDATE session SET parent_id = {parent} WHERE id = '{}'", checked(id)?);
    setting.output(&Command::of(["db", &query])).await.map(drop)
}

/// The id comes from the hub, and goes into a path and a query.
fn checked(id: &str) -> Result<&str> {
    let is_valid = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_valid
        .then_some(id)
        .ok_or_else(|| Error::new(Code::ClientFailed, "that is no opencode session's id"))
}

/// What a session has used between two looks at it.
pub fn used(before: &Value, now: &Value, model: &str) -> Count {
    let change = |count: fn(&Value) -> Option<i64>| {
        Some(count(&now["tokens"])? - count(&before["tokens"]).unwrap_or(0))
    };
    let cost = now["cost"].as_f64().map(|cost| cost - before["cost"].as_f64().unwrap_or(0.0));
    Count {
        model: Some(model.to_owned()),
        input: change(|it| Some(it["input"].as_i64()? + sum(&it["cache"], &["read", "write"])?)),
        output: change(|it| sum(it, &["output", "reasoning"])),
        cached: change(|it| it["cache"]["read"].as_i64()),
        // It says 0 for a model whose price it does not know.
        cost: cost.filter(|cost| *cost > 0.0),
        is_cumulative: false,
    }
}
