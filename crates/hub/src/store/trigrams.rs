//! The search index of each message's trigrams. Each database engine has its own implementation.

use crewline_protocol::{MessageId, Result, TeamId};

use super::{StoredMessage, Tx};

/// A trigram: three bytes of case-folded text.
pub type Gram = u32;

impl Tx<'_> {
    /// The position up to which the team's history has been indexed.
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

    /// A batch of the team's newest messages that contain all of `grams`, newest first.
    pub fn messages_with_grams(
        &self,
        team: TeamId,
        grams: &[Gram],
        before: Option<&StoredMessage>,
    ) -> Result<Vec<MessageId>> {
        self.session.search_index().find_matches(self, team, grams, before)
    }
}
