//! What blocks an opencode session.

use crewline_protocol::ops::Blocker;
use jiff::Timestamp;
use serde_json::Value;

use crate::client::blockers::{in_response, usage_limit};

/// A longer wait for a retry is taken for a usage limit.
const MAX_RETRY_WAIT_S: i64 = 120;

/// opencode obeys a `retry-after` of any length, and shows that only in the session's status.
pub fn in_status(status: &Value, now: Timestamp) -> Option<Blocker> {
    let next = status["next"].as_i64().filter(|_| status["type"] == "retry")? / 1000;
    (next - now.as_second() > MAX_RETRY_WAIT_S).then(|| usage_limit(Some(next)))
}

/// `name` and `data` are those of a session's error.
pub fn in_session_error(name: &str, data: &Value) -> Option<Blocker> {
    let status = if name == "ProviderAuthError" { Some(401) } else { data["statusCode"].as_i64() };
    in_response(status, &format!("{name} {}", data["message"]))
}
