//! The cause of a Claude Code window's failed turn.

use std::path::Path;

use crewline_protocol::ops::{Blocker, FailureCause};

use crate::client::blockers::{in_error, usage_limit};
use crate::sys::files::last_json_rows;

/// Finds the blocker of a failed turn. `kind` and `text` are from the `StopFailure` hook. That hook
/// gives a limit's reset time only as prose, so the time is read from the transcript.
pub fn of_failed_turn(kind: &str, text: &str, transcript: &Path) -> Option<Blocker> {
    match kind {
        "authentication_failed" => Some(FailureCause::LoginExpired.into()),
        "billing_error" => Some(FailureCause::UsageLimit.into()),
        "rate_limit" => {
            let error =
                last_json_rows(transcript).into_iter().rfind(|row| row["type"] == "assistant");
            let resets_at = error.and_then(|row| row["quotaLimits"]["resetsAt"].as_i64());
            resets_at.map(|at| usage_limit(Some(at))).or_else(|| in_error(text))
        }
        _ => in_error(text),
    }
}
