//! The audit log. An entry never changes.

use crewline_protocol::{OwnerId, Result};

use super::Tx;
use super::clock::Millis;
use super::tx::{record, sql};

record! {
    pub struct Audited {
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
    pub fn insert_audited(&self, entry: &Audited) -> Result<()> {
        let sql =
            sql!("INSERT INTO audit ({}) VALUES ({})", Audited::COLUMNS, Audited::placeholders());
        self.execute(sql, &entry.values())
    }

    /// Newest first, of one owner or of all.
    pub fn audited(&self, owner: Option<OwnerId>, before: i64, limit: i64) -> Result<Vec<Audited>> {
        const REST: &str = "id < ?1 ORDER BY id DESC LIMIT ?2";
        match owner {
            Some(owner) => self.all(
                sql!("SELECT {} FROM audit WHERE owner_id = ?3 AND {REST}", Audited::COLUMNS),
                &[&before, &limit, &owner],
            ),
            None => self.all(
                sql!("SELECT {} FROM audit WHERE {REST}", Audited::COLUMNS),
                &[&before, &limit],
            ),
        }
    }

    /// Those of the `limit` oldest entries that were made before `time`.
    pub fn old_audited(&self, time: Millis, limit: i64) -> Result<Vec<Audited>> {
        let sql = sql!("SELECT {} FROM audit ORDER BY id LIMIT ?1", Audited::COLUMNS);
        let oldest: Vec<Audited> = self.all(sql, &[&limit])?;
        Ok(oldest.into_iter().filter(|entry| entry.done_at < time).collect())
    }

    pub fn delete_audited(&self, entry: &Audited) -> Result<()> {
        self.execute(
            "DELETE FROM audit WHERE owner_id = ?1 AND id = ?2",
            &[&entry.owner_id, &entry.id],
        )
    }
}
