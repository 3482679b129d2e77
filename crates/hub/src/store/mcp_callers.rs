//! The sessions and threads of MCP over HTTP, and the agent that each has registered as.

use crewline_protocol::{AgentId, Result};
use sha2::{Digest, Sha256};

use super::Tx;
use super::clock::Millis;
use super::tx::{record, sql};

/// Identifies an MCP session or thread. The key is a hash that includes the token.
#[derive(Debug, Clone)]
pub struct McpCallerKey(Vec<u8>);

impl McpCallerKey {
    pub fn new(token: &str, binding: &str) -> Self {
        Self(
            Sha256::new_with_prefix(Sha256::digest(token))
                .chain_update(binding)
                .finalize()
                .to_vec(),
        )
    }

    fn of_call(&self, call: &str) -> Vec<u8> {
        Sha256::new_with_prefix(&self.0).chain_update(call).finalize().to_vec()
    }
}

record! {
    pub struct McpCaller {
        pub agent_id: Option<AgentId>,
        /// The time until which the session or thread counts as in use.
        pub held_until: Millis,
    }
}

impl Tx<'_> {
    pub fn mcp_caller(&self, key: &McpCallerKey) -> Result<Option<McpCaller>> {
        self.optional(
            sql!("SELECT {} FROM mcp_bindings WHERE hash = ?1", McpCaller::COLUMNS),
            &[&key.0],
        )
    }

    pub fn save_mcp_caller(
        &self,
        key: &McpCallerKey,
        agent: Option<AgentId>,
        until: Millis,
    ) -> Result<()> {
        let sql = "INSERT INTO mcp_bindings (hash, agent_id, held_until) VALUES (?1, ?2, ?3)
                   ON CONFLICT (hash) DO UPDATE SET agent_id = ?2, held_until = ?3";
        self.execute(sql, &[&key.0, &agent, &until])
    }

    pub fn hold_mcp_caller(
        &self,
        key: &McpCallerKey,
        via: Option<&McpCallerKey>,
        until: Millis,
    ) -> Result<()> {
        let sql = "UPDATE mcp_bindings SET via = ?2, held_until = ?3 WHERE hash = ?1";
        self.execute(sql, &[&key.0, &via.map(|via| &via.0), &until])
    }

    pub fn is_bound_and_held(&self, agent: AgentId) -> Result<bool> {
        self.lock_agent(agent)?;
        let sql = "SELECT 1 FROM mcp_bindings WHERE agent_id = ?1 AND held_until > ?2 LIMIT 1";
        self.exists(sql, &[&agent, &self.now])
    }

    pub fn unbind(&self, agent: AgentId) -> Result<()> {
        self.lock_agent(agent)?;
        let sql = "UPDATE mcp_bindings SET agent_id = NULL WHERE agent_id = ?1";
        self.execute(sql, &[&agent])
    }

    /// Deletes a session. Threads that used the session keep their agents, but stop counting as in
    /// use.
    pub fn delete_session(&self, key: &McpCallerKey) -> Result<()> {
        let sql = "UPDATE mcp_bindings SET held_until = ?2 WHERE held_until > ?2 AND via = ?1";
        self.execute(sql, &[&key.0, &self.now])?;
        self.execute("DELETE FROM mcp_bindings WHERE hash = ?1", &[&key.0])
    }

    pub fn insert_cancellation(&self, session: &McpCallerKey, call: &str) -> Result<()> {
        let sql = "INSERT INTO mcp_cancellations (hash, cancelled_at) VALUES (?1, ?2)
                   ON CONFLICT (hash) DO UPDATE SET cancelled_at = ?2";
        self.execute(sql, &[&session.of_call(call), &self.now])
    }

    pub fn is_cancelled_since(
        &self,
        session: &McpCallerKey,
        call: &str,
        time: Millis,
    ) -> Result<bool> {
        let sql = "SELECT 1 FROM mcp_cancellations WHERE hash = ?1 AND cancelled_at >= ?2";
        self.exists(sql, &[&session.of_call(call), &time])
    }

    pub fn delete_cancellations_before(&self, time: Millis) -> Result<()> {
        self.execute("DELETE FROM mcp_cancellations WHERE cancelled_at < ?1", &[&time])
    }

    pub fn delete_bindings_unused_since(&self, time: Millis) -> Result<()> {
        self.execute("DELETE FROM mcp_bindings WHERE held_until < ?1", &[&time])
    }
}
