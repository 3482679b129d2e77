//! The search index as an FTS5 table whose words are grams.

use std::fmt::Write;

use crewline_protocol::{MessageId, Result, TeamId};

use crate::store::session::SearchIndex;
use crate::store::{Gram, StoredMessage, Tx};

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

    fn find_matches(
        &self,
        tx: &Tx,
        team: TeamId,
        grams: &[Gram],
        before: Option<&StoredMessage>,
    ) -> Result<Vec<MessageId>> {
        let sql = "SELECT rowid FROM message_grams WHERE message_grams MATCH ?1 AND rowid < ?2
                   ORDER BY rowid DESC LIMIT 200";
        let before = before.map_or(MessageId(i64::MAX), |message| message.id);
        tx.all(sql, &[&words([team].into_iter(), grams), &before])
    }
}

/// Encodes teams and grams as FTS words. They contain only letters and digits, so user input can
/// never be parsed as query syntax.
fn words(teams: impl Iterator<Item = TeamId>, grams: &[Gram]) -> String {
    let mut words = teams.map(|team| format!("{team} ")).collect::<String>();
    // Writing to a string cannot fail.
    grams.iter().for_each(|gram| write!(words, "{gram:x} ").unwrap_or_default());
    words
}
