//! The cause of a Claude Code window's failed turn.

use std::path::Path;
use std::time::Duration;

use crewline_protocol::ops::{Blocker, FailureCause};
use tokio::time::{sleep, timeout};

use crate::client::blockers::{in_error, usage_limit};
use crate::sys::files::last_json_rows;
use crate::util::now_ms;

/// How long to wait for the failed turn's row. Claude Code may run the hook before it writes that.
const TRANSCRIPT_TIMEOUT: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(50);

/// Finds the blocker of a failed turn. `kind` and `text` are from the `StopFailure` hook. That hook
/// gives a limit's reset time only as prose, so the time is read from the transcript.
pub async fn of_failed_turn(kind: &str, text: &str, transcript: &Path) -> Option<Blocker> {
    match kind {
        "authentication_failed" => Some(FailureCause::LoginExpired.into()),
        "billing_error" => Some(FailureCause::UsageLimit.into()),
        "rate_limit" => {
            let resets_at = timeout(TRANSCRIPT_TIMEOUT, reset_time(transcript)).await.ok();
            resets_at.map(|at| usage_limit(Some(at))).or_else(|| in_error(text))
        }
        _ => in_error(text),
    }
}

/// Waits until the transcript's last answer is a limit that is still in force, and returns its end.
async fn reset_time(transcript: &Path) -> i64 {
    loop {
        let answer = last_json_rows(transcript).into_iter().rfind(|row| row["type"] == "assistant");
        match answer.and_then(|row| row["quotaLimits"]["resetsAt"].as_i64()) {
            Some(at) if at >= now_ms() / 1000 => return at,
            _ => sleep(POLL).await,
        }
    }
}
