//! Tokens. Only their hashes are kept.

use crewline_protocol::{AgentId, OwnerId, Result, TeamId};
use sha2::{Digest, Sha256};

use super::Tx;
use super::tx::{record, sql};

record! {
    /// Whom a token stands for: an agent in a team, or else the owner.
    pub struct Bearer {
        pub owner_id: OwnerId,
        pub agent_id: Option<AgentId>,
        pub team_id: Option<TeamId>,
    }
}

impl Tx<'_> {
    pub fn bearer(&self, token: &str) -> Result<Option<Bearer>> {
        self.optional(
            sql!("SELECT {} FROM tokens WHERE hash = ?1", Bearer::COLUMNS),
            &[&hash(token)],
        )
    }

    pub fn insert_token(
        &self,
        token: &str,
        owner: OwnerId,
        agent: Option<(AgentId, TeamId)>,
    ) -> Result<()> {
        let (agent, team) = agent.unzip();
        let sql = "INSERT INTO tokens (hash, owner_id, agent_id, team_id, created_at)
                   VALUES (?1, ?2, ?3, ?4, ?5)";
        self.execute(sql, &[&hash(token), &owner, &agent, &team, &self.now])
    }

    /// A token that ends with the agent's run or turn, which `lasts_for` names.
    pub fn insert_passing_token(
        &self,
        token: &str,
        lasts_for: &str,
        agent: AgentId,
        team: TeamId,
    ) -> Result<()> {
        let owner = self.agent(agent)?.owner_id;
        let sql = "INSERT INTO tokens (hash, owner_id, agent_id, team_id, created_at, lasts_for)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
        self.execute(sql, &[&hash(token), &owner, &agent, &team, &self.now, &lasts_for])
    }

    pub fn delete_passing_tokens(&self, agent: AgentId, lasts_for: &str) -> Result<()> {
        self.lock_agent(agent)?;
        self.execute(
            "DELETE FROM tokens WHERE agent_id = ?1 AND lasts_for = ?2",
            &[&agent, &lasts_for],
        )
    }

    pub fn delete_tokens(&self, agent: AgentId, team: TeamId) -> Result<()> {
        self.lock_agent(agent)?;
        self.execute("DELETE FROM tokens WHERE agent_id = ?1 AND team_id = ?2", &[&agent, &team])
    }

    pub fn delete_other_owner_tokens(&self, owner: OwnerId, token: &str) -> Result<()> {
        let sql = "DELETE FROM tokens WHERE owner_id = ?1 AND agent_id IS NULL AND hash <> ?2";
        self.execute(sql, &[&owner, &hash(token)])
    }
}

pub(super) fn hash(token: &str) -> Vec<u8> {
    Sha256::digest(token).to_vec()
}
