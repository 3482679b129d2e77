//! The search index as arrays of grams under a GIN index.
//!
//! GIN returns all of its matches at once and unordered. So each array also holds a number for the
//! segment of the team's history that its message is in, and a search queries one segment at a
//! time.

use crewline_protocol::{MessageId, Result, TeamId};

use crate::store::session::SearchIndex;
use crate::store::{Gram, StoredMessage, Tx};

/// The number of history positions in one segment. This is part of the stored format.
const SEGMENT_LEN: i64 = 8192;

pub struct Gin;

impl SearchIndex for Gin {
    fn insert(&self, tx: &Tx, team: TeamId, message: &StoredMessage, grams: &[Gram]) -> Result<()> {
        let Some(seq) = message.seq_in(team) else { return Ok(()) };
        // Another replica's retention may have deleted the message since its batch was read.
        let sql = "INSERT INTO message_grams (message_id, team_id, seq, grams)
                   SELECT id, ?2::bigint, ?3::bigint, ?4::integer[] FROM messages WHERE id = ?1
                   ON CONFLICT DO NOTHING";
        tx.execute(sql, &[&message.id, &team, &seq, &array(team, seq / SEGMENT_LEN, grams)])
    }

    fn delete(&self, tx: &Tx, message: MessageId) -> Result<()> {
        tx.execute("DELETE FROM message_grams WHERE message_id = ?1", &[&message])
    }

    fn find_matches(
        &self,
        tx: &Tx,
        team: TeamId,
        grams: &[Gram],
        before: Option<&StoredMessage>,
    ) -> Result<Vec<MessageId>> {
        // `+ 0` makes the planner use the GIN index instead of the primary key.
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
        for segment in (first.unwrap_or(last) / SEGMENT_LEN..=last / SEGMENT_LEN).rev() {
            let (from, to) = (segment * SEGMENT_LEN, last.min((segment + 1) * SEGMENT_LEN - 1));
            let found = tx.all(sql, &[&array(team, segment, grams), &team, &from, &to])?;
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Ok(Vec::new())
    }
}

/// Formats `grams` and the segment's number as a SQL array. The number is negative, so it never
/// equals a gram. Two segments can have the same number.
fn array(team: TeamId, segment: i64, grams: &[Gram]) -> String {
    let number = -1 - (team.0 % 2_147_483_647 * 1021 + segment) % 2_147_483_647;
    let grams: String = grams.iter().map(|gram| format!(",{gram}")).collect();
    format!("{{{number}{grams}}}")
}
