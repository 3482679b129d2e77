//! Which agent each conversation belongs to, and where it ran. No text of a conversation is stored.

use crewline_protocol::{AgentId, ClientId, DeviceId, Result};

use super::tx::{record, sql};
use super::{Runner, Seat, Tx};

record! {
    pub struct Conversation {
        pub device_id: DeviceId,
        pub client: ClientId,
        pub conversation: String,
        pub agent_id: AgentId,
        /// `None` for a conversation that ended before folders were stored.
        pub cwd: Option<String>,
        pub is_headless: bool,
    }
}

impl Tx<'_> {
    /// The agent whose window last had a conversation.
    pub fn conversation_agent(
        &self,
        device: DeviceId,
        client: ClientId,
        conversation: &str,
    ) -> Result<Option<AgentId>> {
        let sql = "SELECT agent_id FROM conversations
                   WHERE device_id = ?1 AND client = ?2 AND conversation = ?3 AND is_headless = 0";
        self.optional(sql, &[&device, &client, &conversation])
    }

    /// The agent's conversations, most recently used first.
    pub fn conversations_of(&self, agent: AgentId, limit: i64) -> Result<Vec<Conversation>> {
        self.lock_agent(agent)?;
        let sql = sql!(
            "SELECT {} FROM conversations WHERE agent_id = ?1 ORDER BY used_at DESC LIMIT ?2",
            Conversation::COLUMNS
        );
        self.all(sql, &[&agent, &limit])
    }

    /// Records that the seat's conversation, if it has one, belongs to the seat's agent.
    pub fn save_conversation(&self, seat: &Seat) -> Result<()> {
        let Some(conversation) = seat.conversation.clone() else { return Ok(()) };
        self.upsert_conversation(&Conversation {
            device_id: seat.device_id,
            client: seat.client,
            conversation,
            agent_id: seat.agent_id,
            cwd: Some(seat.cwd.clone()),
            is_headless: false,
        })
    }

    /// Records the runner's own conversation, which then outlives the runner.
    pub fn save_headless_conversation(&self, runner: &Runner) -> Result<()> {
        let Some(conversation) = runner.conversation.clone() else { return Ok(()) };
        self.upsert_conversation(&Conversation {
            device_id: runner.device_id,
            client: runner.client,
            conversation,
            agent_id: runner.agent_id,
            cwd: Some(runner.cwd.clone()),
            is_headless: true,
        })
    }

    fn upsert_conversation(&self, row: &Conversation) -> Result<()> {
        let sql = sql!(
            "INSERT INTO conversations ({}, used_at) VALUES ({}, ?7)
             ON CONFLICT (device_id, client, conversation)
             DO UPDATE SET agent_id = ?4, cwd = ?5, is_headless = ?6, used_at = ?7",
            Conversation::COLUMNS,
            Conversation::placeholders()
        );
        self.execute(sql, &[&row.values()[..], &[&self.now]].concat())
    }
}
