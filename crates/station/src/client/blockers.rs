//! Telling a usage limit, an expired login and a full context apart from a client's other errors.
//!
//! A client's typed error decides where it has one. The rest pass on their provider's own words.

use crewline_protocol::ops::{Blocker, FailureCause};
use jiff::Timestamp;

const SIGNS: [(FailureCause, &[&str]); 3] = [
    (
        FailureCause::ContextFull,
        &[
            "prompt is too long",
            "context length",
            "context_length",
            "context limit",
            "context window",
            "contextoverflow",
            "exceeds the maximum number of tokens",
        ],
    ),
    // A plain "rate limit" is left out, since it passes within the usual retries.
    (
        FailureCause::UsageLimit,
        &[
            "usage limit",
            "usage_limit",
            "you've hit your",
            "exceeded your current quota",
            "exhausted your",
            "insufficient_quota",
            "credit balance is too low",
            "billing error",
        ],
    ),
    (
        FailureCause::LoginExpired,
        &[
            "401 unauthorized",
            "http 401",
            "error code: 401",
            "\"code\":401",
            "authentication_error",
            "authentication required",
            "api key not valid",
            "invalid api key",
            "incorrect api key",
            "token has expired",
        ],
    ),
];

/// The cause that an error's text shows, if it shows one.
pub fn in_error(text: &str) -> Option<Blocker> {
    let text = text.to_lowercase();
    let shown = SIGNS.iter().find(|(_, signs)| signs.iter().any(|sign| text.contains(sign)));
    shown.map(|(cause, _)| (*cause).into())
}

/// The same, for an error that also has an HTTP status.
pub fn in_response(status: Option<i64>, text: &str) -> Option<Blocker> {
    match status {
        Some(401) => Some(FailureCause::LoginExpired.into()),
        Some(402) => Some(FailureCause::UsageLimit.into()),
        _ => in_error(text),
    }
}

/// `resets_at` is in seconds since 1970.
pub fn usage_limit(resets_at: Option<i64>) -> Blocker {
    let resets_at = resets_at.and_then(|at| Timestamp::from_second(at).ok());
    Blocker { cause: FailureCause::UsageLimit, resets_at }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_that_a_retry_may_fix_has_no_cause() {
        for text in ["429 Rate limit exceeded", "Overloaded", "read 401 bytes", "connection reset"]
        {
            assert_eq!(in_error(text), None, "{text}");
        }
    }
}
