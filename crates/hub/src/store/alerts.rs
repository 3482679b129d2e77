//! Alerts that no station has taken yet.

use crewline_protocol::ops::AlertKind;
use crewline_protocol::{AgentId, MessageId, OwnerId, Result};

use super::Tx;
use super::clock::Millis;
use super::tx::{record, sql};

record! {
    pub struct StoredAlert {
        pub id: i64,
        pub owner_id: OwnerId,
        pub kind: AlertKind,
        /// The agent that the alert is about.
        pub agent_id: AgentId,
        pub message_id: MessageId,
        pub due_at: Millis,
    }
}

impl Tx<'_> {
    pub fn insert_alert(&self, alert: &StoredAlert) -> Result<()> {
        let sql = sql!(
            "INSERT INTO alerts ({}) VALUES ({})",
            StoredAlert::COLUMNS,
            StoredAlert::placeholders()
        );
        self.hint(alert.owner_id);
        self.execute(sql, &alert.values())
    }

    /// The owner's alert that falls due first.
    pub fn next_alert(&self, owner: OwnerId) -> Result<Option<StoredAlert>> {
        let sql = sql!(
            "SELECT {} FROM alerts WHERE owner_id = ?1 ORDER BY due_at, id LIMIT 1",
            StoredAlert::COLUMNS
        );
        self.optional(sql, &[&owner])
    }

    /// Deletes the alert, and returns whether it still existed.
    pub fn delete_alert(&self, alert: &StoredAlert) -> Result<bool> {
        self.changes("DELETE FROM alerts WHERE id = ?1", &[&alert.id])
    }
}
