//! Finding the rows whose ids start with some digits.
//!
//! `team_id + 0` makes the database search by the ids, which are few, and not by the team.

use std::ops::RangeInclusive;

use crewline_protocol::{OwnerId, Result};

use super::Tx;
use super::teams::OF_OWNER;
use super::tx::sql;

/// The tables whose ids can be shortened.
#[derive(Clone, Copy)]
pub enum IdTable {
    Messages,
    Tasks,
}

impl Tx<'_> {
    /// The first two ids in `ids` that are in one of the owner's teams. Two show that a prefix is ambiguous.
    pub fn ids_in(
        &self,
        table: IdTable,
        owner: OwnerId,
        ids: &RangeInclusive<i64>,
    ) -> Result<Vec<i64>> {
        macro_rules! of {
            ($table:literal) => {
                sql!(
                    "SELECT id FROM {} WHERE id BETWEEN ?2 AND ?3 AND team_id + 0 IN ({OF_OWNER})
                     ORDER BY id LIMIT 2",
                    $table
                )
            };
        }
        let sql = match table {
            IdTable::Messages => of!("messages"),
            IdTable::Tasks => of!("tasks"),
        };
        self.all(sql, &[&owner, ids.start(), ids.end()])
    }
}
