//! The search index as arrays of grams under a GIN index.
//!
//! GIN gives all of its matches at once and in no order. So each array also holds a number for the
//! stretch of the team's record that it is in, and a search asks of one stretch at a time.

use crewline_protocol::{MessageId, Result, TeamId};

use crate::store::session::SearchIndex;
use crate::store::{Gram, StoredMessage, Tx};

/// The places in one stretch. It is part of the stored format.
const STRETCH: i64 = 8192;

pub struct Gin;

impl SearchIndex for Gin {
    fn insert(&self, tx: &Tx, team: TeamId, message: &StoredMessage, grams: &[Gram]) -> Result<()> {
        let Some(seq) = message.seq_in(team) else { return Ok(()) };
        let sql = "INSERT INTO message_grams (message_id, team_id, seq, grams)
                   VALUES (?1, ?2, ?3, ?4::integer[]) ON CONFLICT DO NOTHING";
        tx.execute(sql, &[&message.id, &team, &seq, &array(team, seq / STRETCH, grams)])
    }

    fn delete(&self, tx: &Tx, message: MessageId) -> Result<()> {
        tx.execute("DELETE FROM message_grams WHERE message_id = ?1", &[&message])
    }

    fn holders(
        &self,
        tx: &Tx,
        team: TeamId,
        grams: &[Gram],
        before: Option<&StoredMessage>,
    ) -> Result<Vec<MessageId>> {
        // The sum keeps the primary key from being walked in place of the GIN index.
        let sql = "SELECT message_id FROM message_grams
                   WHERE grams @> ?1::integer[] AND team_id + 0 = ?2 AND seq BETWEEN ?3 AND ?4
                   ORDER BY seq DESC LIMIT 200";
        let before = before.and_then(|message| message.seq_in(team)).unwrap_or(i64::MAX);
        let last = tx.index_seq(team)?.min(before - 1);
        let first: Option<i64> = tx.one(
            "SELECT least((SELECT min(seq) FROM messages WHERE team_id = ?1),
                          (SELECT min(guest_seq) FROM messages WHERE guest_team_id = ?1))",
            &[&team],
        )?;
        for stretch in (first.unwrap_or(last) / STRETCH..=last / STRETCH).rev() {
            let (from, to) = (stretch * STRETCH, last.min((stretch + 1) * STRETCH - 1));
            let found = tx.all(sql, &[&array(team, stretch, grams), &team, &from, &to])?;
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Ok(Vec::new())
    }
}

/// The stretch's number is negative, so no gram equals it. Two stretches can share one.
fn array(team: TeamId, stretch: i64, grams: &[Gram]) -> String {
    let number = -1 - (team.0 % 2_147_483_647 * 1021 + stretch) % 2_147_483_647;
    let grams: String = grams.iter().map(|gram| format!(",{gram}")).collect();
    format!("{{{number}{grams}}}")
}
