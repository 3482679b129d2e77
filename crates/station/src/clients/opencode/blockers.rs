//! What blocks an opencode session.

use crewline_protocol::ops::Blocker;
use jiff::Timestamp;
use serde_json::Value;

use crate::client::blockers::{in_response, usage_limit};

/// The longest ordinary wait for a retry, in seconds. A longer wait is treated as a usage limit.
const MAX_RETRY_WAIT_S: i64 = 120;

/// Detects a usage limit from a long wait for a retry. opencode obeys a `retry-after` of any
/// length, and shows that only in the session's status.
pub fn in_status(status: &Value, now: Timestamp) -> Option<Blocker> {
    let next = status["next"].as_i64().filter(|_| status["type"] == "retry")? / 1000;
    (next - now.as_second() > MAX_RETRY_WAIT_S).then(|| usage_limit(Some(next)))
}

/// Finds the blocker in a session's error, given the error's `name` and `data`.
pub fn in_session_error(name: &str, data: &Value) -> Option<Blocker> {
    let status = if name == "ProviderAuthError" { Some(401) } else { data["statusCode"].as_i64() };
    in_response(status, &format!("{name} {}", data["message"]))
}
