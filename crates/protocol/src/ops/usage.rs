//! Token usage, cost and budgets.

use std::ops::{Add, AddAssign};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::none_if_blank;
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
    /// A report with an id that you have used before is not counted again
    pub event_id: String,
    pub conversation: String,
    #[serde(default, deserialize_with = "none_if_blank")]
    pub model: Option<String>,
    /// Includes cached tokens. Omit any count that is unknown
    pub input_tokens: Option<i64>,
    pub output_tokens: Option<i64>,
    /// The input tokens that came from a cache
    pub cached_tokens: Option<i64>,
    pub cost_usd: Option<f64>,
    #[serde(default, deserialize_with = "none_if_blank")]
    pub task: Option<String>,
    /// implementation, review or coordination
    #[serde(default, deserialize_with = "none_if_blank")]
    pub phase: Option<String>,
    #[serde(default, deserialize_with = "none_if_blank")]
    pub turn: Option<String>,
    /// The counts are of the whole conversation so far; true by default
    pub cumulative: Option<bool>,
    /// The counter's name, if the conversation has several cumulative counts
    pub counter: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct UsageReported {
    pub ok: bool,
    /// This event had already been counted.
    pub duplicate: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetUsage {
    /// agent (the default), model, task, phase, turn or day
    pub by: Option<String>,
    /// Only this agent's usage
    pub agent: Option<String>,
    /// Only the last this many days, including today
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
    /// Null for usage that has no model, task, phase or turn.
    pub name: Option<String>,
    #[serde(flatten)]
    pub used: Used,
    #[schemars(schema_with = "crate::schema::time")]
    pub last_at: Timestamp,
}

/// Usage totals. A count is null if every report omitted it.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Used {
    pub turns: i64,
    pub input_tokens: Option<i64>,
    pub output_tokens: Option<i64>,
    pub cached_tokens: Option<i64>,
    pub cost_usd: Option<f64>,
    /// The number of reports that had no token count.
    pub without_tokens: i64,
    pub without_cost: i64,
}

impl AddAssign<&Self> for Used {
    fn add_assign(&mut self, more: &Self) {
        fn sum<T: Add<Output = T>>(one: Option<T>, other: Option<T>) -> Option<T> {
            one.into_iter().chain(other).reduce(T::add)
        }
        self.turns += more.turns;
        self.input_tokens = sum(self.input_tokens, more.input_tokens);
        self.output_tokens = sum(self.output_tokens, more.output_tokens);
        self.cached_tokens = sum(self.cached_tokens, more.cached_tokens);
        self.cost_usd = sum(self.cost_usd, more.cost_usd);
        self.without_tokens += more.without_tokens;
        self.without_cost += more.without_cost;
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SetBudget {
    /// Omit this to set the whole team's budget
    pub agent: Option<String>,
    /// Input and output tokens a day. With neither this nor cost_usd, the budget is cleared
    pub tokens: Option<i64>,
    pub cost_usd: Option<f64>,
    /// Fail unless these are still the budget's limits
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
    /// Null for the whole team's budget.
    pub agent: Option<Name>,
    pub tokens: Option<i64>,
    pub cost_usd: Option<f64>,
    pub used_tokens: i64,
    pub used_cost_usd: f64,
    pub is_spent: bool,
}
