//! Reports of usage, their high-water marks, and budgets. Cost is in millionths of a dollar.

use crewline_protocol::ops::UsageBy;
use crewline_protocol::{AgentId, OwnerId, Result, TeamId};

use super::Tx;
use super::clock::Millis;
use super::tx::{record, sql};

record! {
    pub struct UsageEvent {
        pub agent_id: AgentId,
        pub event_id: String,
        pub team_id: TeamId,
        /// The number of days since 1970, in UTC.
        pub day: i64,
        pub reported_at: Millis,
        pub conversation: String,
        pub turn: String,
        pub model: Option<String>,
        pub task: Option<String>,
        pub phase: Option<String>,
        pub input_tokens: Option<i64>,
        pub output_tokens: Option<i64>,
        pub cached_tokens: Option<i64>,
        pub cost: Option<i64>,
        /// A station read it from a window's transcript.
        pub is_window: bool,
    }
}

record! {
    #[derive(Default)]
    pub struct Mark {
        pub input_tokens: i64,
        pub output_tokens: i64,
        pub cached_tokens: i64,
        pub cost: i64,
    }
}

record! {
    pub struct Sums {
        pub turns: i64,
        pub input_tokens: Option<i64>,
        pub output_tokens: Option<i64>,
        pub cached_tokens: Option<i64>,
        pub cost: Option<i64>,
        pub without_tokens: i64,
        pub without_cost: i64,
        pub last_at: Option<Millis>,
    }
}

record! {
    pub struct StoredBudget {
        pub team_id: TeamId,
        /// The agent, or 0 for the whole team's budget. An owner who joined the team has their
        /// team-wide budget under their `human` agent instead.
        pub agent_id: AgentId,
        pub tokens: Option<i64>,
        pub cost: Option<i64>,
        /// The last day on which the owner was told that the budget is spent.
        pub told_day: i64,
    }
}

#[derive(Debug, Clone, Copy)]
pub struct UsageQuery {
    pub team: TeamId,
    /// The owner whose agents are counted. Each owner pays for and sees only their own agents.
    pub owner: OwnerId,
    pub first_day: i64,
    /// The agent, or 0 for all agents.
    pub agent: AgentId,
    pub with_windows: bool,
}

/// The columns of [`Sums`]. PostgreSQL's sums are decimals unless they are cast.
const SUMS: &str = "count(DISTINCT turn), CAST(sum(input_tokens) AS BIGINT),
                    CAST(sum(output_tokens) AS BIGINT), CAST(sum(cached_tokens) AS BIGINT),
                    CAST(sum(cost) AS BIGINT), count(*) - count(input_tokens),
                    count(*) - count(cost), max(reported_at)";
const MATCHING: &str =
    "FROM usage_events WHERE team_id = ?1 AND day >= ?2 AND (?3 = 0 OR agent_id = ?3)
    AND (SELECT owner_id FROM agents WHERE id = agent_id) = ?4 AND is_window <= ?5";

impl Tx<'_> {
    pub fn has_usage_event(&self, agent: AgentId, event: &str) -> Result<bool> {
        self.lock_agent(agent)?;
        let sql = "SELECT day FROM usage_events WHERE agent_id = ?1 AND event_id = ?2";
        self.exists(sql, &[&agent, &event])
    }

    /// Whether the agent itself, or a script of its owner's, has reported usage of a conversation.
    pub fn has_own_usage_reports(&self, agent: AgentId, conversation: &str) -> Result<bool> {
        self.lock_agent(agent)?;
        let sql = "SELECT day FROM usage_events
                   WHERE agent_id = ?1 AND conversation = ?2 AND is_window = 0 LIMIT 1";
        self.exists(sql, &[&agent, &conversation])
    }

    pub fn insert_usage_event(&self, event: &UsageEvent) -> Result<()> {
        // Budget totals are computed under the team's lock, so taking it ensures they miss no
        // report.
        self.lock_team(event.team_id)?;
        let sql = sql!(
            "INSERT INTO usage_events ({}) VALUES ({})",
            UsageEvent::COLUMNS,
            UsageEvent::placeholders()
        );
        self.execute(sql, &event.values())
    }

    pub fn has_usage_marks(&self, agent: AgentId, conversation: &str) -> Result<bool> {
        self.lock_agent(agent)?;
        let sql =
            "SELECT used_at FROM usage_marks WHERE agent_id = ?1 AND conversation = ?2 LIMIT 1";
        self.exists(sql, &[&agent, &conversation])
    }

    pub fn usage_mark(&self, agent: AgentId, conversation: &str, counter: &str) -> Result<Mark> {
        self.lock_agent(agent)?;
        let sql = sql!(
            "SELECT {} FROM usage_marks WHERE agent_id = ?1 AND conversation = ?2 AND counter = ?3",
            Mark::COLUMNS
        );
        Ok(self.optional(sql, &[&agent, &conversation, &counter])?.unwrap_or_default())
    }

    pub fn save_usage_mark(
        &self,
        agent: AgentId,
        conversation: &str,
        counter: &str,
        mark: &Mark,
    ) -> Result<()> {
        self.require_lock(agent)?;
        let sql = sql!(
            "INSERT INTO usage_marks ({0}, agent_id, conversation, counter, used_at)
             VALUES ({1}, ?5, ?6, ?7, ?8) ON CONFLICT (agent_id, conversation, counter)
             DO UPDATE SET ({0}, used_at) = ({1}, ?8)",
            Mark::COLUMNS,
            Mark::placeholders()
        );
        self.execute(
            sql,
            &[&mark.values()[..], &[&agent, &conversation, &counter, &self.now]].concat(),
        )
    }

    pub fn usage_sums(&self, query: UsageQuery) -> Result<Sums> {
        self.lock_team(query.team)?;
        self.one(
            sql!("SELECT {SUMS} {MATCHING}"),
            &[&query.team, &query.first_day, &query.agent, &query.owner, &query.with_windows],
        )
    }

    /// Usage totals grouped by `by`, most recent first. Agents and days are returned as numbers.
    pub fn usage_rows(
        &self,
        query: UsageQuery,
        by: UsageBy,
        limit: i64,
    ) -> Result<Vec<(Option<String>, Sums)>> {
        self.lock_team(query.team)?;
        let column = if by == UsageBy::Agent { "agent_id" } else { by.as_str() };
        let sql = format!(
            "SELECT CAST({column} AS TEXT), {SUMS} {MATCHING}
             GROUP BY {column} ORDER BY max(reported_at) DESC, 1 LIMIT ?6"
        );
        self.all(
            &sql,
            &[
                &query.team,
                &query.first_day,
                &query.agent,
                &query.owner,
                &query.with_windows,
                &limit,
            ],
        )
    }

    pub fn budgets(&self, team: TeamId) -> Result<Vec<StoredBudget>> {
        self.lock_team(team)?;
        let sql = sql!(
            "SELECT {} FROM budgets WHERE team_id = ?1 ORDER BY agent_id",
            StoredBudget::COLUMNS
        );
        self.all(sql, &[&team])
    }

    pub fn save_budget(&self, budget: &StoredBudget) -> Result<()> {
        self.lock_team(budget.team_id)?;
        let sql = sql!(
            "INSERT INTO budgets ({0}) VALUES ({1})
             ON CONFLICT (team_id, agent_id) DO UPDATE SET ({0}) = ({1})",
            StoredBudget::COLUMNS,
            StoredBudget::placeholders()
        );
        self.execute(sql, &budget.values())
    }

    pub fn delete_budget(&self, team: TeamId, agent: AgentId) -> Result<()> {
        self.lock_team(team)?;
        self.execute("DELETE FROM budgets WHERE team_id = ?1 AND agent_id = ?2", &[&team, &agent])
    }
}
