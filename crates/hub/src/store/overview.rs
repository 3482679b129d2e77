//! The queries for an owner's overview and for metrics. They run only in reads, so they take no
//! locks.

use std::collections::HashMap;

use crewline_protocol::{AgentId, MessageId, OwnerId, Result, TeamId};

use super::deliveries::OPEN_MAIL;
use super::teams::OF_OWNER;
use super::tx::{record, sql};
use super::{Team, Tx};

record! {
    pub struct OpenQuestion {
        pub message_id: MessageId,
        pub sender_id: AgentId,
        pub agent_id: AgentId,
    }
}

record! {
    pub struct Totals {
        pub agents: i64,
        pub unread: i64,
        pub seats: i64,
        pub questions: i64,
        pub unindexed: i64,
    }
}

impl Tx<'_> {
    pub fn totals(&self) -> Result<Totals> {
        let sql = "SELECT (SELECT count(*) FROM agents WHERE kind = 'agent'),
                   (SELECT CAST(coalesce(sum(unread), 0) AS BIGINT) FROM agents),
                   (SELECT count(*) FROM seats),
                   (SELECT count(*) FROM deliveries WHERE purpose = 'question' AND ending IS NULL),
                   (SELECT CAST(coalesce(sum(last_seq - index_seq), 0) AS BIGINT) FROM teams)";
        self.one(sql, &[])
    }

    /// The owner's teams that are shared or have agents or messages, most recently active first.
    pub fn used_teams(&self, owner: OwnerId) -> Result<Vec<Team>> {
        let sql = sql!(
            "SELECT {} FROM teams WHERE id IN ({OF_OWNER}) AND (last_seq > 0 OR shared = 1
                 OR EXISTS (SELECT 1 FROM members WHERE team_id = teams.id AND naming <> 'retired'))
             ORDER BY coalesce(
                 (SELECT sent_at FROM messages WHERE team_id = teams.id AND seq = teams.last_seq),
                 created_at
             ) DESC, name_key LIMIT 1000",
            Team::COLUMNS
        );
        self.all(sql, &[&owner])
    }

    /// The owner's listed agents that are held by the loop guard, blocked, waiting on a person, or
    /// due a wake.
    pub fn agents_in_need(&self, owner: OwnerId, limit: i64) -> Result<Vec<AgentId>> {
        let sql = sql!(
            "SELECT agents.id FROM members
             JOIN agents ON agents.id = members.agent_id AND agents.team_id = members.team_id
             LEFT JOIN seats ON seats.agent_id = agents.id
             WHERE members.team_id IN ({OF_OWNER}) AND naming <> 'retired' AND agents.owner_id = ?1
             AND (guard IS NOT NULL OR seats.state = 'waiting' OR seats.blocked_at IS NOT NULL
                  OR seats.agent_id IS NOT NULL AND EXISTS (
                 SELECT 1 FROM deliveries
                 WHERE deliveries.agent_id = agents.id AND stage = 'fresh' AND stage <> 'done'
             )) ORDER BY agents.id LIMIT ?2"
        );
        self.all(sql, &[&owner, &limit])
    }

    /// The questions to `agent` that are not done, oldest first. This includes questions that have
    /// timed out, since those can still be answered.
    pub fn open_questions_to(&self, agent: AgentId, limit: i64) -> Result<Vec<MessageId>> {
        let sql = sql!(
            "SELECT message_id FROM deliveries
             WHERE {OPEN_MAIL} AND purpose = 'question' ORDER BY position LIMIT ?2"
        );
        self.all(sql, &[&agent, &limit])
    }

    pub fn count_open_questions_to(&self, agent: AgentId) -> Result<i64> {
        let sql = "SELECT count(*) FROM deliveries
                   WHERE agent_id = ?1 AND stage <> 'done' AND purpose = 'question'";
        self.one(sql, &[&agent])
    }

    /// A person's newest unread mail that raised an alert, and its total count. Excludes questions.
    pub fn unread_mail(&self, agent: AgentId, limit: i64) -> Result<(Vec<MessageId>, i64)> {
        const UNREAD: &str = "FROM deliveries
            WHERE agent_id = ?1 AND stage = 'fresh' AND stage <> 'done' AND purpose <> 'question'";
        let newest = sql!("SELECT message_id {UNREAD} ORDER BY position DESC LIMIT ?2");
        let total = self.one(sql!("SELECT count(*) {UNREAD}"), &[&agent])?;
        Ok((self.all(newest, &[&agent, &limit])?, total))
    }

    /// How much unread mail a person has in each thread, other than questions.
    pub fn unread_by_thread(&self, agent: AgentId) -> Result<HashMap<MessageId, i64>> {
        let sql = "SELECT thread_id, count(*) FROM deliveries JOIN messages ON id = message_id
                   WHERE agent_id = ?1 AND stage IN ('fresh', 'quiet') AND stage <> 'done'
                   AND purpose <> 'question' GROUP BY thread_id";
        Ok(self.all(sql, &[&agent])?.into_iter().collect())
    }

    pub fn has_open_question_in(&self, thread: MessageId) -> Result<bool> {
        // Only a thread's first message can be a question.
        let sql = "SELECT message_id FROM deliveries
                   WHERE message_id = ?1 AND purpose = 'question' AND ending IS NULL LIMIT 1";
        Ok(self.optional::<MessageId>(sql, &[&thread])?.is_some())
    }

    /// The open questions in `team` that its agents or `human` have asked.
    pub fn open_questions_in(
        &self,
        team: TeamId,
        human: AgentId,
        limit: i64,
    ) -> Result<Vec<OpenQuestion>> {
        let sql = sql!(
            "SELECT {} FROM deliveries WHERE purpose = 'question' AND ending IS NULL AND team_id = ?1
             AND sender_id IN (SELECT agent_id FROM members WHERE team_id = ?1 UNION ALL SELECT ?2)
             LIMIT ?3",
            OpenQuestion::COLUMNS
        );
        self.all(sql, &[&team, &human, &limit])
    }

    /// The name of each of the owner's agents that is on a paired device, with the device's name.
    pub fn machines_in(&self, team: TeamId, owner: OwnerId) -> Result<Vec<(String, String)>> {
        let sql = "SELECT members.name, paired_devices.name FROM members
                   LEFT JOIN seats ON seats.agent_id = members.agent_id
                   LEFT JOIN runners ON runners.agent_id = members.agent_id
                   JOIN paired_devices ON paired_devices.id = CASE
                       WHEN seats.key NOT LIKE 'run:%' THEN seats.device_id
                       ELSE coalesce(runners.device_id, (SELECT device_id FROM conversations
                           WHERE agent_id = members.agent_id ORDER BY used_at DESC LIMIT 1)) END
                   WHERE members.team_id = ?1 AND naming <> 'retired' AND paired_devices.owner_id = ?2";
        self.all(sql, &[&team, &owner])
    }
}
