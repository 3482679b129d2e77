//! What Qwen Code's hooks and its transcript say about a window's turns.
//!
//! A message from its inbox starts a turn without any hook, so only the transcript confirms a wake.
//! Failures are taken from there too, since nothing waits for their hook, which can come after the next turn has begun.

use std::time::Duration;

use crewline_protocol::{Carries, Route, limits};
use serde_json::Value;

use super::{settings, transcript};
use crate::client::blockers::in_response;
use crate::client::headless::turn_log::{items, text};
use crate::client::windows::hooks::{
    FollowRules, Hook, HookEvent, HookRules, IdleRoute, additional_context,
};
use crate::client::windows::inbox::InboxDialect;

pub const EVENTS: [&str; 5] =
    ["SessionStart", "UserPromptSubmit", "PostToolUse", "Notification", "Stop"];

pub const INBOX_ROUTE: Route = Route::new("qwen-inbox");
pub const HOOK_ROUTE: Route = Route::new("qwen-hook");

pub const INBOX: InboxDialect = InboxDialect {
    title: "Qwen Code",
    socket_var: "QWEN_CODE_MESSAGING_SOCKET",
    token_var: "QWEN_CODE_MESSAGING_TOKEN",
    common_fields: &[("msgV", 1)],
    id_field: "msgId",
    address_prefix: "",
    sender_field: Some("fromName"),
};

pub const RULES: HookRules = HookRules {
    hook_route: HOOK_ROUTE,
    // It escapes anything in a message that looks like a tag.
    idle_route: Some(IdleRoute {
        route: INBOX_ROUTE,
        bridge_var: INBOX.socket_var,
        carries: Carries::Prose,
        refusal: settings::inbound_refusal,
    }),
    read_hook,
    add_context: additional_context,
    follow: Some(FollowRules {
        find: |vars, conversation| transcript::find(&settings::runtime_dir(vars)?, conversation),
        event_in,
        is_at_rest,
    }),
    start_timeout: Duration::from_secs(20),
    idle_timeout: Duration::from_secs(60),
    limit_dialog: None,
};

fn read_hook(input: &Value) -> Option<Hook> {
    if !input["agent_id"].is_null() {
        return None;
    }
    let (event, turn) =
        (text(&input["hook_event_name"]), input["prompt_id"].as_str().map(str::to_owned));
    let mut events = vec![HookEvent::Unrestricted(input["permission_mode"] == "yolo")];
    match (event, text(&input["notification_type"])) {
        // Compacting starts a session too, in the middle of a turn.
        ("SessionStart", _) if input["source"] == "compact" => {}
        ("SessionStart", _) => events.push(HookEvent::SessionStarted),
        // This hook also runs after each tool call, with no prompt.
        ("UserPromptSubmit", _) if !text(&input["prompt"]).is_empty() => {
            events.push(HookEvent::Prompt(text(&input["prompt"]).into()));
            events.extend(turn.map(HookEvent::Begun));
        }
        (_, "idle_prompt") => events.push(HookEvent::Idle(turn)),
        (_, "permission_prompt") => events.push(HookEvent::Asking),
        ("Notification", _) => {}
        ("Stop", _) => {
            let last_message = text(&input["last_assistant_message"]).into();
            events.push(HookEvent::Stopped { turn: turn.unwrap_or_default(), last_message });
        }
        _ => events.push(HookEvent::Working),
    }
    Some(Hook {
        session: text(&input["session_id"]).into(),
        cwd: input["cwd"].as_str().map(str::to_owned),
        events,
        room: (event == "PostToolUse").then_some(limits::PAGE_BYTES),
    })
}

fn event_in(row: &Value) -> Option<HookEvent> {
    let event = &row["systemPayload"]["uiEvent"];
    let turn = text(&event["prompt_id"]).to_owned();
    // A subagent's and a side query's ids have another form.
    let is_own = turn.rsplit_once("########").is_some_and(|(session, number)| {
        row["sessionId"] == session && number.parse::<u64>().is_ok()
    });
    match transcript::failed_request(row) {
        Some(error) if is_own => {
            Some(HookEvent::RequestFailed(turn, in_response(event["status_code"].as_i64(), error)))
        }
        _ if is_own && event["event.name"] == "qwen-code.api_response" => {
            Some(HookEvent::Begun(turn))
        }
        _ => transcript::inbox_message(row).map(HookEvent::Prompt),
    }
}

/// A turn's last message is one that calls no tool.
fn is_at_rest(rows: &[Value]) -> bool {
    let last = rows
        .iter()
        .rfind(|row| row["type"] != "system" || transcript::failed_request(row).is_some());
    let calls_a_tool = |row: &Value| {
        items(&row["message"]["parts"]).iter().any(|it| it["functionCall"].is_object())
    };
    last.is_some_and(|row| {
        row["type"] == "system" || row["type"] == "assistant" && !calls_a_tool(row)
    })
}
