//! Registered tmux panes, and the agent that each belongs to.

use crewline_protocol::{AgentId, DeviceId, Result};

use super::Tx;
use super::tx::{record, sql};

record! {
    pub struct Pane {
        pub agent_id: AgentId,
        pub device_id: DeviceId,
        pub key: String,
        pub label: String,
        pub locator: String,
    }
}

impl Tx<'_> {
    pub fn pane(&self, device: DeviceId, key: &str) -> Result<Option<Pane>> {
        let sql = sql!("SELECT {} FROM panes WHERE device_id = ?1 AND key = ?2", Pane::COLUMNS);
        Ok(self.all_locked(sql, &[&device, &key], |pane: &Pane| pane.agent_id)?.pop())
    }

    pub fn pane_of(&self, agent: AgentId) -> Result<Option<Pane>> {
        self.lock_agent(agent)?;
        self.optional(sql!("SELECT {} FROM panes WHERE agent_id = ?1", Pane::COLUMNS), &[&agent])
    }

    pub fn panes_on(&self, device: DeviceId) -> Result<Vec<Pane>> {
        let sql = sql!("SELECT {} FROM panes WHERE device_id = ?1 ORDER BY key", Pane::COLUMNS);
        self.all_locked(sql, &[&device], |pane: &Pane| pane.agent_id)
    }

    pub fn save_pane(&self, pane: &Pane) -> Result<()> {
        self.lock_agent(pane.agent_id)?;
        let sql = sql!(
            "INSERT INTO panes ({0}) VALUES ({1}) ON CONFLICT (agent_id) DO UPDATE SET ({0}) = ({1})",
            Pane::COLUMNS,
            Pane::placeholders()
        );
        self.execute(sql, &pane.values())
    }

    pub fn delete_pane(&self, agent: AgentId) -> Result<()> {
        self.lock_agent(agent)?;
        self.execute("DELETE FROM panes WHERE agent_id = ?1", &[&agent])
    }
}
