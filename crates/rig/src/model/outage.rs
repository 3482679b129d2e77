//! Errors in each vendor's own format, which a scripted model returns until it is told to stop.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::json;

use super::server::Reply;
use crate::client::Client;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outage {
    /// A usage limit. `resets_at` is in Unix seconds, and is reported if the vendor's errors can
    /// carry it.
    UsageLimit {
        resets_at: u64,
    },
    ExpiredLogin,
    /// A full context window. It affects only conversations that have already begun, and attempts
    /// to compact them.
    FullContext,
}

impl Outage {
    pub fn usage_limit_for(seconds: u64) -> Self {
        Self::UsageLimit { resets_at: now() + seconds }
    }

    pub(super) fn reply(self, client: Client) -> Reply {
        let mut headers = Vec::new();
        let (status, error) = match (self, client) {
            (Self::UsageLimit { resets_at }, Client::Claude) => {
                headers.extend([
                    ("anthropic-ratelimit-unified-status", "rejected".to_owned()),
                    ("anthropic-ratelimit-unified-reset", resets_at.to_string()),
                    ("anthropic-ratelimit-unified-representative-claim", "five_hour".to_owned()),
                ]);
                (429, json!({ "type": "rate_limit_error", "message": "Rate limited" }))
            }
            (Self::UsageLimit { resets_at }, Client::Codex) => {
                headers.extend([
                    ("x-codex-primary-used-percent", "100".to_owned()),
                    ("x-codex-primary-window-minutes", "300".to_owned()),
                    ("x-codex-primary-reset-at", resets_at.to_string()),
                ]);
                (429, json!({ "type": "usage_limit_reached", "resets_at": resets_at }))
            }
            (Self::UsageLimit { .. }, Client::Gemini) => {
                let violation = json!({ "quotaId": "GenerateRequestsPerDayPerProjectPerModel" });
                let detail = json!({ "@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation] });
                let message = "You exceeded your current quota.";
                (
                    429,
                    json!({ "code": 429, "status": "RESOURCE_EXHAUSTED", "message": message, "details": [detail] }),
                )
            }
            (Self::UsageLimit { resets_at }, _) => {
                headers.push(("retry-after", resets_at.saturating_sub(now()).to_string()));
                (
                    429,
                    json!({ "type": "insufficient_quota", "message": "You exceeded your current quota." }),
                )
            }
            (Self::ExpiredLogin, _) => (
                401,
                json!({ "type": "authentication_error", "code": 401, "message": "The token has expired." }),
            ),
            (Self::FullContext, Client::Claude) => {
                let message = "prompt is too long: 250000 tokens > 200000 maximum";
                (400, json!({ "type": "invalid_request_error", "message": message }))
            }
            (Self::FullContext, Client::Codex) => {
                let error = json!({ "code": "context_length_exceeded", "message": "Too long." });
                let response = json!({ "id": "resp_failed", "error": error });
                return Reply::Events(vec![
                    json!({ "type": "response.failed", "response": response }),
                ]);
            }
            (Self::FullContext, Client::Gemini) => {
                let message = "The input token count (2000000) exceeds the maximum number of tokens allowed (1048576).";
                (400, json!({ "code": 400, "status": "INVALID_ARGUMENT", "message": message }))
            }
            (Self::FullContext, _) => {
                let message = "This model's maximum context length is 128000 tokens.";
                (400, json!({ "code": "context_length_exceeded", "message": message }))
            }
        };
        Reply::Error { status, headers, body: json!({ "type": "error", "error": error }) }
    }
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).expect("the clock is past 1970").as_secs()
}
