//! Codex's typed errors. Their fields are in camel case from the app-server, and in snake case in a
//! rollout.

use crewline_protocol::ops::{Blocker, FailureCause};
use serde_json::Value;

use crate::client::blockers::{in_error, usage_limit};

/// Finds the blocker in a turn's error. `resets_at` comes from the latest rate-limit report, since
/// the error has no such field.
pub fn in_turn_error(error: &Value, resets_at: Option<i64>) -> Option<Blocker> {
    let info = error.get("codexErrorInfo").unwrap_or(&error["codex_error_info"]);
    let info = info.to_string().replace('_', "").to_lowercase();
    let blocker = if info.contains("usagelimitexceeded") {
        FailureCause::UsageLimit.into()
    } else if info.contains("contextwindowexceeded") {
        FailureCause::ContextFull.into()
    } else if info.contains("unauthorized") || info.contains(r#""httpstatuscode":401"#) {
        FailureCause::LoginExpired.into()
    } else {
        in_error(error["message"].as_str()?)?
    };
    Some(if blocker.cause == FailureCause::UsageLimit { usage_limit(resets_at) } else { blocker })
}

/// Returns the latest reset time of the exhausted limits, as a Unix time in seconds.
pub fn reset_time(limits: &Value) -> Option<i64> {
    let reset = |limit: &Value| {
        let used = limit.get("usedPercent").unwrap_or(&limit["used_percent"]).as_f64()?;
        limit.get("resetsAt").unwrap_or(&limit["resets_at"]).as_i64().filter(|_| used >= 100.0)
    };
    [&limits["primary"], &limits["secondary"]].into_iter().filter_map(reset).max()
}

/// Like [`reset_time`], using the last rate-limit report in a rollout.
pub fn reset_time_in(rollout: &std::path::Path) -> Option<i64> {
    let has_limits = |row: &Value| row["payload"]["rate_limits"].is_object();
    let row = crate::sys::files::last_json_rows(rollout).into_iter().rfind(has_limits)?;
    reset_time(&row["payload"]["rate_limits"])
}
