//! What turns have used, and how much they may.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::unless_blank;
use crate::Name;

crate::words! {
    pub enum Phase {
        Implementation = "implementation",
        Review = "review",
        Coordination = "coordination",
    }
}

crate::words! {
    pub enum UsageBy {
        Agent = "agent",
        Model = "model",
        Task = "task",
        Phase = "phase",
        Turn = "turn",
        Day = "day",
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReportUsage {
    /// A report that repeats one of yours is not counted again
    pub event_id: String,
    pub conversation: String,
    #[serde(default, deserialize_with = "unless_blank")]
    pub model: Option<String>,
    /// Cached ones included. Leave out what is not known
    pub input_tokens: Option<i64>,
    pub output_tokens: Option<i64>,
    /// Those of the input that came from a cache
    pub cached_tokens: Option<i64>,
    pub cost_usd: Option<f64>,
    #[serde(default, deserialize_with = "unless_blank")]
    pub task: Option<String>,
    /// implementation, review or coordination
    #[serde(default, deserialize_with = "unless_blank")]
    pub phase: Option<String>,
    #[serde(default, deserialize_with = "unless_blank")]
    pub turn: Option<String>,
    /// The counts are of the whole conversation so far; true by default
    pub cumulative: Option<bool>,
    /// Which, for a conversation that keeps several cumulative counts
    pub counter: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct UsageReported {
    pub ok: bool,
    /// That event had been counted before.
    pub duplicate: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetUsage {
    /// agent (the default), model, task, phase, turn or day
    pub by: Option<String>,
    /// Only this agent's
    pub agent: Option<String>,
    /// Only today's and those of the days before it, this many in all
    pub days: Option<u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    pub team: Name,
    pub by: UsageBy,
    pub totals: Used,
    /// The most recently used first.
    pub rows: Vec<UsageRow>,
    /// There are older rows, which the totals include.
    pub more: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct UsageRow {
    /// Null for what has no model, task, phase or turn.
    pub name: Option<String>,
    #[serde(flatten)]
    pub used: Used,
    #[schemars(schema_with = "crate::schema::time")]
    pub last_at: Timestamp,
}

/// Sums of what was reported. A count is null if all its reports left it out.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Used {
    pub turns: i64,
    pub input_tokens: Option<i64>,
    pub output_tokens: Option<i64>,
    pub cached_tokens: Option<i64>,
    pub cost_usd: Option<f64>,
    /// Reports that had no count of tokens.
    pub without_tokens: i64,
    pub without_cost: i64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SetBudget {
    /// The whole team's by default
    pub agent: Option<String>,
    /// Input and output tokens a day. With neither this nor cost_usd, the budget is cleared
    pub tokens: Option<i64>,
    pub cost_usd: Option<f64>,
    /// Refuse unless these are still its limits
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub if_limits: Option<Limits>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Limits {
    pub tokens: Option<i64>,
    pub cost_usd: Option<f64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetBudgets {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Budgets {
    pub team: Name,
    pub budgets: Vec<Budget>,
    /// The next midnight, UTC.
    #[schemars(schema_with = "crate::schema::time")]
    pub resets_at: Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Budget {
    /// Null for the whole team's.
    pub agent: Option<Name>,
    pub tokens: Option<i64>,
    pub cost_usd: Option<f64>,
    pub used_tokens: i64,
    pub used_cost_usd: f64,
    pub is_spent: bool,
}
