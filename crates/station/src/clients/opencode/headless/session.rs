//! An agent's opencode session.
//!
//! It is a child session, because `opencode --continue` opens the latest one that has no parent.

use std::path::Path;

use crewline_protocol::{Code, Error, Result};
use reqwest::Method;
use serde_json::{Value, json};

use super::rules::Rule;
use super::server::OpencodeServer;
use crate::client::headless::adapter::{Command, LaunchContext};
use crate::client::headless::turn_log::{TokenUsage, items, sum, text};

/// The id used as the session's parent. No session has this id.
const PARENT: &str = "ses_crewline";

/// Makes or finds the session and gives it `rules`. `dir` is the folder that opencode runs in.
pub async fn open(
    context: &LaunchContext,
    server: &OpencodeServer,
    dir: &Path,
    rules: &[Rule],
) -> Result<Value> {
    let rules = json!(rules);
    let Some(id) = &context.conversation else {
        // Set a title, since generating one would cost a model request.
        let session = json!({ "title": "Crewline", "parentID": PARENT, "permission": rules });
        return server.send(Method::POST, "/session", Some(session)).await;
    };
    let path = format!("/session/{}", checked(id)?);
    let session = server.get(&path).await?;
    if Path::new(text(&session["directory"])) != crate::home::folder::resolved(dir) {
        return Err(
            context.lost(&format!("{} does not have it in this folder", context.client.title))
        );
    }
    if session["parentID"].is_null() {
        set_parent(context, id, &format!("'{PARENT}'")).await?;
    }
    // New rules are appended, and the last matching rule wins.
    if !items(&session["permission"]).ends_with(items(&rules)) {
        server.send(Method::PATCH, &path, Some(json!({ "permission": rules }))).await?;
    }
    Ok(session)
}

/// Clears the session's parent, since a window accepts no prompt in a child session. The next turn
/// sets the parent again.
pub async fn clear_parent(context: &LaunchContext, id: &str) -> Result<()> {
    set_parent(context, id, "NULL").await
}

/// Sets a session's parent with SQL, since opencode's API cannot change it.
async fn set_parent(context: &LaunchContext, id: &str, parent: &str) -> Result<()> {
    let query = format!("UPDATE session SET parent_id = {parent} WHERE id = '{}'", checked(id)?);
    context.output(&Command::of(["db", &query])).await.map(drop)
}

/// Validates a session id, which comes from the hub and goes into a URL path and an SQL query.
fn checked(id: &str) -> Result<&str> {
    let is_valid = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_valid
        .then_some(id)
        .ok_or_else(|| Error::new(Code::ClientFailed, "the session id is not valid"))
}

/// Returns a session's usage between two snapshots.
pub fn usage_between(before: &Value, now: &Value, model: &str) -> TokenUsage {
    let change = |count: fn(&Value) -> Option<i64>| {
        Some(count(&now["tokens"])? - count(&before["tokens"]).unwrap_or(0))
    };
    let cost = now["cost"].as_f64().map(|cost| cost - before["cost"].as_f64().unwrap_or(0.0));
    TokenUsage {
        model: Some(model.to_owned()),
        input: change(|it| Some(it["input"].as_i64()? + sum(&it["cache"], &["read", "write"])?)),
        output: change(|it| sum(it, &["output", "reasoning"])),
        cached: change(|it| it["cache"]["read"].as_i64()),
        // opencode reports a cost of 0 for a model whose price it does not know.
        cost: cost.filter(|cost| *cost > 0.0),
        is_cumulative: false,
    }
}
