//! The search index as an FTS5 table whose words are grams.

use std::fmt::Write;

use crewline_protocol::{MessageId, Result, TeamId};

use crate::store::session::SearchIndex;
use crate::store::{Gram, StoredMessage, Tx};

/// How many messages show which grams are common.
const SAMPLE: i64 = 100;

pub struct Fts;

impl SearchIndex for Fts {
    fn insert(&self, tx: &Tx, _: TeamId, message: &StoredMessage, grams: &[Gram]) -> Result<()> {
        let teams = [Some(message.team_id), message.guest_team_id].into_iter().flatten();
        let sql = "INSERT OR REPLACE INTO message_grams (rowid, grams) VALUES (?1, ?2)";
        tx.execute(sql, &[&message.id, &words(teams, grams)])
    }

    fn delete(&self, tx: &Tx, message: MessageId) -> Result<()> {
        tx.execute("DELETE FROM message_grams WHERE rowid = ?1", &[&message])
    }

    fn holders(
        &self,
        tx: &Tx,
        team: TeamId,
        grams: &[Gram],
        before: Option<&StoredMessage>,
    ) -> Result<Vec<MessageId>> {
        let before = before.map_or(MessageId(i64::MAX), |message| message.id);
        let newest = |grams: &[Gram], after: MessageId, most: i64| {
            let sql = "SELECT rowid FROM message_grams
                       WHERE message_grams MATCH ?1 AND rowid >= ?2 AND rowid < ?3
                       ORDER BY rowid DESC LIMIT ?4";
            tx.all::<MessageId>(sql, &[&words([team].into_iter(), grams), &after, &before, &most])
        };
        // FTS5 reads each word's whole list on its way back to an old match, and the longest lists
        // rule out the least. So a gram that nearly all the mail here has is left to the body.
        let sample = newest(&[], MessageId(0), SAMPLE)?;
        let Some(&oldest) = sample.last() else { return Ok(sample) };
        let mut telling = Vec::new();
        for &gram in grams {
            if newest(&[gram], oldest, SAMPLE)?.len() * 10 < sample.len() * 9 {
                telling.push(gram);
            }
        }
        newest(&telling, MessageId(0), 200)
    }
}

/// Only letters and digits, so nothing that a person typed is ever read as a query's syntax.
fn words(teams: impl Iterator<Item = TeamId>, grams: &[Gram]) -> String {
    let mut words = teams.map(|team| format!("{team} ")).collect::<String>();
    // Writing to a string cannot fail.
    grams.iter().for_each(|gram| write!(words, "{gram:x} ").unwrap_or_default());
    words
}
