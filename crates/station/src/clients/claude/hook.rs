//! What Claude Code gives its hooks, and what they print in return.

use crewline_protocol::ops::InputSource;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::seats::frame;

pub(super) const SESSION_START: &str = "SessionStart";
pub(super) const PROMPT: &str = "UserPromptSubmit";
pub(super) const STOP: &str = "Stop";
pub(super) const STOP_FAILURE: &str = "StopFailure";
pub(super) const BEFORE_TOOL: &str = "PreToolUse";
pub(super) const BYPASS_MODE: &str = "bypassPermissions";

/// The prefix that Claude Code gives the tools of the `crewline` server in the `crewline` plugin.
pub(super) const TOOL_PREFIX: &str = "mcp__plugin_crewline_crewline__";

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Input {
    pub hook_event_name: String,
    pub session_id: String,
    /// Identifies the turn. It is the same in every hook of that turn.
    pub prompt_id: Option<String>,
    pub agent_id: Option<String>,
    pub permission_mode: Option<String>,
    pub cwd: Option<String>,
    pub prompt: String,
    pub last_assistant_message: Option<String>,
    pub background_tasks: Vec<Value>,
    pub transcript_path: String,
    /// The kind of error that failed a turn, such as `rate_limit`.
    pub error: String,
    pub error_details: Value,
}

impl Input {
    /// Where a prompt came from. The hook also fires for peers and for background tasks.
    pub fn sources(&self) -> Vec<InputSource> {
        let prompt = self.prompt.trim_start();
        let is_from_a_peer =
            ["<cross-session-message", "<channel "].iter().any(|tag| prompt.starts_with(tag));
        match frame::wake_in(prompt) {
            Some(wake) if is_from_a_peer => vec![InputSource::WakeOnApproval(wake)],
            Some(wake) if frame::is_typed_notice(prompt) => vec![InputSource::WakeOnApproval(wake)],
            // Queued input may be joined into one prompt, and the person's must not be dropped.
            Some(wake) => vec![InputSource::Wake(wake), InputSource::Person],
            None if is_from_a_peer || prompt.starts_with("<task-notification") => {
                vec![InputSource::Other]
            }
            None => vec![InputSource::Person],
        }
    }
}

/// Handles `PreToolUse` without the daemon, by approving Crewline's granted tools. Returns `None`
/// for any other event.
///
/// A plugin cannot grant its tools in any other way.
pub fn answer_locally(input: &Value) -> Option<Value> {
    if input["hook_event_name"] != BEFORE_TOOL {
        return None;
    }
    let tool = input["tool_name"].as_str().and_then(|name| name.strip_prefix(TOOL_PREFIX));
    let Some(op) = crate::client::setup::granted_tools().find(|op| tool == Some(op.as_str()))
    else {
        return Some(Value::Null);
    };
    let mut answer = json!({ "hookEventName": BEFORE_TOOL, "permissionDecision": "allow" });
    // Pass on the folder, which only the hook is told. A turn can move to a worktree, and a
    // subagent can have its own.
    if op.writes_mail(&input["tool_input"]) {
        answer["updatedInput"] = input["tool_input"].clone();
        answer["updatedInput"]["origin"] = json!({ "cwd": input["cwd"] });
    }
    Some(json!({ "hookSpecificOutput": answer }))
}

/// Builds hook output for the model. It arrives as a system message, so it must never hold a peer's
/// text.
pub(super) fn tell_model(event: &str, fixed_text: &str) -> Value {
    json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": fixed_text } })
}

/// Adds to `answer` a line that the person sees and the model does not.
pub(super) fn tell_person(mut answer: Value, text: &str) -> Value {
    answer["systemMessage"] = text.into();
    answer
}

pub(super) fn block_prompt(reason: &str) -> Value {
    json!({ "decision": "block", "reason": reason })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_crewlines_own_granted_tools_are_allowed() {
        let decision = |tool: &str| {
            answer_locally(&json!({"hook_event_name": BEFORE_TOOL, "tool_name": tool}))
        };
        let allowed = decision(&format!("{TOOL_PREFIX}talk")).unwrap();
        assert_eq!(allowed["hookSpecificOutput"]["permissionDecision"], "allow");
        for tool in ["Bash", "mcp__other__talk", &format!("{TOOL_PREFIX}spawn_agent")] {
            assert_eq!(decision(tool), Some(Value::Null), "{tool}");
        }
    }
}
