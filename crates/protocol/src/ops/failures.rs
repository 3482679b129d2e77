//! Client failures that an immediate retry would not fix.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

crate::words! {
    pub enum FailureCause {
        UsageLimit = "usage_limit",
        /// The client's login has expired, or its API key was refused.
        LoginExpired = "login_expired",
        ContextFull = "context_full",
    }
}

/// The reason that a client cannot run turns.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Blocker {
    /// usage_limit, login_expired or context_full
    #[schemars(with = "String")]
    pub cause: FailureCause,
    /// When the usage limit resets, if the client reports it
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::schema::time")]
    pub resets_at: Option<Timestamp>,
}

impl From<FailureCause> for Blocker {
    fn from(cause: FailureCause) -> Self {
        Self { cause, resets_at: None }
    }
}
