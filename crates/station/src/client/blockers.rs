//! Telling a usage limit, an expired login and a full context apart from a client's other errors.
//!
//! A client's typed error is used where there is one. Other clients pass on their provider's error
//! text, which is searched for known phrases.

use crewline_protocol::ops::{Blocker, FailureCause};
use jiff::Timestamp;

const ERROR_PHRASES: [(FailureCause, &[&str]); 3] = [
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
    // A plain "rate limit" is left out, since the usual retries get past it.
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
            "authentication failed",
        ],
    ),
];

/// Returns the blocker that an error's text indicates, if any.
pub fn in_error(text: &str) -> Option<Blocker> {
    let text = text.to_lowercase();
    let shown = ERROR_PHRASES
        .iter()
        .find(|(_, phrases)| phrases.iter().any(|phrase| text.contains(phrase)));
    shown.map(|(cause, _)| (*cause).into())
}

/// Like [`in_error`], for an error that also has an HTTP status.
pub fn in_response(status: Option<i64>, text: &str) -> Option<Blocker> {
    match status {
        Some(401) => Some(FailureCause::LoginExpired.into()),
        Some(402) => Some(FailureCause::UsageLimit.into()),
        _ => in_error(text),
    }
}

/// Builds a usage-limit blocker. `resets_at` is a Unix time in seconds.
pub fn usage_limit(resets_at: Option<i64>) -> Blocker {
    let resets_at = resets_at.and_then(|at| Timestamp::from_second(at).ok());
    Blocker { cause: FailureCause::UsageLimit, resets_at }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn transient_errors_are_not_blockers() {
        for text in ["429 Rate limit exceeded", "Overloaded", "read 401 bytes", "connection reset"]
        {
            assert_eq!(in_error(text), None, "{text}");
        }
    }
}
