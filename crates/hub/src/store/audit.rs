//! The audit log. An entry never changes.

use crewline_protocol::{OwnerId, Result};

use super::Tx;
use super::clock::Millis;
use super::tx::{record, sql};

record! {
    pub struct StoredAuditEntry {
        pub id: i64,
        pub done_at: Millis,
        pub owner_id: OwnerId,
        pub actor: String,
        pub action: String,
        pub subject: String,
        pub refused: bool,
    }
}

impl Tx<'_> {
    pub fn insert_audit_entry(&self, entry: &StoredAuditEntry) -> Result<()> {
        let sql = sql!(
            "INSERT INTO audit ({}) VALUES ({})",
            StoredAuditEntry::COLUMNS,
            StoredAuditEntry::placeholders()
        );
        self.execute(sql, &entry.values())
    }

    /// Audit entries with ids below `before`, newest first, for one owner or for all.
    pub fn audit_entries(
        &self,
        owner: Option<OwnerId>,
        before: i64,
        limit: i64,
    ) -> Result<Vec<StoredAuditEntry>> {
        const REST: &str = "id < ?1 ORDER BY id DESC LIMIT ?2";
        match owner {
            Some(owner) => self.all(
                sql!(
                    "SELECT {} FROM audit WHERE owner_id = ?3 AND {REST}",
                    StoredAuditEntry::COLUMNS
                ),
                &[&before, &limit, &owner],
            ),
            None => self.all(
                sql!("SELECT {} FROM audit WHERE {REST}", StoredAuditEntry::COLUMNS),
                &[&before, &limit],
            ),
        }
    }

    /// The entries made before `time`, among the `limit` oldest.
    pub fn old_audit_entries(&self, time: Millis, limit: i64) -> Result<Vec<StoredAuditEntry>> {
        let sql = sql!("SELECT {} FROM audit ORDER BY id LIMIT ?1", StoredAuditEntry::COLUMNS);
        let oldest: Vec<StoredAuditEntry> = self.all(sql, &[&limit])?;
        Ok(oldest.into_iter().filter(|entry| entry.done_at < time).collect())
    }

    pub fn delete_audit_entry(&self, entry: &StoredAuditEntry) -> Result<()> {
        self.execute(
            "DELETE FROM audit WHERE owner_id = ?1 AND id = ?2",
            &[&entry.owner_id, &entry.id],
        )
    }
}
