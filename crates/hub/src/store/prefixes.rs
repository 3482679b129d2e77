//! Finding the rows whose ids start with some digits.
//!
//! `team_id + 0` makes the database search by the ids, which are few, and not by the team.

use std::ops::RangeInclusive;

use crewline_protocol::{OwnerId, Result};

use super::Tx;
use super::teams::OF_OWNER;
use super::tx::sql;

impl Tx<'_> {
    /// The first `limit` messages in `ids` that were sent in one of the owner's teams.
    pub fn message_ids_in(
        &self,
        owner: OwnerId,
        ids: &RangeInclusive<i64>,
        limit: i64,
    ) -> Result<Vec<i64>> {
        let sql = sql!(
            "SELECT id FROM messages WHERE id BETWEEN ?2 AND ?3 AND team_id + 0 IN ({OF_OWNER})
             ORDER BY id LIMIT ?4"
        );
        self.all(sql, &[&owner, ids.start(), ids.end(), &limit])
    }

    /// The first `limit` tasks in `ids` that are in one of the owner's teams.
    pub fn task_ids_in(
        &self,
        owner: OwnerId,
        ids: &RangeInclusive<i64>,
        limit: i64,
    ) -> Result<Vec<i64>> {
        let sql = sql!(
            "SELECT id FROM tasks WHERE id BETWEEN ?2 AND ?3 AND team_id + 0 IN ({OF_OWNER})
             ORDER BY id LIMIT ?4"
        );
        self.all(sql, &[&owner, ids.start(), ids.end(), &limit])
    }
}
