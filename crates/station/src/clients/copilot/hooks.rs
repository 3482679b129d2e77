//! What Copilot CLI's hooks and its transcript say about a window's turns.
//!
//! No hook has the final message, or reports an interruption. So the turns are taken from the
//! transcript alone, which keeps them in order, and the hooks only name the conversation.

use std::time::Duration;

use crewline_protocol::{Carries, Route, limits};
use serde_json::{Value, json};

use super::{install, transcript};
use crate::client::headless::turn_log::text;
use crate::client::windows::hooks::{FollowRules, Hook, HookEvent, HookRules, IdleRoute};

/// The start of `agentStop` is also the row that ends a turn in the transcript.
pub const EVENTS: [&str; 3] = ["userPromptSubmitted", "postToolUse", "agentStop"];

pub const EXTENSION_ROUTE: Route = Route::new("copilot-extension");
pub const HOOK_ROUTE: Route = Route::new("copilot-hook");

pub const RULES: HookRules = HookRules {
    hook_route: HOOK_ROUTE,
    // `extension.mjs` connects as a bridge, with this variable.
    idle_route: Some(IdleRoute {
        route: EXTENSION_ROUTE,
        bridge_var: "EXTENSION_PATH",
        carries: Carries::Exact,
        refusal: |_| None,
    }),
    read_hook,
    add_context: |_, text| json!({ "additionalContext": text }),
    follow: Some(FollowRules {
        find: |vars, conversation| transcript::find(&install::config_dir(vars)?, conversation),
        event_in,
        is_at_rest: |rows| {
            let last = rows
                .iter()
                .rev()
                .filter_map(event_in)
                .find(|it| !matches!(it, HookEvent::Unrestricted(_)));
            matches!(
                last,
                Some(HookEvent::Completed | HookEvent::Failed(_) | HookEvent::Interrupted)
            )
        },
    }),
    start_timeout: Duration::ZERO,
    idle_timeout: Duration::from_secs(60),
    limit_dialog: None,
};

fn read_hook(input: &Value) -> Option<Hook> {
    // A subagent has a session of its own.
    if !input["agentId"].is_null() {
        return None;
    }
    let is_after_tool = !input["toolResult"].is_null();
    let mut events = Vec::from_iter(input["mode"].as_str().map(mode_event));
    events.extend(input["stopReason"].as_str().map(|_| HookEvent::Idle(None)));
    Some(Hook {
        session: input["sessionId"].as_str()?.into(),
        cwd: input["cwd"].as_str().map(str::to_owned),
        events,
        room: is_after_tool.then_some(limits::PAGE_BYTES),
    })
}

fn mode_event(mode: &str) -> HookEvent {
    HookEvent::Unrestricted(mode == "allow-all")
}

fn event_in(row: &Value) -> Option<HookEvent> {
    // A subagent's rows have its id.
    let data = Some(&row["data"]).filter(|_| row["agentId"].is_null())?;
    Some(match text(&row["type"]) {
        "user.message" => HookEvent::Input(text(&data["content"]).into()),
        "assistant.message" => HookEvent::Said(text(&data["content"]).into()),
        "assistant.turn_start" => HookEvent::Working,
        "permission.requested" => HookEvent::Asking,
        "hook.start" if data["hookType"] == "agentStop" => HookEvent::Completed,
        "abort" => HookEvent::Interrupted,
        "session.error" => HookEvent::Failed(transcript::blocker_in(data)),
        "session.permissions_changed" => mode_event(data["mode"].as_str()?),
        _ => return None,
    })
}
