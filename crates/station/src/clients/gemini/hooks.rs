//! What Gemini CLI's hooks say about a window's turns.

use std::time::Duration;

use crewline_protocol::{Route, limits};
use serde_json::Value;

use super::blockers;
use crate::client::headless::turn_log::text;
use crate::client::windows::hooks::{Hook, HookEvent, HookRules, additional_context};

pub const SESSION_START: &str = "SessionStart";
pub const PROMPT: &str = "BeforeAgent";
pub const AFTER_TOOL: &str = "AfterTool";
pub const STOP: &str = "AfterAgent";
pub const NOTIFICATION: &str = "Notification";

/// The response that Gemini CLI reports for a turn whose model request failed.
const NO_RESPONSE: &str = "[no response text]";

pub const ROUTE: Route = Route::new("gemini-hook");

pub const RULES: HookRules = HookRules {
    hook_route: ROUTE,
    idle_route: None,
    read_hook,
    add_context: additional_context,
    follow: None,
    // It draws its prompt before it has started up, and a prompt that is sent that early loses its
    // history.
    start_timeout: Duration::from_secs(20),
    // Esc fires no hook, so only the screen shows an interruption.
    idle_timeout: Duration::from_millis(900),
    limit_dialog: Some(blockers::LIMIT_DIALOG),
};

fn read_hook(input: &Value) -> Option<Hook> {
    let (event, response) = (text(&input["hook_event_name"]), text(&input["prompt_response"]));
    let events = match event {
        SESSION_START => vec![HookEvent::SessionStarted],
        PROMPT => vec![HookEvent::Prompt(text(&input["prompt"]).into())],
        NOTIFICATION if input["notification_type"] == "ToolPermission" => vec![HookEvent::Asking],
        STOP if response == NO_RESPONSE => {
            let blocker = blockers::of_failed_turn(text(&input["transcript_path"]).as_ref());
            vec![HookEvent::Working, HookEvent::Failed(blocker)]
        }
        STOP => vec![HookEvent::Said(response.into()), HookEvent::Completed],
        _ => vec![HookEvent::Working],
    };
    // After a tool call, the text is added to the tool's result. At a prompt it is added to the
    // user's own words, so it may carry no mail.
    let room = match event {
        AFTER_TOOL => Some(limits::PAGE_BYTES),
        PROMPT => Some(0),
        _ => None,
    };
    let cwd = input["cwd"].as_str().map(str::to_owned);
    Some(Hook { session: text(&input["session_id"]).into(), cwd, events, room })
}
