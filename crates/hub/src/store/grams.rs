//! The search index: which grams each message holds.

use std::fmt::Write;

use crewline_protocol::{MessageId, Result, TeamId};

use super::{StoredMessage, Tx};

/// Three bytes of folded text.
pub type Gram = u32;

impl Tx<'_> {
    /// How far the team's record is in the index.
    pub fn index_seq(&self, team: TeamId) -> Result<i64> {
        self.one("SELECT index_seq FROM teams WHERE id = ?1", &[&team])
    }

    pub fn raise_index_seq(&self, team: TeamId, seq: i64) -> Result<()> {
        let sql = "UPDATE teams SET index_seq = ?2 WHERE id = ?1 AND index_seq < ?2";
        self.execute(sql, &[&team, &seq]).map(drop)
    }

    pub fn teams_to_index(&self) -> Result<Vec<TeamId>> {
        self.all("SELECT id FROM teams WHERE index_seq < last_seq", &[])
    }

    /// A message between two teams comes here twice.
    pub fn insert_grams(&self, message: &StoredMessage, grams: &[Gram]) -> Result<()> {
        let teams = [Some(message.team_id), message.guest_team_id].into_iter().flatten();
        let sql = "INSERT OR REPLACE INTO message_grams (rowid, grams) VALUES (?1, ?2)";
        self.execute(sql, &[&message.id, &words(teams, grams)]).map(drop)
    }

    pub(super) fn delete_grams(&self, message: MessageId) -> Result<()> {
        self.execute("DELETE FROM message_grams WHERE rowid = ?1", &[&message]).map(drop)
    }

    /// The team's messages that hold all of `grams`, newest first.
    pub fn holders_of(
        &self,
        team: TeamId,
        grams: &[Gram],
        before: MessageId,
        limit: i64,
    ) -> Result<Vec<MessageId>> {
        let sql = "SELECT rowid FROM message_grams WHERE message_grams MATCH ?1 AND rowid < ?2
                   ORDER BY rowid DESC LIMIT ?3";
        self.all(sql, &[&words([team].into_iter(), grams), &before, &limit])
    }
}

/// Only letters and digits, so nothing that a person typed is ever read as a query's syntax.
fn words(teams: impl Iterator<Item = TeamId>, grams: &[Gram]) -> String {
    let mut words = teams.map(|team| format!("{team} ")).collect::<String>();
    // Writing to a string cannot fail.
    grams.iter().for_each(|gram| write!(words, "{gram:x} ").unwrap_or_default());
    words
}
