//! The search index: which grams each message holds. Each database keeps that its own way.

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
        self.execute(sql, &[&team, &seq])
    }

    pub fn teams_to_index(&self) -> Result<Vec<TeamId>> {
        self.all("SELECT id FROM teams WHERE index_seq < last_seq", &[])
    }

    pub fn insert_grams(
        &self,
        team: TeamId,
        message: &StoredMessage,
        grams: &[Gram],
    ) -> Result<()> {
        self.session.search_index().insert(self, team, message, grams)
    }

    pub(super) fn delete_grams(&self, message: MessageId) -> Result<()> {
        self.session.search_index().delete(self, message)
    }

    /// The newest few of the team's messages that hold all of `grams`, newest first.
    pub fn holders_of(
        &self,
        team: TeamId,
        grams: &[Gram],
        before: Option<&StoredMessage>,
    ) -> Result<Vec<MessageId>> {
        self.session.search_index().holders(self, team, grams, before)
    }
}
