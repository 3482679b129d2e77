//! Retry keys, with the result of the call that first used each.

use crewline_protocol::{AgentId, Result};

use super::Tx;
use super::clock::Millis;

impl Tx<'_> {
    /// The input fingerprint and the result of the call that first used `key`.
    pub fn retry_key(&self, agent: AgentId, key: &str) -> Result<Option<(Vec<u8>, String)>> {
        self.lock_agent(agent)?;
        let sql = "SELECT fingerprint, result FROM retry_keys WHERE agent_id = ?1 AND key = ?2";
        self.optional(sql, &[&agent, &key])
    }

    pub fn insert_retry_key(
        &self,
        agent: AgentId,
        key: &str,
        fingerprint: &[u8],
        result: &str,
    ) -> Result<()> {
        self.lock_agent(agent)?;
        let sql = "INSERT INTO retry_keys (agent_id, key, fingerprint, result, created_at)
                   VALUES (?1, ?2, ?3, ?4, ?5)";
        self.execute(sql, &[&agent, &key, &fingerprint, &result, &self.now])
    }

    pub fn has_retry_keys_before(&self, time: Millis) -> Result<bool> {
        self.exists("SELECT 1 FROM retry_keys WHERE created_at < ?1 LIMIT 1", &[&time])
    }

    pub fn delete_retry_keys_before(&self, time: Millis, limit: i64) -> Result<()> {
        let sql = "DELETE FROM retry_keys WHERE (agent_id, key) IN (
                       SELECT agent_id, key FROM retry_keys WHERE created_at < ?1 LIMIT ?2
                   )";
        self.execute(sql, &[&time, &limit])
    }

    /// Moves an agent's retry keys to `successor`, except keys that `successor` has also used.
    pub fn move_retry_keys(&self, agent: AgentId, successor: AgentId) -> Result<()> {
        self.lock_agent(agent)?;
        self.lock_agent(successor)?;
        let sql = "UPDATE retry_keys SET agent_id = ?2 WHERE agent_id = ?1 AND NOT EXISTS (
                       SELECT 1 FROM retry_keys AS own
                       WHERE own.agent_id = ?2 AND own.key = retry_keys.key
                   )";
        self.execute(sql, &[&agent, &successor])
    }
}
