//! The `agents` table, and the recent wakes that the loop guard counts.

use crewline_protocol::{AgentId, ClientId, Code, Error, OwnerId, Result, TeamId, WakeId};

use super::Tx;
use super::chain::Chain;
use super::clock::Millis;
use super::session::Params;
use super::tx::{record, sql};

record! {
    pub struct Agent {
        pub id: AgentId,
        pub owner_id: OwnerId,
        pub kind: AgentKind,
        /// The agent's home team, which it acts in unless a call names another.
        pub team_id: Option<TeamId>,
        /// The client of the agent's latest seat. `None` if it never had a seat, or uses a token.
        pub client: Option<ClientId>,
        /// The agent that this one was merged into, when its seat took an existing name.
        pub successor_id: Option<AgentId>,
        pub unread: i64,
        /// The newest chain that the agent has read from, with the highest hop count seen.
        pub hops: Chain,
        /// If set, why the loop guard is holding the agent's mail.
        pub guard: Option<String>,
        /// The owner has turned off all wakes for this agent.
        pub muted: bool,
        /// `client_name` and `model` are the values that the agent gave when it registered.
        pub client_name: Option<String>,
        pub model: Option<String>,
        /// The owner allows this agent to receive foreign mail.
        pub takes_foreign: bool,
        /// The uncommitted files that the agent has changed, as JSON.
        pub changed_files: Option<String>,
    }
}

crewline_protocol::words! {
    pub enum AgentKind { Agent = "agent", Human = "human", Crewline = "crewline" }
}

impl Tx<'_> {
    pub fn insert_agent(
        &self,
        owner: OwnerId,
        kind: AgentKind,
        team: Option<TeamId>,
    ) -> Result<AgentId> {
        let id = AgentId(self.new_id());
        let sql = "INSERT INTO agents (id, owner_id, kind, team_id, created_at)
                   VALUES (?1, ?2, ?3, ?4, ?5)";
        self.execute(sql, &[&id, &owner, &kind, &team, &self.now])?;
        Ok(id)
    }

    pub fn agent(&self, id: AgentId) -> Result<Agent> {
        self.lock_agent(id)?;
        let sql = sql!("SELECT {} FROM agents WHERE id = ?1", Agent::COLUMNS);
        // A station that was offline for months can refer to an agent that retention has deleted.
        let deleted =
            || Error::new(Code::UnknownRecipient, format!("the agent {id} no longer exists"));
        self.agents.or_read(id, || self.optional(sql, &[&id])?.ok_or_else(deleted))
    }

    fn update_agent(&self, id: AgentId, sql: &str, params: Params) -> Result<()> {
        self.lock_agent(id)?;
        self.agents.forget(&id);
        self.execute(sql, params)
    }

    /// Allocates the next position in the agent's mailbox.
    pub(super) fn next_position(&self, id: AgentId, is_unread: bool) -> Result<i64> {
        self.lock_agent(id)?;
        let sql = "UPDATE agents SET last_position = last_position + 1, unread = unread + ?2 WHERE id = ?1";
        self.execute(sql, &[&id, &is_unread])?;
        self.agents.change(&id, |agent| agent.unread += i64::from(is_unread));
        self.one("SELECT last_position FROM agents WHERE id = ?1", &[&id])
    }

    pub(super) fn add_unread(&self, id: AgentId, gained: i64) -> Result<()> {
        let sql = "UPDATE agents SET unread = unread + ?2 WHERE id = ?1";
        if gained == 0 { Ok(()) } else { self.update_agent(id, sql, &[&id, &gained]) }
    }

    /// Follows the successors of `id` and returns the last, or the agent itself if it has none.
    pub fn current_agent(&self, id: AgentId) -> Result<Agent> {
        let mut agent = self.agent(id)?;
        while let Some(successor) = agent.successor_id {
            agent = self.agent(successor)?;
        }
        Ok(agent)
    }

    /// One of an owner's built-in agents: `human` or `crewline`.
    pub fn builtin_agent(&self, owner: OwnerId, kind: AgentKind) -> Result<Agent> {
        let sql = sql!(
            "SELECT {} FROM agents WHERE owner_id = ?1 AND kind = ?2 AND kind <> 'agent'",
            Agent::COLUMNS
        );
        let found = self.all_locked(sql, &[&owner, &kind], |agent: &Agent| agent.id)?.pop();
        found.ok_or_else(|| Error::internal(format!("an owner has no {kind}")))
    }

    pub fn set_home_team(&self, agent: AgentId, team: TeamId) -> Result<()> {
        self.update_agent(agent, "UPDATE agents SET team_id = ?2 WHERE id = ?1", &[&agent, &team])
    }

    pub fn set_changed_files(&self, agent: AgentId, files: Option<String>) -> Result<()> {
        let sql = "UPDATE agents SET changed_files = ?2 WHERE id = ?1";
        self.update_agent(agent, sql, &[&agent, &files])
    }

    pub fn set_client(&self, agent: AgentId, client: Option<ClientId>) -> Result<()> {
        self.update_agent(agent, "UPDATE agents SET client = ?2 WHERE id = ?1", &[&agent, &client])
    }

    /// Sets the agent's client name and model. `None` leaves a value unchanged.
    pub fn describe_agent(
        &self,
        agent: AgentId,
        client_name: Option<&str>,
        model: Option<&str>,
    ) -> Result<()> {
        let sql =
            "UPDATE agents SET client_name = coalesce(?2, client_name), model = coalesce(?3, model)
                   WHERE id = ?1";
        self.update_agent(agent, sql, &[&agent, &client_name, &model])
    }

    /// The `human` agent of the owner of `agent`.
    pub fn human_of(&self, agent: AgentId) -> Result<AgentId> {
        Ok(self.builtin_agent(self.agent(agent)?.owner_id, AgentKind::Human)?.id)
    }

    pub fn set_successor(&self, agent: AgentId, successor: AgentId) -> Result<()> {
        let sql = "UPDATE agents SET successor_id = ?2 WHERE id = ?1";
        self.update_agent(agent, sql, &[&agent, &successor])
    }

    pub fn set_hops(&self, agent: AgentId, hops: Chain) -> Result<()> {
        self.update_agent(agent, "UPDATE agents SET hops = ?2 WHERE id = ?1", &[&agent, &hops])
    }

    pub fn reset_owners_hops(&self, owner: OwnerId) -> Result<()> {
        let sql = "SELECT id FROM agents WHERE owner_id = ?1 AND hops > 0";
        self.all(sql, &[&owner])?
            .into_iter()
            .try_for_each(|agent| self.set_hops(agent, Chain::default()))
    }

    pub fn set_muted(&self, agent: AgentId, muted: bool) -> Result<()> {
        self.hint(agent);
        self.update_agent(agent, "UPDATE agents SET muted = ?2 WHERE id = ?1", &[&agent, &muted])
    }

    pub fn set_takes_foreign(&self, agent: AgentId, takes: bool) -> Result<()> {
        self.hint(agent);
        self.update_agent(
            agent,
            "UPDATE agents SET takes_foreign = ?2 WHERE id = ?1",
            &[&agent, &takes],
        )
    }

    pub fn set_guard(&self, agent: AgentId, reason: Option<&str>) -> Result<()> {
        let sql = "UPDATE agents SET guard = ?2, guarded_at = ?3 WHERE id = ?1";
        self.update_agent(agent, sql, &[&agent, &reason, &reason.map(|_| self.now)])
    }

    /// The agents listed in `team` whose mail the loop guard began to hold after `since`.
    pub fn guarded_since(&self, team: TeamId, since: Millis) -> Result<Vec<Agent>> {
        self.lock_team(team)?;
        let sql = sql!(
            "SELECT {} FROM agents WHERE guard IS NOT NULL AND guarded_at > ?2 AND EXISTS (
                 SELECT 1 FROM members
                 WHERE team_id = ?1 AND agent_id = agents.id AND naming <> 'retired'
             )",
            Agent::COLUMNS
        );
        self.all_locked(sql, &[&team, &since], |agent: &Agent| agent.id)
    }

    /// Deletes the agent's recorded wakes up to `until`, and counts the rest.
    pub fn recent_wakes(&self, agent: AgentId, until: Millis) -> Result<i64> {
        self.lock_agent(agent)?;
        self.execute(
            "DELETE FROM recent_wakes WHERE agent_id = ?1 AND at <= ?2",
            &[&agent, &until],
        )?;
        self.one("SELECT count(*) FROM recent_wakes WHERE agent_id = ?1", &[&agent])
    }

    pub fn insert_recent_wake(&self, agent: AgentId, wake: WakeId) -> Result<()> {
        self.lock_agent(agent)?;
        let sql = "INSERT INTO recent_wakes (agent_id, wake_id, at) VALUES (?1, ?2, ?3)";
        self.execute(sql, &[&agent, &wake, &self.now])
    }
}
