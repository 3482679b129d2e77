//! Finds and deletes agents, conversations, usage and alerts that are past the retention period.

use crewline_protocol::{AgentId, Result, TeamId};

use super::Tx;
use super::clock::Millis;
use super::tx::sql;

/// A SQL condition for an agent that has no reachable name, seat, pane or run.
const ABANDONED: &str = "kind = 'agent'
    AND NOT EXISTS (SELECT 1 FROM members WHERE agent_id = agents.id AND naming <> 'retired')
    AND NOT EXISTS (SELECT 1 FROM seats WHERE agent_id = agents.id)
    AND NOT EXISTS (SELECT 1 FROM panes WHERE agent_id = agents.id)
    AND NOT EXISTS (SELECT 1 FROM runners WHERE agent_id = agents.id AND check_at IS NOT NULL)";

/// A SQL condition for an agent that no retained row refers to, and that was last in a conversation
/// before `?2`.
const UNUSED: &str = "created_at < ?2
    AND NOT EXISTS (SELECT 1 FROM conversations WHERE agent_id = agents.id AND used_at >= ?2)
    AND NOT EXISTS (SELECT 1 FROM messages WHERE sender_id = agents.id)
    AND NOT EXISTS (SELECT 1 FROM deliveries WHERE agent_id = agents.id)
    AND NOT EXISTS (SELECT 1 FROM usage_events WHERE agent_id = agents.id)
    AND NOT EXISTS (SELECT 1 FROM task_notes WHERE author_id = agents.id)
    AND NOT EXISTS (SELECT 1 FROM agents AS former WHERE former.successor_id = agents.id)
    AND id NOT IN (
        SELECT author_id FROM tasks
        UNION ALL SELECT assignee_id FROM tasks WHERE assignee_id IS NOT NULL
        UNION ALL SELECT holder_id FROM tasks WHERE holder_id IS NOT NULL
        UNION ALL SELECT coordinator_id FROM channels
        UNION ALL SELECT spawner_id FROM runners WHERE spawner_id IS NOT NULL
        UNION ALL SELECT agent_id FROM alerts
        UNION ALL SELECT agent_id FROM tokens WHERE agent_id IS NOT NULL AND lasts_for IS NULL
    )";

/// The tables whose rows are deleted with their agent.
const AGENT_TABLES: [&str; 7] =
    ["tokens", "conversations", "recent_wakes", "retry_keys", "usage_marks", "budgets", "members"];

/// A SQL condition for conversations last used before `?1`, except each agent's latest and any that
/// a seat shows.
const OLD_CONVERSATIONS: &str = "conversations.used_at < ?1
    AND conversations.used_at < (
        SELECT max(used_at) FROM conversations AS all_its WHERE all_its.agent_id = conversations.agent_id
    )
    AND NOT EXISTS (
        SELECT 1 FROM seats
        WHERE seats.agent_id = conversations.agent_id AND seats.conversation = conversations.conversation
    )";

/// A SQL condition for usage marks last raised before `?1`, except those of a conversation that can
/// be continued. Without its mark, a conversation's whole usage would be counted again.
const OLD_MARKS: &str = "usage_marks.used_at < ?1 AND usage_marks.conversation NOT IN (
        SELECT conversation FROM runners
        WHERE runners.agent_id = usage_marks.agent_id AND conversation IS NOT NULL
        UNION ALL SELECT conversation FROM foreign_conversations AS others
        WHERE others.agent_id = usage_marks.agent_id
        UNION ALL SELECT conversation FROM conversations
        WHERE conversations.agent_id = usage_marks.agent_id
    )";

impl Tx<'_> {
    pub fn is_abandoned(&self, agent: AgentId) -> Result<bool> {
        self.lock_agent(agent)?;
        self.exists(sql!("SELECT id FROM agents WHERE id = ?1 AND {ABANDONED}"), &[&agent])
    }

    /// The abandoned agents of `team` that were last used before `time`, and that nothing refers to.
    pub fn unused_agents(&self, team: TeamId, time: Millis, limit: i64) -> Result<Vec<AgentId>> {
        self.lock_team(team)?;
        let sql = sql!(
            "SELECT id FROM agents WHERE id IN (SELECT agent_id FROM members WHERE team_id = ?1)
             AND team_id = ?1 AND {ABANDONED} AND {UNUSED} ORDER BY id LIMIT ?3"
        );
        self.all_locked(sql, &[&team, &time, &limit], |agent| *agent)
    }

    pub fn delete_agent(&self, agent: AgentId) -> Result<()> {
        let teams = "SELECT team_id FROM members WHERE agent_id = ?1";
        for team in self.all_team_locked(teams, &[&agent], |team| *team)? {
            self.members.forget(&(team, agent));
        }
        self.delete_runner(agent)?;
        self.unbind(agent)?;
        for table in AGENT_TABLES {
            self.execute(&format!("DELETE FROM {table} WHERE agent_id = ?1"), &[&agent])?;
        }
        self.agents.forget(&agent);
        self.execute("DELETE FROM agents WHERE id = ?1", &[&agent])
    }

    /// The agents of `team` for which [`Self::delete_old_conversations`] has something to do.
    pub fn agents_with_old_conversations(
        &self,
        team: TeamId,
        time: Millis,
        limit: i64,
    ) -> Result<Vec<AgentId>> {
        let sql = sql!(
            "SELECT id FROM agents WHERE id IN (SELECT agent_id FROM members WHERE team_id = ?2)
             AND team_id = ?2 AND (
                 EXISTS (SELECT 1 FROM conversations WHERE agent_id = agents.id AND {OLD_CONVERSATIONS})
                 OR EXISTS (SELECT 1 FROM usage_marks WHERE agent_id = agents.id AND {OLD_MARKS})
             ) ORDER BY id LIMIT ?3"
        );
        self.all_locked(sql, &[&time, &team, &limit], |agent| *agent)
    }

    /// Deletes the agent's old conversations and usage marks.
    pub fn delete_old_conversations(&self, agent: AgentId, time: Millis) -> Result<()> {
        self.lock_agent(agent)?;
        let sql = sql!("DELETE FROM conversations WHERE agent_id = ?2 AND {OLD_CONVERSATIONS}");
        self.execute(sql, &[&time, &agent])?;
        let sql = sql!("DELETE FROM usage_marks WHERE agent_id = ?2 AND {OLD_MARKS}");
        self.execute(sql, &[&time, &agent])
    }

    pub fn usage_events_before(
        &self,
        team: TeamId,
        day: i64,
        limit: i64,
    ) -> Result<Vec<(AgentId, String)>> {
        self.lock_team(team)?;
        let sql =
            "SELECT agent_id, event_id FROM usage_events WHERE team_id = ?1 AND day < ?2 LIMIT ?3";
        self.all(sql, &[&team, &day, &limit])
    }

    pub fn delete_usage_event(&self, agent: AgentId, event: &str) -> Result<()> {
        self.lock_agent(agent)?;
        let sql = "DELETE FROM usage_events WHERE agent_id = ?1 AND event_id = ?2";
        self.execute(sql, &[&agent, &event])
    }

    /// The ids of unclaimed alerts that were due before `time`.
    pub fn alerts_due_before(&self, time: Millis, limit: i64) -> Result<Vec<i64>> {
        self.all("SELECT id FROM alerts WHERE due_at < ?1 LIMIT ?2", &[&time, &limit])
    }

    pub fn delete_old_alert(&self, id: i64) -> Result<()> {
        self.execute("DELETE FROM alerts WHERE id = ?1", &[&id])
    }
}
