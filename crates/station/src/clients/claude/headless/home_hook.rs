//! A hook of Crewline's own that keeps Claude Code's file tools out of other agents' worktrees.
//!
//! A deny rule cannot except the agent's own worktree, so the rules name only the others that exist
//! when a turn starts. If the user's settings allow reading anywhere, nothing else guards a newer one.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::control::PATH_FIELDS;
use crate::client::headless::adapter::LaunchContext;
use crate::client::headless::turn_log::text;
use crate::sys::files::{in_home, without_dots};

pub const CALLBACK_ID: &str = "home";

pub fn registration() -> Value {
    json!({ "matcher": "Read|Grep|Glob|Edit|Write|NotebookEdit", "hookCallbackIds": [CALLBACK_ID] })
}

/// Returns the reason to refuse a tool call, if there is one.
pub fn refusal(call: &Value, context: &LaunchContext) -> Option<&'static str> {
    let home = context.hidden_home();
    // Outside a worktree, the rules deny the whole home.
    home.own.as_ref()?;
    // Claude Code reads a path in this way.
    let locate = |start: &Path, given: &str| {
        let given = if given.trim() == "~" { "~/" } else { given.trim() };
        without_dots(&start.join(in_home(given, &context.vars)))
    };
    let input = &call["tool_input"];
    let given = PATH_FIELDS.iter().find_map(|field| input[field].as_str());
    let mut path = locate(Path::new(text(&call["cwd"])), given.unwrap_or_default());
    if call["tool_name"] == "Glob" {
        // A pattern can start with a folder of its own.
        let start = text(&input["pattern"]).split(['*', '?', '[', '{']).next().unwrap_or_default();
        path = locate(&path, start.trim_end_matches(|c| c != '/'));
    }
    let reason =
        "This path is in the Crewline home, or contains it. Use a path in your own folder.";
    home.overlaps(&with_links_resolved(&path)).then_some(reason)
}

/// Resolves the links in the part of a path that exists.
fn with_links_resolved(path: &Path) -> PathBuf {
    let resolve =
        |start: &Path| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?));
    path.ancestors().find_map(resolve).unwrap_or(path.to_owned())
}
